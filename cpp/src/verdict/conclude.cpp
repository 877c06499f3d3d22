#include "verdict/conclude.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/compare.hpp"
#include "runtime/numbers.hpp"
#include "verdict/reasons.hpp"
#include "verdict/result.hpp"

namespace undrift {
namespace {

// In precisions: the standard error of a frame that matches nothing.
constexpr double unmatched_error = 50;
// Less than this share of the drift is not worth a mention.
constexpr double notable_pull = 0.05;
// Of the rows: how many may match nothing under a trace that is trusted.
constexpr double most_unmatched = 0.25;

// A band across a large field is checked first: this many rows, or this share of them.
constexpr double band_rows = 100'000;
constexpr double least_band_share = 0.1;

void flatten(Trace& trace, const std::array<Size, 3>& sizes) {
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (int t = 0; t < trace.frames(); ++t) {
      trace.variance[axis][t] += square(std::exchange(trace.value[axis][t], 0) - sizes[axis].mean);
    }
  }
}

int worst_axis(const Movie& movie, const Finding& finding, const std::array<Size, 3>& sizes) {
  const auto relative = [&](int axis) { return sizes[axis].error / square(movie.precision[axis]); };
  int worst = 0;
  for (int axis = 1; axis < finding.judged_axes(); ++axis) {
    if (!(relative(axis) <= relative(worst))) worst = axis;
  }
  return worst;
}

void widen_unmatched(const Movie& movie, Finding& finding) {
  for (const Interval frames : finding.unmatched) {
    for (int axis = 0; axis < movie.dims; ++axis) {
      for (int t = frames.begin; t < frames.end; ++t) {
        finding.trace.variance[axis][t] += square(unmatched_error * movie.precision[axis]);
      }
    }
  }
}

// Into the table's own coordinates and frames.
void place_deformation(const Movie& movie, const Finding& finding, Drift& drift) {
  drift.loose_regions = finding.loose_regions;
  drift.deformation = finding.deformation;
  for (double& frame : drift.deformation.frames) frame += static_cast<double>(movie.first_frame);
  for (int axis = 0; axis < 2; ++axis) {
    if (drift.deformation.model != Model::rigid)
      drift.deformation.centre[axis] += movie.origin[axis];
    for (Region& region : drift.loose_regions) {
      region.low[axis] += movie.origin[axis];
      region.high[axis] += movie.origin[axis];
    }
  }
  for (int axis = 0; axis < drift.dims; ++axis)
    drift.unremoved_motion[axis] = std::sqrt(finding.unremoved[axis]);
}

Finding refine_and_examine(const Movie& movie, Trace trace, Job& job) {
  LinkedMovie linked(movie, job);
  return examine(linked, refine(linked, std::move(trace), job), job);
}

// A band is evidence enough, unless it has doubts or wide error bars.
Finding refine_a_copy(const Movie& movie, const Trace& trace, Job& job) {
  const double share = std::max(band_rows / static_cast<double>(movie.size()), least_band_share);
  if (share < 0.5) {
    const Movie band = band_of(movie, trace, (1 - share) / 2, (1 + share) / 2);
    Finding part = refine_and_examine(band, trace, job);
    const double error = std::sqrt(measure(movie, part.trace)[0].error);
    if (!part.objections.any() && error < movie.precision[0] / 4) return part;
  }
  Finding whole = refine_and_examine(movie, trace, job);
  if (!z_is_in_doubt(movie, whole)) return whole;
  return choose_axes(movie, std::move(whole), refine_and_examine(without_z(movie), trace, job));
}

}  // namespace

Verdict decide(const Movie& movie, Finding& finding) {
  if (share_of_rows(movie, finding.unmatched) > most_unmatched && !finding.objections.any()) {
    finding.objections.broken = std::ranges::max(finding.unmatched, {}, &Interval::size);
  }
  if (finding.objections.any()) return Verdict::unreliable;
  const std::array<Size, 3> sizes = measure(movie, finding.trace);
  if (!stands_still(movie, finding)) {
    const int worst = worst_axis(movie, finding, sizes);
    const bool good = sizes[worst].error < square(tolerable_error * movie.precision[worst]);
    return good ? Verdict::ok : Verdict::unreliable;
  }
  // A trace that is no larger than its error would add as much blur as it takes away.
  for (int axis = 0; axis < finding.judged_axes(); ++axis) {
    const bool small = sizes[axis].motion + sizes[axis].error < square(movie.precision[axis]);
    if (!small) return Verdict::unreliable;
  }
  flatten(finding.trace, sizes);
  return Verdict::no_drift;
}

Drift pronounce(const Movie& movie, Finding finding, const Options& options) {
  const Verdict verdict = decide(movie, finding);
  const std::array<Size, 3> sizes = measure(movie, finding.trace);
  widen_unmatched(movie, finding);
  Drift drift = to_drift(finding.trace, movie.first_frame, movie.precision, options.zero);
  drift.verdict = verdict;
  drift.blind_z = finding.blind_z;
  drift.camera_marks = movie.camera_marks;
  if (finding.held_back > notable_pull)
    drift.camera_marks.push_back({CameraMark::Kind::rim, finding.held_back, 0, {}});
  place_deformation(movie, finding, drift);
  drift.left_out = movie.left_out;
  drift.left_out.edge = std::llround(finding.edge_share * static_cast<double>(movie.size()));
  for (int axis = 0; axis < drift.dims; ++axis) {
    drift.rms_standard_error[axis] = std::sqrt(sizes[axis].error);
  }
  explain(movie, finding, worst_axis(movie, finding, sizes), drift);
  return drift;
}

Finding cross_check(const Movie& movie, Trace trace, Job& job) {
  Finding finding = refine_a_copy(movie, trace, job);
  if (finding.blind_z) std::ranges::fill(trace.value[2], 0);
  for (int axis = 0; axis < trace.dims() && !finding.objections.any(); ++axis) {
    const std::vector<double> apart =
        squared_distance(movie, trace.value[axis], finding.trace.value[axis]);
    for (int t = 0; t < trace.frames(); ++t) {
      double& variance = trace.variance[axis][t];
      variance = std::max(variance, apart[t] + finding.trace.variance[axis][t]);
    }
  }
  // A method that has no notion of speed climbs a fast drift in steps, which are no jumps.
  std::erase_if(trace.jumps, [&](int frame) { return !finding.trace.jumps_near(frame); });
  finding.trace = std::move(trace);
  finding.edge_share = finding.freedom = 0;
  return finding;
}

}  // namespace undrift
