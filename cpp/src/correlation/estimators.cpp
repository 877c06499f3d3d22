#include "correlation/estimators.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "correlation/mixed.hpp"
#include "correlation/model_free.hpp"
#include "runtime/numbers.hpp"

namespace undrift::correlation {
namespace {

using Estimator = Correlation::Estimator;
constexpr double missing = std::numeric_limits<double>::quiet_NaN();
constexpr double most_outliers = 1.0 / 3, most_lost = 0.1;

// The variance of each segment's apparent shift η, which no pair can see.
Vector apparent_variance(const PairShifts& pairs, const ModelFree& fit,
                         std::span<const int> jumps) {
  const std::size_t count = fit.placed.size();
  Vector variance(count);
  if (!pairs.noise.empty()) {
    for (std::size_t i = 0; i < count; ++i) {
      const double noise = pairs.noise[fit.placed[i]];
      variance[i] = std::max(noise - fit.own_variance[i], noise / 2);
    }
  } else if (count >= jumps.size() + 5) {
    // Without the images, it can only be told from drift by taking the drift to be smooth.
    const double tau = fit_mixed(fit, {}, jumps).tau;
    for (std::size_t i = 0; i < count; ++i) variance[i] = square(tau) / fit.segments[i].weight;
  }
  return variance;
}

// "first" and "pre" add up single pairs. The model-free estimate stands in for one that is missing.
void chain_pairs(const PairShifts& pairs, const ModelFree& fit, const Correlation& method,
                 Vector& value, Matrix& covariance) {
  const int count = static_cast<int>(fit.placed.size());
  const bool to_previous = method.estimator == Estimator::pre;
  const auto found = std::ranges::find(fit.placed, method.reference);
  if (!to_previous && found == fit.placed.end()) {
    throw Error("the reference is segment " + std::to_string(method.reference) + " of " +
                std::to_string(pairs.segments.size()) +
                ", which is missing or matches no other; choose another, counting from 0");
  }
  const int start = to_previous ? 0 : static_cast<int>(found - fit.placed.begin());
  Vector own(count);
  bool stood_in = false;
  value[start] = 0;
  for (int i = 0; i < count; ++i) {
    if (i == start) continue;
    const int from = to_previous ? i - 1 : start;
    const int a = fit.placed[from];
    const int b = fit.placed[i];
    const bool usable = !std::isnan(pairs.shift[a][b]) && !(method.robust && fit.outlier[a][b] > 0);
    value[i] = value[from] + (usable ? pairs.shift[a][b] : fit.value[i] - fit.value[from]);
    own[i] = own[from] + (usable ? square(fit.sigma) / pairs.weight[a][b] : 0);
    stood_in = stood_in || !usable;
  }
  if (!stood_in) covariance = Matrix(count, count);
  for (int i = 0; i < count; ++i) {
    for (int l = 0; l < count; ++l) {
      if (to_previous || i == l) covariance[i][l] += own[std::min(i, l)];
    }
  }
}

void estimate_axis(const PairShifts& pairs, const ModelFree& fit, const Correlation& method,
                   int axis, int dims, Estimate& estimate) {
  const int count = static_cast<int>(fit.placed.size());
  const std::vector<int>& jumps = estimate.trace.jumps;
  Vector& value = estimate.trace.value[axis];
  Vector& variance = estimate.trace.variance[axis];
  const Vector apparent = apparent_variance(pairs, fit, jumps);
  Series noisy{fit.segments, fit.value, fit.own_variance};
  double tau_squared = 0;
  for (int i = 0; i < count; ++i) {
    noisy.variance[i] += apparent[i];
    tau_squared += apparent[i] * fit.segments[i].weight / count;
  }
  Vector at_segments = fit.value;
  if (method.estimator == Estimator::mixed) {
    const Mixed mixed = fit_mixed(fit, method, jumps);
    mixed.at_frames(fit.segments, value, variance);
    at_segments = mixed.at_segments();
    // What the design leaves over beyond the known noise is drift that it cannot follow.
    const double unfollowed = pairs.noise.empty() ? 0 : square(mixed.tau) - tau_squared;
    for (double& entry : variance) entry += std::max(0.0, unfollowed);
    tau_squared = square(mixed.tau);
    estimate.checks.freedom[axis] = mixed.freedom;
  } else {
    Matrix covariance = fit.covariance;
    if (method.estimator != Estimator::model_free) {
      chain_pairs(pairs, fit, method, at_segments, covariance);
    }
    for (int i = 0; i < count; ++i) covariance[i][i] += apparent[i];
    // Errors that neighbours share, such as a bridge's, do not average out between them.
    const Vector total = centred_variance(covariance, fit.segments);
    Series own{fit.segments, at_segments, total};
    Series shared{fit.segments, total, {}};
    for (int i = 0; i < count; ++i) {
      own.variance[i] = std::min(total[i], noisy.variance[i]);
      shared.value[i] -= own.variance[i];
    }
    interpolate(own, jumps, value, variance);
    Vector more(value.size());
    interpolate(shared, jumps, more);
    for (std::size_t t = 0; t < more.size(); ++t) variance[t] += std::max(0.0, more[t]);
  }
  add_wander(noisy, jumps, variance);
  // A segment that matches nothing may just be noise, or may not be where the bridge puts it.
  for (const int i : fit.lost) {
    for (int t = pairs.segments[i].begin; t < pairs.segments[i].end; ++t) {
      variance[t] += square(8 * pairs.resolution);
    }
  }

  CorrelationDrift& checks = estimate.checks;
  checks.sigma[axis] = fit.sigma;
  checks.tau[axis] = std::sqrt(tau_squared);
  for (int i = 0; i < count; ++i)
    checks.segment_values[fit.placed[i] * dims + axis] = at_segments[i];
}

void record_pairs(const PairShifts& pairs, const ModelFree& fit, int axis, int dims,
                  CorrelationDrift& checks) {
  const std::size_t all = pairs.segments.size();
  Vector value(all, missing);
  for (std::size_t i = 0; i < fit.placed.size(); ++i) value[fit.placed[i]] = fit.value[i];
  const double scale = fit.scatter > 0 ? fit.scatter : fit.sigma;
  for (int i = 0; std::cmp_less(i, all); ++i) {
    for (int l = 0; std::cmp_less(l, all); ++l) {
      const std::size_t at = (i * all + l) * dims + axis;
      checks.shifts[at] = i == l ? 0 : pairs.shift[i][l];
      checks.residuals[at] = checks.shifts[at] - (value[l] - value[i]);
      checks.standardized[at] = checks.residuals[at] * std::sqrt(pairs.weight[i][l]) / scale;
    }
  }
}

void judge(const Segments& segments, std::span<const ModelFree> fits, Estimate& estimate) {
  const Vector shares = weight_shares(segments);
  double lost = 0;
  for (int i = 0; std::cmp_less(i, shares.size()); ++i) {
    const auto has_lost = [&](const ModelFree& fit) { return std::ranges::count(fit.lost, i) > 0; };
    if (std::ranges::any_of(fits, has_lost)) lost += shares[i];
  }
  const std::string bridged = "Segments with " + to_text(100 * lost) +
                              "% of the localizations match no other; their drift is interpolated.";
  const double outliers = estimate.checks.outlier_share;
  if (std::ranges::any_of(fits, &ModelFree::broken)) {
    estimate.fault =
        "Parts of the movie do not match each other, so the drift between them is a guess.";
  } else if (outliers > most_outliers) {
    estimate.fault =
        to_text(100 * outliers) +
        "% of the pairs of segments are outliers; try longer segments or coarser bins.";
  } else if (lost > 0) {
    (lost > most_lost ? estimate.fault : estimate.remark) = bridged;
  }
}

}  // namespace

void require_settings(const Correlation& method, int frames) {
  const auto require_positive = [](const auto& setting, const std::string& name) {
    if (setting && !(*setting > 1e-9 && *setting < 1e10)) {
      throw Error(name + " is " + to_text(static_cast<double>(*setting)) +
                  "; it must be positive and finite");
    }
  };
  require_positive(method.bin_size, "bin_size");
  require_positive(method.axial_bin_size, "axial_bin_size");
  require_positive(method.segment_frames, "segment_frames");
  require_positive(method.freedom, "freedom");
  if (method.max_localizations < 1000) throw Error("max_localizations must be 1000 or more");
  const bool shaped = method.design != Correlation::Design::spline || method.freedom;
  if (shaped && method.estimator != Estimator::mixed) {
    throw Error("design and freedom belong to the mixed estimator; choose it, or leave them unset");
  }
  if (method.design != Correlation::Design::matrix) return;
  const std::size_t size = method.design_matrix.size();
  if (method.design_columns < 1 ||
      size != static_cast<std::size_t>(frames) * method.design_columns) {
    throw Error("the design matrix has " +
                std::to_string(size / std::max(1, method.design_columns)) +
                " rows; it needs one for each of the " + std::to_string(frames) + " frames");
  }
  if (!std::ranges::all_of(method.design_matrix, [](double x) { return std::isfinite(x); })) {
    throw Error("the design matrix holds a value that is not finite");
  }
}

Estimate run_estimator(const Evidence& evidence, const Correlation& method, int frames,
                       const Job& job) {
  const int dims = static_cast<int>(evidence.axes.size());
  std::vector<ModelFree> fits(dims);
  job.for_each(dims, [&](std::size_t axis) {
    fits[axis] = fit_model_free(evidence.axes[axis], method.robust);
  });
  Estimate estimate;
  CorrelationDrift& checks = estimate.checks;
  if (dims == 0 || std::ranges::any_of(fits, [](const ModelFree& f) { return f.placed.empty(); })) {
    checks.outlier_share = 1;
    estimate.fault = "The segments' images do not match each other at any shift.";
    return estimate;
  }
  const Segments& segments = evidence.axes[0].segments;
  for (const Segment& segment : segments)
    checks.segments.push_back({segment.begin, segment.end - 1});
  checks.segment_values.assign(segments.size() * dims, missing);
  checks.shifts.resize(square(segments.size()) * dims);
  checks.residuals = checks.standardized = checks.shifts;
  checks.outlier_share = outlier_share(evidence.axes, fits);
  checks.bin_size = evidence.bin_size;
  checks.axial_bin_size = evidence.axial_bin_size;
  estimate.trace = Trace(dims, frames);
  std::vector<Step> steps = evidence.steps;
  std::erase_if(steps, [&](const Step& step) {  // without both sides, a jump has no size
    return step.frame <= fits[0].segments.front().time || step.frame > fits[0].segments.back().time;
  });
  estimate.trace.jumps = frames_of(steps);
  job.for_each(dims, [&](std::size_t index) {
    const int axis = static_cast<int>(index);
    estimate_axis(evidence.axes[axis], fits[axis], method, axis, dims, estimate);
    record_pairs(evidence.axes[axis], fits[axis], axis, dims, checks);
  });
  for (const Step& step : steps) {
    const Interval plausible = step.odds.plausible();
    checks.near_jumps.push_back({plausible.begin - 1, plausible.end - 1});
    step.odds.add_doubt(step.frame, estimate.trace);
  }
  judge(segments, fits, estimate);
  return estimate;
}

CorrelationDrift with_checks(Drift drift, Estimate estimate) {
  CorrelationDrift result = std::move(estimate.checks);
  static_cast<Drift&>(result) = std::move(drift);
  for (std::vector<FrameSpan>* spans : {&result.segments, &result.near_jumps}) {
    for (FrameSpan& span : *spans)
      span = {span.first + result.first_frame, span.last + result.first_frame};
  }
  std::erase_if(result.near_jumps, [&](const FrameSpan& span) {  // those too small to report
    return std::ranges::none_of(result.jumps, [&](const Jump& jump) {
      return jump.frame > span.first && jump.frame <= span.last;
    });
  });
  for (std::size_t i = 0; i < result.segment_values.size(); ++i) {
    const std::size_t axis = i % result.dims;
    result.segment_values[i] += result.values[axis] - estimate.trace.value[axis][0];
  }
  if (!estimate.remark.empty()) result.reasons.push_back(std::move(estimate.remark));
  if (!estimate.fault.empty()) {
    if (result.verdict != Verdict::unreliable) result.reasons.clear();
    result.verdict = Verdict::unreliable;
    result.reasons.insert(result.reasons.begin(), std::move(estimate.fault));
  }
  return result;
}

}  // namespace undrift::correlation
