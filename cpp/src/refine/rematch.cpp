#include "refine/rematch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "likelihood/match.hpp"
#include "series/jump_frame.hpp"

namespace undrift {
namespace {

// A stretch is sought within this share of the field, with at most this many of its blinks.
constexpr double search_range = 1.0 / 6;
constexpr std::ptrdiff_t most_points = 2000;

// Cuts lie at these shares of the blinks. Short ends are the likeliest to go astray.
constexpr std::array<double, 11> cuts{0, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 1};

Cloud points_in(const Cloud& cloud, Interval frames) {
  const std::ptrdiff_t first = first_from(cloud, frames.begin);
  const std::ptrdiff_t last = first_from(cloud, frames.end);
  Cloud points;
  for (std::ptrdiff_t i = first; i < last; i += (last - first) / most_points + 1)
    points.push_back(cloud[i]);
  return points;
}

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
  const Cloud& cloud = linked.cloud;
  // The trace within a stretch may be all noise, or may be right but for an offset.
  struct Mending {
    bool found = false;
    bool straight = true;
    Shift shift{};
  };
  std::vector<Mending> mendings(stretches.size());
  job.for_each(stretches.size(), [&](std::size_t i) {
    const ReferenceImage image = ReferenceImage::around(cloud, stretches[i], trace.dims(), kernel);
    std::array<Cloud, 2> points;
    points.fill(points_in(cloud, stretches[i]));
    Trace straight = trace;
    straighten(straight, stretches[i]);
    shift_along(points[0], trace, 1);
    shift_along(points[0], straight, -1);
    std::array<Shift, 2> shifts;
    job.for_each(2, [&](std::size_t k) {
      shifts[k] = image.best_shift(points[k], search_range * linked.field.side());
    });
    double best = image.match(points[0], {}, job).log_likelihood + 2 * least_jump_gain;
    for (const int k : {0, 1}) {
      const double fit = image.match(points[k], shifts[k], job).log_likelihood;
      if (fit <= best) continue;
      best = fit + least_jump_gain;
      mendings[i] = {true, k == 0, shifts[k]};
    }
  });
  std::vector<Interval> unmatched;
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    if (mendings[i].straight) straighten(trace, stretches[i]);
    if (mendings[i].found) {
      displace(trace, stretches[i], mendings[i].shift);
    } else {
      unmatched.push_back(stretches[i]);
    }
  }
  return unmatched;
}

std::optional<Trace> find_missed_jump(LinkedMovie& linked, Trace trace, const Kernel& kernel,
                                      const Job& job) {
  linked.locate(trace, job);
  const Cloud& cloud = linked.cloud;
  const auto frame_at = [&](std::size_t k) {
    const auto index = static_cast<std::size_t>(cuts[k] * static_cast<double>(cloud.size()));
    return index == 0 ? 0 : (index < cloud.size() ? cloud[index].frame() : trace.frames());
  };
  // The shorter side of a cut, up to the next cut inward, and all that may lie on it.
  const auto side_of = [&](std::size_t k, int beyond) {
    return cuts[k] < 0.5 ? Interval{0, frame_at(k + beyond)}
                         : Interval{frame_at(k - beyond), trace.frames()};
  };
  std::vector<std::pair<double, Shift>> found(cuts.size() - 2);
  job.for_each(found.size(), [&](std::size_t i) {
    const ReferenceImage image =
        ReferenceImage::around(cloud, side_of(i + 1, 0), trace.dims(), kernel);
    const Cloud points = points_in(cloud, side_of(i + 1, 0));
    const Shift shift = image.best_shift(points, search_range * linked.field.side());
    if (std::hypot(shift[0], shift[1]) < kernel.radius()) return;
    found[i] = {image.match(points, shift, job).log_likelihood -
                    image.match(points, {}, job).log_likelihood,
                shift};
  });
  const auto best = std::ranges::max_element(found);
  if (best->first < 2 * least_jump_gain) return std::nullopt;

  const std::size_t cut = best - found.begin() + 1;
  const bool early = cuts[cut] < 0.5;
  const Interval frames = side_of(cut, 1);
  const ReferenceImage image = ReferenceImage::around(cloud, frames, trace.dims(), kernel);
  const Cloud points = points_in(cloud, frames);
  const std::vector<float> moved = image.log_likelihoods(points, best->second, job);
  const std::vector<float> kept = image.log_likelihoods(points, {}, job);
  std::vector<double> before(frames.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (frames.holds(points[i].frame()))
      before[points[i].frame() - frames.begin] += early ? moved[i] - kept[i] : kept[i] - moved[i];
  }
  const int jump = JumpFrame(frames.begin, before).best().begin;
  displace(trace, early ? Interval{0, jump} : Interval{jump, trace.frames()}, best->second);
  return trace;
}

}  // namespace undrift
