// Gaussian forward-backward for one axis of the drift.
//
// drift[t] = position[t] + jitter, where each frame adds velocity + walk to the position and bend
// to the velocity. All three are Gaussian with zero mean.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"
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
/// `Number` is a double, or a Pair for two axes at once.
template <class Number>
struct BasicKalmanFilter {
  using Vector = std::array<Number, 3>;

  /// How a measurement changed the state.
  struct Update {
    Vector gain;
    Number weighted_surprise;
    Number weight;  ///< 1 / the variance of the surprise
  };

  Vector mean{};
  /// The covariance of position (p), velocity (v) and noise (n).
  Number pp{}, pv{}, pn{}, vv{}, vn{}, nn = Number{} + 1.0;

  void advance(Number walk, Number bend, Number memory) {
    mean[0] += mean[1];
    mean[2] *= memory;
    pp = (pp + 2.0 * pv) + (vv + (walk + bend * (1.0 / 3)));
    pv += vv + bend * 0.5;
    vv += bend;
    pn = memory * (pn + vn);
    vn *= memory;
    nn = memory * memory * (nn - 1.0) + 1.0;
  }

  /// `variance` is that of the white noise and the jitter together.
  Update observe(Number value, Number variance, Number loading = {}) {
    const Vector with{pp + loading * pn, pv + loading * vn, pn + loading * nn};
    const Number weight = 1.0 / (with[0] + (loading * with[2] + variance));
    const Number surprise = value - mean[0] - loading * mean[2];
    const Vector gain{with[0] * weight, with[1] * weight, with[2] * weight};
    mean = {mean[0] + gain[0] * surprise, mean[1] + gain[1] * surprise,
            mean[2] + gain[2] * surprise};
    pp -= with[0] * with[0] * weight;
    pv -= with[0] * with[1] * weight;
    pn -= with[0] * with[2] * weight;
    vv -= with[1] * with[1] * weight;
    vn -= with[1] * with[2] * weight;
    nn -= with[2] * with[2] * weight;
    return {gain, surprise * weight, weight};
  }
};

using KalmanFilter = BasicKalmanFilter<double>;

/// How much of one kind of motion the data show, in degrees of freedom. The marginal likelihood's
/// slope in the log of that motion's variance is (seen - expected) / 2.
struct Evidence {
  double seen = 0;
  double expected = 0;
};

struct Smoothed {
  std::vector<double> value, variance;
  /// For a free step just before each frame: its log-likelihood gain, doubled.
  Buffer<float> step_gain;
};

struct MotionEvidence {
  Evidence walk, bend, jitter;
  /// Of walk and bend together, frame by frame.
  Buffer<float> seen, expected;
};

/// What the smoother is told of the motion. `activity` scales walk and bend, with one value for
/// each run of `activity_frames` frames, or is empty. The position is free to step just before each
/// of the ascending `breaks`.
struct MotionPrior {
  std::array<Roughness, 3> roughness;
  std::span<const double> activity{};
  int activity_frames = 1;
  std::vector<int> breaks{};
};

/// The posterior of every frame, for each of the axes. They share their frames and restarts.
std::vector<Smoothed> kalman_smooth(std::span<const Measurements> axes, const MotionPrior& prior,
                                    const Job& job);

/// The same pass, for what the axes say of their motion. It is made over `stretches` of the frames
/// at once, each of which costs two degrees of freedom.
std::vector<MotionEvidence> weigh_motion(std::span<const Measurements> axes,
                                         const MotionPrior& prior, int stretches, const Job& job);

}  // namespace undrift
