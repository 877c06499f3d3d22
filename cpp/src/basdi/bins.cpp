#include "basdi/bins.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"
#include "series/sudden_moves.hpp"

namespace undrift {
namespace {

// Whether a jump lies before each bin. Knots that straddle one are moved to its near side.
std::vector<bool> mark_jumps(const Bins& bins, Knots& knots,
                             const std::array<double, 3>& least_jump) {
  std::vector<bool> jumps(bins.size() + 1);
  if (std::isinf(least_jump[0])) return jumps;
  const int dims = knots[2].empty() ? 2 : 3;
  CoarseSeries series{bins.times, {knots.begin(), knots.begin() + dims}, {}, {}, true};
  for (int axis = 0; axis < dims; ++axis) {
    series.variance.emplace_back(bins.size(),
                                 square(least_jump[axis] / sudden_standard_errors) / 2);
  }
  for (const SuddenMove& move : find_sudden_moves(series, 1, bins.size())) {
    const int middle = move.before + 1;
    const auto carried = [&](int axis, int from) {
      return knots[axis][from] + move.speed[axis] * (bins.times[middle] - bins.times[from]);
    };
    const auto apart = [&](int other) {
      double squares = 0;
      for (int axis = 0; axis < dims; ++axis) {
        squares += square((carried(axis, other) - knots[axis][middle]) / least_jump[axis]);
      }
      return squares;
    };
    const int side = apart(move.before) < apart(move.after) ? move.before : move.after;
    for (int axis = 0; axis < dims; ++axis) knots[axis][middle] = carried(axis, side);
    jumps[side == move.before ? move.after : middle] = true;
  }
  return jumps;
}

}  // namespace

Bins::Bins(std::span<const Row> frame_start, std::vector<int> frames)
    : cuts(std::move(frames)), of_frame(cuts.back()) {
  for (std::size_t bin = 0; bin + 1 < cuts.size(); ++bin) {
    // The middle of the bin weighs a little, so that an empty bin has a time too.
    double weight = 1e-6;
    double sum = weight * (cuts[bin] + cuts[bin + 1] - 1) / 2;
    for (int t = cuts[bin]; t < cuts[bin + 1]; ++t) {
      of_frame[t] = static_cast<int>(bin);
      const double count = frame_start[t + 1] - frame_start[t];
      weight += count;
      sum += count * t;
    }
    times.push_back(sum / weight);
  }
}

std::vector<int> cut_evenly(std::span<const Row> frame_start, std::size_t count) {
  constexpr int least_gap = 20;
  const std::span<const Row> start = frame_start;
  std::vector<int> cuts = cut_by_rows(start, (start.back() - start.front()) / count + 1);
  for (std::size_t bin = 1; bin + 2 < cuts.size(); ++bin) {
    // Such a gap holds the bin's middle frame.
    const Row row = start[(cuts[bin] + cuts[bin + 1]) / 2];
    if (row == start[cuts[bin]] || row == start[cuts[bin + 1]]) continue;
    const auto [dark, lit] = std::equal_range(start.begin(), start.end(), row);
    if (lit - dark <= std::max(least_gap, (cuts[bin + 1] - cuts[bin]) / 2)) continue;
    const bool is_early = row - start[cuts[bin]] < start[cuts[bin + 1]] - row;
    cuts[is_early ? bin : bin + 1] = static_cast<int>(lit - 1 - start.begin());
  }
  return cuts;
}

Trace join_knots(const Bins& bins, const Knots& knots, const std::array<double, 3>& least_jump) {
  Knots joined = knots;
  const std::vector<bool> jumps = mark_jumps(bins, joined, least_jump);
  const auto count = static_cast<int>(bins.size());
  Trace trace(knots[2].empty() ? 2 : 3, bins.cuts.back());
  for (int k = 0; k < count; ++k) {
    if (jumps[k]) trace.jumps.push_back(bins.cuts[k]);
    for (int axis = 0; axis < trace.dims(); ++axis) {
      const auto slope_to = [&](int next) {
        if (next < 1 || next >= count || jumps[next]) return 0.0;
        return (joined[axis][next] - joined[axis][next - 1]) /
               (bins.times[next] - bins.times[next - 1]);
      };
      // At a jump, and at the ends, where stages move fastest, it goes on as far as two slopes
      // agree.
      const auto slope = [&](int next) {
        if (next == 0) return minmod(slope_to(1), slope_to(2));
        if (next == count) return minmod(slope_to(k), slope_to(k - 1));
        return jumps[next] ? minmod(slope_to(next - 1), slope_to(next + 1)) : slope_to(next);
      };
      const std::array<double, 2> slopes{slope(k), slope(k + 1)};
      for (int t = bins.cuts[k]; t < bins.cuts[k + 1]; ++t) {
        const double lag = t - bins.times[k];
        trace.value[axis][t] = joined[axis][k] + lag * slopes[lag < 0 ? 0 : 1];
      }
    }
  }
  return trace;
}

GridPoints to_axial_grid(std::span<const Blink> blinks, const Bins& bins, const Trace& trace,
                         double cell_side, double pixel) {
  // Places that share a slot share a row, which is only a little more background.
  std::vector<int> rows(std::bit_ceil(8 * blinks.size()));
  int count = 0;
  GridPoints grid = to_grid(blinks, bins, [&](const Blink& blink, int frame) {
    const auto cell = [&](int axis, double side) {
      return cell_of(static_cast<float>((blink.position[axis] - trace.value[axis][frame]) / side));
    };
    // Blinks whose z is unknown get a row that nothing scored shares.
    const bool known = Movie::is_known(blink.variance[1]);
    const std::uint32_t place = scramble(cell(0, cell_side), cell(1, cell_side));
    int& row = rows[place & (rows.size() - 1)];
    if (row == 0) row = ++count;
    return GridPoint{{cell(2, pixel), known ? row - 1 : -1}, blink.layer, known};
  });
  grid.flat = true;
  return grid;
}

}  // namespace undrift
