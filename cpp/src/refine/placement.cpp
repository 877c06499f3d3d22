#include "refine/placement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "likelihood/match.hpp"
#include "runtime/numbers.hpp"
#include "series/jump_frame.hpp"

namespace undrift {
namespace {

// In blinks, to each side of a jump: those that are tried for its frame, and for its truth.
constexpr std::ptrdiff_t least_tried = 100;
constexpr std::ptrdiff_t tried_divisor = 64;
constexpr Row most_tried_rows = 3000;
constexpr std::ptrdiff_t verifying = 10'000;
// A peak that stands out by this many standard errors, with this much of the best one's curvature,
// is as good an explanation.
constexpr double evident_peak = 5;
constexpr double rival_curvature = 0.7;

// The pieces between a trace's jumps, each with the shift that is to be added to its drift.
struct Pieces {
  const Cloud& cloud;
  std::vector<std::ptrdiff_t> start;
  std::vector<Shift> shift;

  // The image of what came just before a piece.
  [[nodiscard]] ReferenceImage before(std::size_t piece, int dims, const Kernel& kernel) const {
    const std::ptrdiff_t from = start[piece] - verifying;
    Cloud before;
    for (std::size_t k = 0; k < piece; ++k) {
      for (std::ptrdiff_t i = std::max(start[k], from); i < start[k + 1]; ++i) {
        Blink& blink = before.emplace_back(cloud[i]);
        for (int axis = 0; axis < dims; ++axis)
          blink.position[axis] -= static_cast<float>(shift[k][axis]);
      }
    }
    return {std::move(before), dims, kernel, cloud.size()};
  }

  [[nodiscard]] std::span<const Blink> head(std::size_t piece,
                                            std::ptrdiff_t most = verifying) const {
    return std::span(cloud).subspan(start[piece], std::min(start[piece + 1] - start[piece], most));
  }
};

Pieces split_at(const Cloud& cloud, const std::vector<int>& jumps) {
  Pieces pieces{cloud, {0}, std::vector<Shift>(jumps.size() + 1)};
  for (const int jump : jumps)
    pieces.start.push_back(std::max(first_from(cloud, jump), pieces.start.back()));
  pieces.start.push_back(std::ssize(cloud));
  return pieces;
}

// The drift on each side of a jump, carried on from frames that are clear of any ringing beside it.
class Sides {
 public:
  Sides(const Trace& trace, int jump) {
    const auto next = std::ranges::upper_bound(trace.jumps, jump);
    const auto own = std::ranges::lower_bound(trace.jumps, jump);
    const int first = own == trace.jumps.begin() ? 0 : own[-1];
    const int end = next == trace.jumps.end() ? trace.frames() : *next;
    const int clear = trace.same_jump_frames() / 2;
    frame_ = {std::max(jump - 1 - clear, (jump + first) / 2),
              std::min(jump + clear, (jump + end) / 2)};
    const std::array further{std::max(frame_[0] - 4 * clear, first),
                             std::min(frame_[1] + 4 * clear, end - 1)};
    for (int axis = 0; axis < trace.dims(); ++axis) {
      const std::vector<double>& value = trace.value[axis];
      const auto slope = [&](int a, int b) { return (value[b] - value[a]) / std::max(b - a, 1); };
      level_[axis] = {value[frame_[0]], value[frame_[1]]};
      speed_[axis] = minmod(slope(further[0], frame_[0]), slope(frame_[1], further[1]));
    }
  }

  [[nodiscard]] double at(int axis, int frame, bool after) const {
    const int side = after ? 1 : 0;
    return level_[axis][side] + speed_[axis] * (frame - frame_[side]);
  }

 private:
  std::array<int, 2> frame_{};
  std::array<std::array<double, 2>, 3> level_{};
  std::array<double, 3> speed_{};
};

// For each of the frames, how much better one in `stride` of its rows fit before the jump than
// after.
std::vector<double> gains_if_before(const Movie& movie, const ReferenceImage& image,
                                    const Trace& trace, int jump, Interval frames, Row stride,
                                    const Job& job) {
  std::array<std::vector<float>, 2> fits;
  std::vector<int> frame;
  const Row first = movie.frame_start[frames.begin];
  // Rows rather than blinks, since each frame must speak for itself.
  for (Row row = first, t = frames.begin; row < movie.frame_start[frames.end]; row += stride) {
    while (movie.frame_start[t + 1] <= row) ++t;
    frame.push_back(static_cast<int>(t));
  }
  const Sides sides(trace, jump);
  job.for_each(fits.size(), [&](std::size_t side) {
    const bool after = side == 1;
    Cloud trial(frame.size(), Blink{});
    for (Row i = 0; i < trial.size(); ++i) {
      const Row row = first + i * stride;
      const bool stays = (frame[i] >= jump) == after;
      trial[i].layer = static_cast<std::uint16_t>(movie.channel_of(row));
      for (int axis = 0; axis < trace.dims(); ++axis) {
        const double drift = stays ? trace.value[axis][frame[i]] : sides.at(axis, frame[i], after);
        trial[i].position[axis] = static_cast<float>(movie.position[axis][row] - drift);
        trial[i].variance[axis / 2] = movie.variance(axis)[row];
      }
    }
    fits[side] = image.log_likelihoods(trial, {}, job);
  });
  std::vector<double> gains(frames.size());
  for (std::size_t i = 0; i < frame.size(); ++i)
    gains[frame[i] - frames.begin] += fits[0][i] - fits[1][i];
  return gains;
}

// The best first frame after the jump, within [low, high].
int best_frame(const Movie& movie, const Cloud& cloud, const Kernel& kernel, const Trace& trace,
               int jump, int low, int high, const Job& job) {
  const auto count = std::ssize(cloud);
  const std::ptrdiff_t middle = first_from(cloud, jump);
  const auto index = [&](std::ptrdiff_t offset) {
    return std::clamp<std::ptrdiff_t>(middle + offset, 0, count - 1);
  };
  const std::ptrdiff_t tried = std::max(least_tried, count / tried_divisor);
  Interval frames{std::clamp(cloud[index(-tried)].frame(), low, jump),
                  std::clamp(cloud[index(tried)].frame(), jump, high)};
  const ReferenceImage image = ReferenceImage::around(cloud, frames, trace.dims(), kernel);
  // A share of the rows narrows the frames down, for as long as it can.
  for (bool narrows = true;;) {
    const Row rows = movie.frame_start[frames.end] - movie.frame_start[frames.begin];
    const Row stride = narrows ? rows / most_tried_rows + 1 : 1;
    const JumpFrame odds(frames.begin,
                         gains_if_before(movie, image, trace, jump, frames, stride, job));
    if (stride == 1) return odds.best().end - 1;
    const int margin = frames.size() / 32 + 1;
    const Interval near{std::max(odds.plausible().begin - margin, frames.begin),
                        std::min(odds.plausible().end + margin, frames.end)};
    narrows = 2 * near.size() < frames.size();
    frames = near;
  }
}

}  // namespace

bool verify_jumps(const Cloud& cloud, const Kernel& kernel, Trace& trace, const Job& job) {
  const std::vector<int> jumps = std::exchange(trace.jumps, {});
  const int dims = trace.dims();
  Pieces pieces = split_at(cloud, jumps);
  // The pieces are not yet sharp, and a dense background's noise evens out between the choices.
  Kernel wide = kernel;
  wide.step += 1;
  wide.flatten = false;
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    const Shift before = pieces.shift[i];
    Shift joined = before;
    for (int axis = 0; axis < dims; ++axis) {
      joined[axis] -= trace.value[axis][jumps[i]] - trace.value[axis][jumps[i] - 1];
    }
    const ReferenceImage image = pieces.before(i + 1, dims, wide);
    const std::span<const Blink> head = pieces.head(i + 1);
    // After a false jump, a piece is either back where it belongs or off by as much as before.
    const auto fit = [&](const Shift& shift) {
      const std::vector<float> fits = image.log_likelihoods(head, shift, job);
      return std::reduce(fits.begin(), fits.end(), 0.0);
    };
    double in_place = 0, carried = 0, without_jump = 0;
    job.run_all([&] { in_place = fit({}); }, [&] { without_jump = fit(joined); },
                [&] { carried = before == Shift{} ? 0 : fit(before); });
    pieces.shift[i + 1] = joined;
    if (without_jump + least_jump_gain > std::max(in_place, carried)) continue;
    pieces.shift[i + 1] = carried > in_place ? before : Shift{};
    trace.jumps.push_back(jumps[i]);
  }
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    const int end = i + 1 < jumps.size() ? jumps[i + 1] : trace.frames();
    for (int axis = 0; axis < dims; ++axis) {
      for (int t = jumps[i]; t < end; ++t) trace.value[axis][t] += pieces.shift[i + 1][axis];
    }
  }
  return trace.jumps != jumps;
}

std::vector<int> find_ambiguous_jumps(const Cloud& cloud, const Kernel& kernel, const Trace& trace,
                                      double range, const Job& job) {
  const Pieces pieces = split_at(cloud, trace.jumps);
  enum class Kind : std::uint8_t { small, needless, single, repeated };
  std::vector<Kind> kinds(trace.jumps.size(), Kind::small);
  // A jump that was needed while the trace was rough may not be any more.
  Trace needed = trace;
  verify_jumps(cloud, kernel, needed, job);
  job.for_each(kinds.size(), [&](std::size_t i) {
    const int jump = trace.jumps[i];
    const auto step = [&](int axis) {
      return trace.value[axis][jump] - trace.value[axis][jump - 1];
    };
    if (std::hypot(step(0), step(1)) < kernel.width()) return;
    if (!std::ranges::binary_search(needed.jumps, jump)) {
      kinds[i] = Kind::needless;
      return;
    }
    const ReferenceImage image = pieces.before(i + 1, trace.dims(), kernel);
    const std::span<const Blink> head = pieces.head(i + 1, verifying / 5);
    // Peaks come in opposite pairs, so one side of the trace's own is enough.
    Cloud beside(head.begin(), head.end());
    for (Blink& point : beside)
      point.position[0] -= static_cast<float>(range) + 2 * kernel.radius();
    const Information rival = image.match(beside, image.best_shift(beside, range), job).information;
    const Information own = image.match(head, {}, job).information;
    const bool repeats =
        rival.significance() > evident_peak && rival.curvature > rival_curvature * own.curvature;
    kinds[i] = repeats ? Kind::repeated : Kind::single;
  });
  // A sample that repeats itself at one jump does so at all, even where that is too faint to see.
  const bool is_regular = std::ranges::count(kinds, Kind::repeated) > 0;
  std::vector<int> ambiguous;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] == Kind::needless || (is_regular && kinds[i] != Kind::small))
      ambiguous.push_back(trace.jumps[i]);
  }
  return ambiguous;
}

void remove_jumps(std::span<const int> jumps, Trace& trace) {
  for (const int jump : jumps) {
    for (int axis = 0; axis < trace.dims(); ++axis) {
      std::vector<double>& value = trace.value[axis];
      const double step = value[jump] - value[jump - 1];
      for (int t = jump; t < trace.frames(); ++t) value[t] -= step;
    }
    std::erase(trace.jumps, jump);
  }
}

bool place_jumps(const Movie& movie, const Cloud& cloud, const Kernel& kernel, Trace& trace,
                 const Job& job) {
  const std::vector<int> jumps = trace.jumps;
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    const int jump = jumps[i];
    const auto [low, high] = room_of_jump(jumps, i, trace.frames());
    const int best = best_frame(movie, cloud, kernel, trace, jump, low, high, job);
    const Sides sides(trace, jump);
    for (int axis = 0; axis < trace.dims(); ++axis) {
      for (int t = std::min(best, jump); t < std::max(best, jump); ++t)
        trace.value[axis][t] = sides.at(axis, t, best < jump);
    }
    trace.jumps[i] = best;
  }
  return trace.jumps != jumps;
}

}  // namespace undrift
