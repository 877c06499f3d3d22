#include "series/kalman.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/wide.hpp"
#include "runtime/buffer.hpp"
#include "runtime/numbers.hpp"

namespace undrift {
namespace {

using Vector = KalmanFilter::Vector;

double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

struct Step {
  Vector gain;
  Vector with_drift;  // the state's covariance with this frame's drift, after the measurement
  double weighted_surprise;
  double weight;
};

// The gradient and curvature, in the state, of the log-likelihood of all later measurements.
struct Future {
  Vector slope{};
  double pp = 0, pv = 0, pn = 0, vv = 0, vn = 0, nn = 0;

  [[nodiscard]] Vector times(const Vector& x) const {
    return {pp * x[0] + pv * x[1] + pn * x[2], pv * x[0] + vv * x[1] + vn * x[2],
            pn * x[0] + vn * x[1] + nn * x[2]};
  }

  void retreat(double memory) {
    slope[1] += slope[0];
    slope[2] *= memory;
    vv += 2 * pv + pp;
    pv += pp;
    vn = memory * (vn + pn);
    pn *= memory;
    nn *= memory * memory;
  }

  // Takes in one measurement, and returns the squared slope and the curvature in its white noise.
  Evidence absorb(const Step& step, double loading) {
    const Vector pulled = times(step.gain);
    const double residual = step.weighted_surprise - dot(step.gain, slope);
    const double curvature = step.weight + dot(step.gain, pulled);
    slope[0] += residual;
    slope[2] += loading * residual;
    pp += curvature - 2 * pulled[0];
    pv -= pulled[1];
    pn += loading * (curvature - pulled[0]) - pulled[2];
    vn -= loading * pulled[1];
    nn += loading * (loading * curvature - 2 * pulled[2]);
    return {residual * residual, curvature};
  }
};

// A prior wide enough to be flat, and no wider, since variances are later subtracted from it.
struct Span {
  double middle = 0;
  double variance = 1e12;
};

Span span_of(const Measurements& measured) {
  const std::vector<double>& weight = measured.slow();
  double total = 0;
  double sum = 0;
  double squares = 0;
  double lit = 0;
  double start = 0;
  for (int t = 0; t < measured.frames(); ++t) {
    if (weight[t] <= 0) continue;
    if (lit++ == 0) start = measured.value[t];
    total += weight[t];
    sum += weight[t] * (measured.value[t] - start);
    squares += weight[t] * square(measured.value[t] - start);
  }
  if (lit == 0) return {};
  return {start + sum / total, 100 * (squares + lit) / total};
}

Smoothed forward_backward(const Measurements& measured, const Roughness roughness,
                          std::span<const double> activity, int activity_frames,
                          std::span<const int> breaks) {
  const int frames = measured.frames();
  const auto loading = [&](int t) { return measured.loading.empty() ? 0 : measured.loading[t]; };
  const double per_run = 1.0 / activity_frames;
  const auto active = [&](int t) {
    return activity.empty() ? 1 : activity[static_cast<int>((t + 0.5) * per_run)];
  };
  // In a long gap the noise's covariances would decay into slow subnormal numbers.
  const auto lasting = [usual = measured.memory](unsigned dark) {
    return dark % 64 == 63 ? 0 : usual;
  };
  Smoothed out;
  out.value.resize(frames);
  out.variance.resize(frames);
  out.step_gain.resize(frames);
  out.seen.resize(frames);
  out.expected.resize(frames);
  Buffer<Step> steps(frames);

  const Span span = span_of(measured);
  KalmanFilter filter;
  filter.mean[0] = span.middle;
  filter.pp = span.variance;
  filter.vv = span.variance / square<double>(frames);
  auto next_break = breaks.begin();
  auto restart = measured.restarts.begin();
  for (int t = 0, dark = 0; t < frames; ++t) {
    Step& step = steps[t];
    const bool afresh = restart != measured.restarts.end() && *restart == t;
    if (afresh) ++restart;
    filter.advance(active(t) * roughness.walk, active(t) * roughness.bend,
                   afresh ? 0 : lasting(dark));
    for (; next_break != breaks.end() && *next_break <= t; ++next_break) filter.pp += span.variance;
    KalmanFilter::Update update;
    if (measured.information[t] > 0) {
      const double noise = 1 / measured.information[t] + roughness.jitter;
      update = filter.observe(measured.value[t], noise, loading(t));
    }
    dark = update.weight > 0 ? 0 : dark + 1;
    const double jitter = roughness.jitter;
    step.gain = update.gain;
    step.weighted_surprise = update.weighted_surprise;
    step.weight = update.weight;
    step.with_drift = {filter.pp - jitter * update.gain[0], filter.pv - jitter * update.gain[1],
                       filter.pn - jitter * update.gain[2]};
    out.value[t] = filter.mean[0] + jitter * update.weighted_surprise;
    out.variance[t] = filter.pp + jitter * (1 - jitter * update.weight - 2 * update.gain[0]);
  }

  Future future;
  Evidence jittered, all_walked, all_bent;
  for (int t = frames - 1, dark = 0; t >= 0; --t) {
    const Step& step = steps[t];
    const bool afresh = restart != measured.restarts.begin() && restart[-1] == t + 1;
    if (afresh) --restart;
    future.retreat(afresh ? 0 : lasting(dark));
    dark = step.weight > 0 ? 0 : dark + 1;
    out.value[t] += dot(step.with_drift, future.slope);
    out.variance[t] -= dot(step.with_drift, future.times(step.with_drift));
    out.variance[t] = std::max(out.variance[t], std::numeric_limits<double>::min());
    const Evidence white = future.absorb(step, loading(t));
    jittered.seen += roughness.jitter * white.seen;
    jittered.expected += roughness.jitter * white.expected;

    const auto [level, velocity, unused] = future.slope;
    const double walk = active(t) * roughness.walk;
    const double bend = active(t) * roughness.bend;
    const Evidence walked{walk * square(level), walk * future.pp};
    const Evidence bent{bend * (square(level) * (1.0 / 3) + level * velocity + square(velocity)),
                        bend * (future.pp * (1.0 / 3) + future.pv + future.vv)};
    all_walked.seen += walked.seen;
    all_walked.expected += walked.expected;
    all_bent.seen += bent.seen;
    all_bent.expected += bent.expected;
    out.seen[t] = static_cast<float>(walked.seen + bent.seen);
    out.expected[t] = static_cast<float>(walked.expected + bent.expected);
    out.step_gain[t] = static_cast<float>(square(level) / (future.pp + 10 / span.variance));
  }
  out.jitter = jittered;
  out.walk = all_walked;
  out.bend = all_bent;
  return out;
}

}  // namespace

Smoothed kalman_smooth(const Measurements& measured, const Roughness& roughness,
                       std::span<const double> activity, int activity_frames,
                       std::span<const int> breaks) {
  return with_wide_vectors(
      [&] { return forward_backward(measured, roughness, activity, activity_frames, breaks); });
}

}  // namespace undrift
