// The range of z that a microscope sees stands still while the sample drifts through it.
#pragma once

#include "data/blinks.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// Both are 0 for a layer so thin that its depth must be the sample's own.
struct ZRange {
  /// The share of the curvature in z that the range alone would give: what is left when each blink
  /// takes the raw z of another.
  double share = 0;
  /// How far the range may stand still, from 0 if it is seen to move with the trace to 1.
  double stillness = 0;
};

/// `cloud` is corrected by about `trace`.
ZRange measure_z_range(Cloud cloud, const Kernel& kernel, const Trace& trace, const Job& job);

}  // namespace undrift
