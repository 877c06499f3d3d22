#include "verdict/conclude.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/compare.hpp"
#include "runtime/numbers.hpp"
#include "verdict/reasons.hpp"
#include "verdict/result.hpp"

namespace undrift {
namespace {

// A trace's variance over that of its error, under which it is no evidence of drift: over all axes
// together, and for any one of them.
constexpr double still_overall = 2.5;
constexpr double still_each = 5;
// In precisions: motion that would widen a spot by a part in a thousand.
constexpr double negligible_motion = 0.05;

constexpr double witness_rows = 100'000;
constexpr double least_witness_share = 0.1;

struct Size {
  double mean = 0;
  double motion = 0;  // variance of the trace
  double error = 0;   // mean variance of its error
};

std::array<Size, 3> measure(const Movie& movie, const Trace& trace) {
  const Averager average(movie);
  std::array<Size, 3> sizes{};
  for (int axis = 0; axis < trace.dims(); ++axis) {
    Size& size = sizes[axis];
    size.mean = average([&](int t) { return trace.value[axis][t]; });
    size.motion = average([&](int t) { return square(trace.value[axis][t] - size.mean); });
    size.error = average([&](int t) { return trace.variance[axis][t]; });
  }
  return sizes;
}

bool stands_still(const Movie& movie, const Finding& finding, const std::array<Size, 3>& sizes) {
  const Trace& trace = finding.trace;
  double overall = 0;
  for (int axis = 0; axis < trace.dims(); ++axis) {
    const Size& size = sizes[axis];
    if (size.motion < square(negligible_motion * movie.precision[axis])) continue;
    if (!(size.motion < still_each * size.error)) return false;
    overall += size.motion / size.error / trace.dims();
  }
  // A smoother turns pure noise into a ratio of 0.6, give or take less the more freedom it has.
  const double by_chance = 0.6 + 5 * std::sqrt(0.8 / (trace.dims() * finding.freedom + 1));
  return trace.jumps.empty() && overall < std::min(by_chance, still_overall);
}

// The trace becomes zero, and what it showed becomes part of what could have been missed.
void flatten(Trace& trace, std::array<Size, 3>& sizes) {
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (int t = 0; t < trace.frames(); ++t) {
      trace.variance[axis][t] += square(std::exchange(trace.value[axis][t], 0) - sizes[axis].mean);
    }
    sizes[axis] = {0, 0, sizes[axis].error + sizes[axis].motion};
  }
}

void decide(const Movie& movie, Finding& finding, std::array<Size, 3>& sizes, Drift& drift) {
  drift.reasons = explain(finding.objections, movie.first_frame);
  if (finding.objections.any()) return;
  const bool no_motion = stands_still(movie, finding, sizes);
  bool still = no_motion;
  for (int axis = 0; axis < drift.dims; ++axis) {
    still = still && sizes[axis].motion + sizes[axis].error < square(movie.precision[axis]);
  }
  if (still) flatten(finding.trace, sizes);
  int worst = 0;
  const auto in_precisions = [&](int axis) {
    return std::sqrt(sizes[axis].error) / movie.precision[axis];
  };
  for (int axis = 1; axis < drift.dims; ++axis) {
    if (!(in_precisions(axis) <= in_precisions(worst))) worst = axis;
  }
  const std::string error = to_text(std::sqrt(sizes[worst].error)) + " nm in " + "xyz"[worst] +
                            ", against a localization precision of " +
                            to_text(movie.precision[worst]) + " nm.";
  // A trace that is no larger than its error would add as much blur as it takes away.
  if (!(in_precisions(worst) < tolerable_error) || (no_motion && !still)) {
    drift.reasons.push_back("The trace is uncertain by " + error +
                            " Use more localizations (filter less, or take a larger field), or add "
                            "beads.");
  } else if (still) {
    drift.verdict = Verdict::no_drift;
    drift.reasons.push_back("No drift was found. What could have been missed is about " + error);
  } else {
    drift.verdict = Verdict::ok;
    drift.reasons.push_back("The trace is good to " + error);
    if (in_precisions(worst) > 1) {
      drift.reasons.emplace_back(
          "The drift that is left still limits the resolution; more localizations or beads would "
          "help.");
    }
  }
}

// The middle of a large field is witness enough, unless it has doubts or wide error bars.
Finding witness(const Movie& movie, const Trace& trace, Job& job) {
  const double share =
      std::max(witness_rows / static_cast<double>(movie.size()), least_witness_share);
  if (share < 0.5) {
    Finding part = follow_molecules(band_of(movie, trace, (1 - share) / 2, (1 + share) / 2), job);
    const double error = std::sqrt(measure(movie, part.trace)[0].error);
    if (!part.objections.any() && error < movie.precision[0] / 4) return part;
  }
  return follow_molecules(movie, job);
}

}  // namespace

Drift pronounce(const Movie& movie, Finding finding, const Options& options) {
  std::array<Size, 3> sizes = measure(movie, finding.trace);
  Drift decided;
  decided.dims = movie.dims;
  decide(movie, finding, sizes, decided);
  Drift drift = to_drift(finding.trace, movie.first_frame, movie.precision, options.zero);
  drift.verdict = decided.verdict;
  drift.reasons = std::move(decided.reasons);
  drift.left_out = movie.left_out;
  drift.left_out.edge = std::llround(finding.edge_share * static_cast<double>(movie.size()));
  for (int axis = 0; axis < drift.dims; ++axis) {
    drift.rms_standard_error[axis] = std::sqrt(sizes[axis].error);
  }
  note_findings(drift);
  return drift;
}

Drift conclude(const Movie& movie, Trace trace, const Options& options, Job& job) {
  Finding finding = witness(movie, trace, job);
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
  return pronounce(movie, std::move(finding), options);
}

}  // namespace undrift
