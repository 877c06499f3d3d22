// The forward half of the Kalman smoother, for a stage whose roughness is not known.
//
// One filter runs for each roughness on a grid, weighted by its marginal likelihood. The stage may
// change from one to another at any frame, which also takes in jumps too small to lose the sample
// by. This is the interacting multiple model filter.
#pragma once

#include <array>

#include "series/kalman.hpp"

namespace undrift::tracking {

/// Along one axis.
class StageFilter {
 public:
  struct Belief {
    double value = 0;
    double variance = 0;
  };

  /// One frame of Measurements.
  struct Measurement {
    double value = 0;
    double white_variance = 0;
    double loading = 0;
    double memory = 0;
    double jitter = 0;
  };

  StageFilter();

  /// Without the jitter. `frame` is no earlier than the last one observed.
  [[nodiscard]] Belief predict(int frame) const;
  /// With the jitter. `frame` is later than the last one observed.
  Belief observe(int frame, const Measurement& measured);
  /// Stays where it is predicted to be at `frame`, until it observes again.
  void halt(int frame);
  /// Moves the position by `step`, and adds to its variance.
  void displace(double step, double variance);

 private:
  static constexpr std::size_t walks = 7;
  static constexpr std::size_t bends = 4;

  struct Model {
    Roughness roughness;
    double prior = 0;
    double weight = 0;
    KalmanFilter filter;
  };

  void mix(int frames);

  std::array<Model, walks * bends> models_;
  int frame_ = 0;
};

}  // namespace undrift::tracking
