#include "data/blinks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/wide.hpp"
#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

constexpr std::size_t piece_rows = 1 << 15;
// Shorter pieces would cut a noticeable share of the blinks.
constexpr std::size_t least_piece_frames = 128;

// Sets each row's entry to the row that it continues, or else to itself. Whether there is one
// cannot be predicted, so nothing here branches on it.
template <int dims>
void find_predecessors(const Movie& movie, int from, int to, Row* before) {
  const Row rows = movie.frame_start[to] - movie.frame_start[from];
  const std::size_t per_frame = rows / (to - from) + 1;
  // The latest row in each cell, plus 1. Cells share slots; this many makes a collision with
  // another open blink rare.
  std::vector<Row> table(std::bit_ceil(std::min<std::size_t>(256 * per_frame, 4 * rows + 4)));
  const auto mask = static_cast<std::uint32_t>(table.size() - 1);
  const auto per_half = static_cast<float>(2 / (LinkRule::cell_side * movie.precision[0]));
  const float *x = movie.position[0].data(), *y = movie.position[1].data();
  const float *z = movie.position[2].data(), *axial = movie.axial_variance.data();
  const float* lateral = movie.lateral_variance.data();
  constexpr Row block = 256;
  std::array<Row, block> oldest, own, latest, corner, step;
  int t = from;
  for (Row first = movie.frame_start[from]; first < movie.frame_start[to]; first += block) {
    const Row count = std::min(block, movie.frame_start[to] - first);
    for (Row i = 0; i < count; ++t) {
      const Row end = std::min(movie.frame_start[t + 1] - first, count);
      const Row open = movie.frame_start[std::max(from, t - LinkRule::longest_step)];
      for (; i < end; ++i) oldest[i] = open;
    }
    --t;
    // Odd steps keep the four nearest cells, and the channels, in different slots.
    constexpr std::uint32_t up = 0x9E3779B1U;
    for (Row i = 0; i < count; ++i) {
      const std::uint32_t half_x = static_cast<int>((x + first)[i] * per_half) + 1;
      const std::uint32_t half_y = static_cast<int>((y + first)[i] * per_half) + 1;
      corner[i] = half_x / 2 + up * (half_y / 2);
      step[i] = half_x % 2 + up * (half_y % 2);
    }
    for (Row i = 0; i < count && movie.channels > 1; ++i)
      corner[i] += 1237U * movie.channel[first + i];
    for (Row i = 0; i < count; ++i) {
      const auto at = [&](std::uint32_t by) -> Row& { return table[(corner[i] + by) & mask]; };
      // The latest of the four cells' rows is nearly always the only one that is open.
      latest[i] = std::max(std::max(at(0), at(1)), std::max(at(up), at(up + 1)));
      own[i] = std::exchange(at(step[i]), first + i + 1);
    }
    for (Row i = 0; i < count; ++i) {
      const Row row = first + i;
      Row found = row;
      for (const Row entry : {latest[i], own[i]}) {
        const Row other = std::max(entry, oldest[i] + 1) - 1;
        float distance = (square(x[other] - x[row]) + square(y[other] - y[row])) /
                         (lateral[other] + lateral[row]);
        if constexpr (dims == 3)
          distance += square(z[other] - z[row]) / (axial[other] + axial[row]);
        const Row links =
            (distance < LinkRule::gate(dims) ? 1U : 0U) & (entry > oldest[i] ? 1U : 0U);
        found += links * (other - found);
      }
      before[row] = found;
    }
  }
}

// Turns each row's predecessor into its blink, and returns the number of blinks.
Row number_blinks(const Movie& movie, int from, int to, Row* blink) {
  Buffer<int> began(movie.frame_start[to] - movie.frame_start[from] + 1);
  Row blinks = 0;
  for (int t = from; t < to; ++t) {
    for (Row row = movie.frame_start[t]; row < movie.frame_start[t + 1]; ++row) {
      began[blinks] = t;
      const Row before = std::exchange(blink[row], blinks);
      if (t - began[blink[before]] < LinkRule::longest_blink) blink[row] = blink[before];
      blinks += blink[row] == blinks ? 1 : 0;
    }
  }
  return blinks;
}

// Late in a very long movie, a float has no room for half a frame.
float last_time_before(int frame) { return std::nextafter(static_cast<float>(frame), 0.0F); }

template <int dims>
void locate_piece(const Movie& movie, const Links& links, std::size_t piece, const Trace& trace,
                  Cloud& cloud) {
  struct Sums {
    std::array<float, dims> position{};
    std::array<float, dims - 1> weight{};
    float time = 0;
    std::uint16_t layer = 0, rows = 0;
  };
  const Row first = links.first_blink[piece];
  std::vector<Sums> all(links.first_blink[piece + 1] - first);
  const int from = links.cuts[piece];
  for (int t = from; t < links.cuts[piece + 1]; ++t) {
    std::array<float, 3> drift{};
    for (int axis = 0; axis < dims; ++axis) drift[axis] = static_cast<float>(trace.value[axis][t]);
    for (Row row = movie.frame_start[t]; row < movie.frame_start[t + 1]; ++row) {
      Sums& sums = all[links.blink_of(row, piece) - first];
      const float weight = 1 / movie.lateral_variance[row];
      sums.position[0] += weight * (movie.position[0][row] - drift[0]);
      sums.position[1] += weight * (movie.position[1][row] - drift[1]);
      sums.weight[0] += weight;
      sums.time += weight * static_cast<float>(t - from);
      sums.layer = static_cast<std::uint16_t>(movie.channel_of(row));
      ++sums.rows;
      if constexpr (dims == 3) {
        const float axial_weight = 1 / movie.axial_variance[row];
        sums.position[2] += axial_weight * (movie.position[2][row] - drift[2]);
        sums.weight[1] += axial_weight;
      }
    }
  }
  const float end = last_time_before(links.cuts[piece + 1]);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Sums& sums = all[i];
    std::array<float, 2> variance{};
    std::array<float, 3> position{};
    for (int part = 0; part < dims - 1; ++part) variance[part] = 1 / sums.weight[part];
    for (int axis = 0; axis < dims; ++axis)
      position[axis] = sums.position[axis] * variance[axis / 2];
    const float time = std::min(static_cast<float>(from) + (sums.time * variance[0] + 0.5F), end);
    cloud[first + i] = {position,     {variance[0], variance[1]}, time, sums.layer, false,
                        sums.rows > 1};
  }
}

// Where every row is a blink.
void locate_rows(const Movie& movie, Interval frames, const Trace& trace, Cloud& cloud) {
  const float end = last_time_before(frames.end);
  for (int t = frames.begin; t < frames.end; ++t) {
    std::array<float, 3> drift{};
    for (int axis = 0; axis < movie.dims; ++axis)
      drift[axis] = static_cast<float>(trace.value[axis][t]);
    for (Row row = movie.frame_start[t]; row < movie.frame_start[t + 1]; ++row) {
      const bool has_z = movie.dims == 3;
      cloud[row] = {{movie.position[0][row] - drift[0], movie.position[1][row] - drift[1],
                     has_z ? movie.position[2][row] - drift[2] : 0},
                    {movie.lateral_variance[row], has_z ? movie.axial_variance[row] : 0},
                    std::min(static_cast<float>(t) + 0.5F, end),
                    static_cast<std::uint16_t>(movie.channel_of(row)),
                    false,
                    false};
    }
  }
}

}  // namespace

std::ptrdiff_t first_from(const Cloud& cloud, int frame) {
  const auto is_earlier = [&](const Blink& blink) { return blink.frame() < frame; };
  return std::ranges::partition_point(cloud, is_earlier) - cloud.begin();
}

Links link_blinks(const Movie& movie, std::span<const int> jumps, bool link, const Job& job,
                  Links earlier) {
  Links links;
  links.cuts = cut_by_rows(
      movie.frame_start, std::max(piece_rows, least_piece_frames * movie.size() / movie.frames()));
  links.cuts.insert(links.cuts.end(), jumps.begin(), jumps.end());
  std::ranges::sort(links.cuts);
  links.cuts.erase(std::unique(links.cuts.begin(), links.cuts.end()), links.cuts.end());
  links.first_blink.assign(links.cuts.size(), 0);
  if (link) (links.blink = std::move(earlier.blink)).resize(movie.size());
  job.for_each(links.pieces(), [&](std::size_t piece) {
    const int from = links.cuts[piece];
    const int to = links.cuts[piece + 1];
    Row& blinks = links.first_blink[piece + 1];
    const std::size_t same = std::ranges::lower_bound(earlier.cuts, from) - earlier.cuts.begin();
    if (link && same + 1 < earlier.cuts.size() && earlier.cuts[same] == from &&
        earlier.cuts[same + 1] == to) {
      blinks = earlier.first_blink[same + 1] - earlier.first_blink[same];
    } else if (link) {
      with_wide_vectors([&] {
        movie.dims == 3 ? find_predecessors<3>(movie, from, to, links.blink.data())
                        : find_predecessors<2>(movie, from, to, links.blink.data());
      });
      blinks = number_blinks(movie, from, to, links.blink.data());
    } else {
      blinks = movie.frame_start[to] - movie.frame_start[from];
    }
  });
  std::partial_sum(links.first_blink.begin(), links.first_blink.end(), links.first_blink.begin());
  return links;
}

void locate_blinks(const Movie& movie, const Links& links, const Trace& trace, Cloud& cloud,
                   const Job& job) {
  cloud.resize(links.blinks());
  if (links.blink.empty()) {
    const std::vector<int> cuts = cut_by_rows(movie.frame_start, piece_rows / 4);
    job.for_each(cuts.size() - 1,
                 [&](std::size_t k) { locate_rows(movie, {cuts[k], cuts[k + 1]}, trace, cloud); });
    return;
  }
  job.for_each(links.pieces(), [&](std::size_t piece) {
    with_wide_vectors([&] {
      movie.dims == 3 ? locate_piece<3>(movie, links, piece, trace, cloud)
                      : locate_piece<2>(movie, links, piece, trace, cloud);
    });
  });
}

}  // namespace undrift
