// Shifts that were measured elsewhere.
#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "correlation/estimators.hpp"
#include "correlation/model_free.hpp"
#include "runtime/numbers.hpp"
#include "verdict/result.hpp"

namespace undrift {
namespace {

using namespace correlation;

Segments read_segments(const Shifts& shifts, bool weighted) {
  const int count = static_cast<int>(std::min<std::size_t>(shifts.edges.size(), 1 << 30)) - 1;
  if (count < 2 || count > limits::segments) {
    throw Error("there must be 2 to " + std::to_string(limits::segments) + " segments, not " +
                std::to_string(std::max(0, count)));
  }
  if (shifts.dims < 2 || shifts.dims > 3 ||
      std::cmp_not_equal(shifts.values.size(), count * count * shifts.dims)) {
    throw Error("for " + std::to_string(count) + " segments, the shifts must have the shape (" +
                std::to_string(count) + ", " + std::to_string(count) + ", 2 or 3)");
  }
  const double length =
      static_cast<double>(shifts.edges.back()) - static_cast<double>(shifts.edges.front());
  if (std::ranges::adjacent_find(shifts.edges, std::greater_equal{}) != shifts.edges.end() ||
      length > limits::frames) {
    throw Error("the edges must ascend, over at most " + std::to_string(limits::frames) +
                " frames");
  }
  const auto usable = [](double weight) { return weight > 0 && std::isfinite(weight); };
  if (!shifts.weights.empty() && (std::cmp_not_equal(shifts.weights.size(), count) ||
                                  !std::ranges::all_of(shifts.weights, usable))) {
    throw Error("the weights must be " + std::to_string(count) + " positive numbers");
  }
  Segments segments;
  for (int i = 0; i < count; ++i) {
    const auto begin = static_cast<int>(shifts.edges[i] - shifts.edges[0]);
    const auto end = static_cast<int>(shifts.edges[i + 1] - shifts.edges[0]);
    const double weight = weighted && !shifts.weights.empty() ? shifts.weights[i] : 1;
    segments.push_back({begin, end, (begin + end - 1) / 2.0, weight});
  }
  const Vector shares = weight_shares(segments);
  for (int i = 0; i < count; ++i) segments[i].weight = shares[i] * count;
  return segments;
}

PairShifts read_axis(const Shifts& shifts, const Segments& segments, int axis) {
  const int count = static_cast<int>(segments.size());
  PairShifts pairs{segments,
                   Matrix(count, count, std::numeric_limits<double>::quiet_NaN()),
                   Matrix(count, count),
                   {},
                   0};
  double largest = 0;
  double odd = 0;
  double even = 0;
  bool any = false;
  for (int i = 0; i < count; ++i) {
    for (int l = i + 1; l < count; ++l) {
      double forth = shifts.values[(i * count + l) * shifts.dims + axis];
      double back = shifts.values[(l * count + i) * shifts.dims + axis];
      if (std::isnan(forth)) forth = -back;
      if (std::isnan(back)) back = -forth;
      if (std::isnan(forth)) continue;
      largest = std::max({largest, std::abs(forth), std::abs(back)});
      odd += std::abs(forth - back);
      even += std::abs(forth + back);
      pairs.shift[i][l] = (forth - back) / 2;
      pairs.shift[l][i] = -pairs.shift[i][l];
      pairs.weight[i][l] = pairs.weight[l][i] = segments[i].weight * segments[l].weight;
      any = true;
    }
  }
  if (!any) throw Error("no pair of segments has a shift; all are NaN");
  if (largest > limits::extent_nm) {
    throw Error("a shift is " + to_text(largest) + " nm; mark pairs that were not measured as NaN");
  }
  if (even > odd / 2) {
    throw Error(
        "the shifts are not antisymmetric; where only one order of a pair was measured, "
        "make the other NaN and not 0");
  }
  pairs.resolution = 1e-6 * (largest > 0 ? largest : 1);
  return pairs;
}

// Without the localizations, a jump can only be placed between two segments.
std::vector<Step> steps_between_segments(const std::vector<PairShifts>& axes) {
  std::vector<Series> series;
  std::vector<int> placed;
  for (const PairShifts& pairs : axes) {
    const ModelFree fit = fit_model_free(pairs, true);
    if (!series.empty() && fit.placed != placed) continue;
    placed = fit.placed;
    series.push_back({fit.segments, fit.value, fit.own_variance});
  }
  const Segments& segments = series[0].segments;
  std::vector<Step> steps;
  for (const SuddenMove& suspect : find_suspects(series, {}, 0)) {
    const Segment& before = segments[suspect.before];
    const Segment& after = segments[suspect.after];
    const int earliest = static_cast<int>(before.time) + 1;
    const Vector no_preference(std::max(static_cast<int>(std::ceil(after.time)) - earliest, 0));
    steps.push_back({after.begin, {earliest, no_preference}});
  }
  return steps;
}

}  // namespace

CorrelationDrift combine_shifts(const Shifts& shifts, const Correlation& method) {
  const Segments segments = read_segments(shifts, method.weighted);
  const int frames = segments.back().end;
  require_settings(method, frames);
  Evidence evidence;
  for (int axis = 0; axis < shifts.dims; ++axis)
    evidence.axes.push_back(read_axis(shifts, segments, axis));
  if (method.robust) evidence.steps = steps_between_segments(evidence.axes);
  Estimate found = run_estimator(evidence, method, frames, Job());
  if (found.trace.frames() == 0) throw Error("the shifts contradict each other for every segment");
  Drift drift = to_drift(found.trace, shifts.edges[0]);
  drift.verdict = Verdict::ok;
  return with_checks(std::move(drift), std::move(found));
}

}  // namespace undrift
