#include "methods/quiet_places.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "basdi/coarse.hpp"
#include "basdi/follow.hpp"
#include "data/compare.hpp"
#include "likelihood/camera_pull.hpp"
#include "likelihood/match.hpp"
#include "likelihood/still_places.hpp"
#include "runtime/numbers.hpp"

namespace undrift {
namespace {

// The search is tried without these shares of the blinks, from the places that are busiest.
constexpr std::array<double, 4> busiest_shares{0.1, 0.35, 0.7, 0.9};
// So many of those leave more than half of the blinks.
constexpr std::size_t busy_levels = 2;
// In precisions: a quiet trace that is nearer than this to the first is the same one.
constexpr double least_distinct = 0.75;
// In distances of distinct traces: where a quiet one is further off, it may have gone astray.
constexpr double stray_distance = 2.5;
// A quiet trace must gain on its mirror image at least this share of what it loses to the first.
constexpr double least_moving_share = 0.25;
// With half as many blinks again, a true lead about doubles.
constexpr double least_growth = 1.2;

// A `near` trace is another, but may still be half held by the marks.
enum class Answer : std::uint8_t { nothing, same, near, other };

// Whether `motion`, which is another trace less the first, has been found rather than made up.
// `blinks` are corrected by the first, and so are those `held_out` from the search.
bool is_real(const Movie& movie, const Cloud& blinks, Cloud held_out, Trace motion,
             const Kernel& kernel, const Job& job) {
  const auto moved = [&](Cloud cloud, double times) {
    shift_along(cloud, motion, -times);
    return cloud;
  };
  const auto fit_of = [&](const Cloud& cloud, double times) {
    return log_likelihood(moved(cloud, times), motion.dims(), kernel, job);
  };
  const auto fit = [&](double times) { return fit_of(blinks, times); };
  const double distinct = distinct_traces * movie.precision[0];
  if (lateral_motion(movie, motion) < distinct) return fit(1) - fit(0) > 2 * least_jump_gain;
  for (int axis = 0; axis < motion.dims(); ++axis) {
    std::vector<double> values;
    for (const Blink& blink : blinks) values.push_back(motion.value[axis][blink.frame()]);
    const double middle = median(std::move(values));
    for (double& value : motion.value[axis]) value -= middle;
  }
  Cloud near, far;
  double near_squares = 0;
  for (const Blink& blink : blinks) {
    const double squared =
        square(motion.value[0][blink.frame()]) + square(motion.value[1][blink.frame()]);
    const bool is_near = squared < square(stray_distance * distinct);
    (is_near ? near : far).push_back(blink);
    near_squares += is_near ? squared : 0;
  }
  if (far.size() < near.size() &&
      near_squares < square(distinct) * static_cast<double>(near.size())) {
    // It is distinct in some frames alone, and those must have found a peak.
    const ReferenceImage image(moved(std::move(near), 1), motion.dims(), kernel, blinks.size());
    return image.match(moved(std::move(far), 1), {}, job).information.significance() >
           least_significance / 2;
  }
  // Marks among the blinks favour the first trace, but not its mirror image of the other.
  const double own = fit(1);
  const double gain = own - fit(0);
  if (gain > 0) return true;
  const double lead = own - fit(-1);
  if (lead <= std::max(least_jump_gain, -least_moving_share * gain)) return false;
  // A trace that has gone astray leads on the blinks that it was fitted to, but on no others.
  Cloud all = std::move(held_out);
  all.insert(all.end(), blinks.begin(), blinks.end());
  return fit_of(all, 1) - fit_of(all, -1) > least_growth * lead;
}

std::pair<Answer, Trace> search(const LinkedMovie& linked, const std::array<Busyness, 2>& parts,
                                float limit, const Finding& first, Detail detail, Job& job) {
  const Movie& movie = linked.movie;
  Cloud quiet, held_out;
  parts[0].add_quiet(limit, quiet);
  if (quiet.size() <= fully_outlined_blinks) detail = Detail::full;
  CoarseTrace found = search_coarsely(linked, quiet, job, detail);
  // An outline blurs a fast drift, so that a few marks can hold it, though not amply.
  if (found.predictive_z < least_predictive_z || (detail == Detail::outline && !found.ample))
    return {Answer::nothing, {}};
  const double precision = movie.precision[0];
  const double apart = lateral_distance(movie, found.trace, first.trace);
  if (apart < least_distinct * precision ||
      lateral_motion(movie, found.trace) < std::min(distinct_traces * precision, apart))
    return {Answer::same, {}};
  Kernel wide = long_lag_kernel(linked, first.kernel, 1, quiet.size());
  wide.blind_frames = first.kernel.blind_frames;
  parts[1].add_quiet(limit, held_out);
  for (Cloud* cloud : {&quiet, &held_out}) shift_along(*cloud, first.trace, -1);
  Trace motion = found.trace;
  for (int axis = 0; axis < motion.dims(); ++axis) {
    std::vector<double>& value = motion.value[axis];
    std::ranges::transform(value, first.trace.value[axis], value.begin(), std::minus{});
  }
  const bool moves = is_real(movie, quiet, std::move(held_out), std::move(motion), wide, job);
  if (!moves) return {Answer::same, {}};
  return {apart < distinct_traces * precision ? Answer::near : Answer::other,
          std::move(found.trace)};
}

}  // namespace

std::optional<Trace> search_quiet_places(LinkedMovie& linked, Finding& first, bool marked,
                                         Job& job) {
  linked.locate_raw(job);
  const std::array<Busyness, 2> parts = measure_busyness(linked, first.kernel, job);
  std::vector<float> ranked = parts[0].density;
  std::vector<float> limits;
  for (const double share : busiest_shares) {
    if (ranked.empty() || (!limits.empty() && limits.back() == 0)) break;
    limits.push_back(quantile(ranked, 1 - share));
  }
  const auto search_level = [&](std::size_t level, Detail detail) {
    return search(linked, parts, limits[level], first, detail, job);
  };
  // Without marks they are mostly all the same as `first`, which the outlines of the quietest show.
  std::vector<Answer> outlines(limits.size(), marked ? Answer::other : Answer::same);
  const auto outline = [&](std::size_t begin, std::size_t end) {
    job.for_each(end - begin, [&](std::size_t k) {
      outlines[begin + k] = search_level(begin + k, Detail::outline).first;
    });
  };
  if (!marked) {
    const std::size_t busy = std::min(busy_levels, limits.size());
    outline(busy, limits.size());
    if (busy == limits.size() || outlines[busy] != Answer::same) outline(0, busy);
  }
  std::vector<std::pair<Answer, Trace>> found(limits.size(), {Answer::same, {}});
  // The first `other` or `nothing` decides. Threads that are free try the next levels meanwhile.
  std::atomic<std::size_t> decisive = limits.size();
  job.for_each(limits.size(), [&](std::size_t level) {
    if (outlines[level] == Answer::same || level > decisive) return;
    found[level] = search_level(level, Detail::full);
    if (found[level].first == Answer::other || found[level].first == Answer::nothing)
      decisive = std::min<std::size_t>(decisive, level);
  });
  std::optional<Trace> near;
  for (std::size_t level = 0; level < limits.size(); ++level) {
    auto& [answer, trace] = found[level];
    if (answer == Answer::other) return std::move(trace);
    if (answer == Answer::near && !near) near = std::move(trace);
    if (answer != Answer::nothing) continue;
    first.objections.held_by_camera |= level == 0 && stands_still(linked.movie, first);
    break;
  }
  return near;
}

}  // namespace undrift
