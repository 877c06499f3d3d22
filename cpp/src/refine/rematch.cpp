#include "refine/rematch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "likelihood/match.hpp"

namespace undrift {
namespace {

// A stretch is sought within this share of the field, with at most this many of its blinks.
constexpr double search_range = 1.0 / 6;
constexpr std::size_t most_points = 2000;

void straighten(Trace& trace, Interval frames) {
  const int before = frames.begin > 0 ? frames.begin - 1 : std::min(frames.end, trace.frames() - 1);
  const int after = frames.end < trace.frames() ? frames.end : before;
  for (int axis = 0; axis < trace.dims(); ++axis) {
    std::vector<double>& value = trace.value[axis];
    for (int t = frames.begin; t < frames.end; ++t) {
      value[t] =
          std::lerp(value[before], value[after], (t + 1.0 - frames.begin) / (frames.size() + 1));
    }
  }
  std::erase_if(trace.jumps, [&](int t) { return t >= frames.begin && t <= frames.end; });
}

void displace(Trace& trace, Interval frames, const Shift& shift) {
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (int t = frames.begin; t < frames.end; ++t) trace.value[axis][t] += shift[axis];
  }
  for (const int end : {frames.begin, frames.end}) {
    const auto at = std::ranges::lower_bound(trace.jumps, end);
    const bool known = at != trace.jumps.end() && *at == end;
    if (end > 0 && end < trace.frames() && !known) trace.jumps.insert(at, end);
  }
}

}  // namespace

std::vector<Interval> rematch(LinkedMovie& linked, std::span<const Interval> stretches,
                              const Kernel& kernel, Trace& trace, const Job& job) {
  linked.locate(trace, job);
  const Trace located = trace;
  const Cloud& cloud = linked.cloud;
  std::vector<Interval> unmatched;
  for (const Interval frames : stretches) {
    const ReferenceImage image = ReferenceImage::around(cloud, frames, trace.dims(), kernel);
    const auto first = static_cast<std::size_t>(first_from(cloud, frames.begin));
    const auto last = static_cast<std::size_t>(first_from(cloud, frames.end));
    Cloud points;
    for (std::size_t i = first; i < last; i += (last - first) / most_points + 1) {
      points.push_back(cloud[i]);
    }
    // The trace within the stretch may be right but for an offset, or may be all noise.
    const Trace kept = trace;
    straighten(trace, frames);
    Cloud straight = points;
    shift_along(straight, located, 1);
    shift_along(straight, trace, -1);
    double best = image.match(straight, {}, job).log_likelihood + 2 * least_jump_gain;
    bool found = false;
    for (const auto& [tried, base] : {std::pair{&straight, trace}, {&points, kept}}) {
      const Shift shift = image.best_shift(*tried, search_range * linked.field.side());
      const double fit = image.match(*tried, shift, job).log_likelihood;
      if (fit <= best) continue;
      best = fit + least_jump_gain;
      found = true;
      trace = base;
      displace(trace, frames, shift);
    }
    if (!found) unmatched.push_back(frames);
    job.poll();
  }
  return unmatched;
}

}  // namespace undrift
