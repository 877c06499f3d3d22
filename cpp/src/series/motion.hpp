// How the stage moves, learned from the measurements by marginal likelihood.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "runtime/job.hpp"
#include "series/kalman.hpp"
#include "series/measurements.hpp"

namespace undrift {

struct Motion {
  std::array<Roughness, 3> roughness;
  /// Jitter looks just like noise, so it is only learned up to what other evidence allows.
  std::array<double, 3> jitter_limit{};
  /// The runs of frames over which the roughness was learned; 0 before it is.
  int resolution = 0;
  /// How restless the stage is in each such run, around 1; empty for a steady one.
  std::vector<double> activity;
  /// The degrees of freedom of the smoothed trace, per axis.
  double freedom = 0;
  /// For each axis, with those of the jitter.
  std::array<double, 3> whole_freedom{};

  /// The first frame after each jump, ascending.
  std::vector<int> jumps;
  /// nm. The measurements cannot tell an error beyond this from one of this size.
  double capture = 1e30;
  /// Frames at which the measurements take an unknown offset while the sample goes on as before.
  std::vector<int> seams;

  /// Jumps and seams together, ascending.
  [[nodiscard]] std::vector<int> breaks() const;
  [[nodiscard]] MotionPrior prior() const { return {roughness, activity, resolution, breaks()}; }
};

/// Improves `roughness`, starting from what it holds, and finds the `activity` that goes with it.
void learn_motion(std::span<const Measurements> axes, Motion& motion, const Job& job);

}  // namespace undrift
