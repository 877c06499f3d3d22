// Gaussian forward-backward for one axis of the drift.
//
// drift[t] = position[t] + jitter, where each frame adds velocity + walk to the position and bend
// to the velocity. All three are Gaussian with zero mean.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "series/measurements.hpp"

namespace undrift {

/// The variances of the three kinds of motion, in nm² and frames.
struct Roughness {
  double walk = 0;
  double bend = 0;
  double jitter = 0;

  /// The same motion, seen in steps of `frames` frames.
  [[nodiscard]] Roughness over(double frames) const {
    return {walk * frames, bend * frames * frames * frames, jitter / frames};
  }
};

/// The forward half: what the measurements so far say of position, velocity and lasting noise.
struct KalmanFilter {
  using Vector = std::array<double, 3>;

  /// How a measurement changed the state.
  struct Update {
    Vector gain{};
    double weighted_surprise = 0;
    double weight = 0;  ///< 1 / the variance of the surprise
  };

  Vector mean{};
  /// The covariance of position (p), velocity (v) and noise (n).
  double pp = 0, pv = 0, pn = 0, vv = 0, vn = 0, nn = 1;

  void advance(double walk, double bend, double memory) {
    mean[0] += mean[1];
    mean[2] *= memory;
    pp += 2 * pv + vv + walk + bend * (1.0 / 3);
    pv += vv + bend / 2;
    vv += bend;
    pn = memory * (pn + vn);
    vn *= memory;
    nn = memory * memory * (nn - 1) + 1;
  }

  /// `variance` is that of the white noise and the jitter together.
  Update observe(double value, double variance, double loading = 0) {
    const Vector with{pp + loading * pn, pv + loading * vn, pn + loading * nn};
    const double weight = 1 / (with[0] + loading * with[2] + variance);
    const double surprise = value - mean[0] - loading * mean[2];
    const Vector gain{with[0] * weight, with[1] * weight, with[2] * weight};
    for (int i = 0; i < 3; ++i) mean[i] += gain[i] * surprise;
    pp -= gain[0] * with[0];
    pv -= gain[0] * with[1];
    pn -= gain[0] * with[2];
    vv -= gain[1] * with[1];
    vn -= gain[1] * with[2];
    nn -= gain[2] * with[2];
    return {gain, surprise * weight, weight};
  }
};

/// How much of one kind of motion the data show, in degrees of freedom. The marginal likelihood's
/// slope in the log of that motion's variance is (seen - expected) / 2.
struct Evidence {
  double seen = 0;
  double expected = 0;
};

struct Smoothed {
  std::vector<double> value, variance;
  /// For a free step just before each frame: its log-likelihood gain, doubled.
  std::vector<float> step_gain;
  /// Of walk and bend together, frame by frame.
  std::vector<float> seen, expected;
  Evidence walk, bend, jitter;
};

/// The posterior of every frame. `activity` scales walk and bend, with one value for each run of
/// `activity_frames` frames, or is empty. The position is free to step just before each of the
/// ascending `breaks`.
Smoothed kalman_smooth(const Measurements& measured, const Roughness& roughness,
                       std::span<const double> activity, int activity_frames,
                       std::span<const int> breaks);

}  // namespace undrift
