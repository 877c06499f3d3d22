// A check for anything that stands still with the camera, of whatever kind.
//
// Such a thing matches itself in the raw positions. So does the sample, by chance or for want of
// drift, but then it matches itself just as well in the mirror image of the raw positions about the
// corrected ones, raw - 2 * drift, since every pair of molecules is there in both orders. What the
// raw positions have beyond their mirror image is the camera's.
#pragma once

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct CameraPull {
  /// Rims and uneven light shape the background as they do the sample. This is the curvature that
  /// they give to each blink on the image, in 1/nm²: as far as it is seen to stand still while the
  /// sample moves, and as far as the background has any shape at all.
  double still_curvature = 0;
  double background_curvature = 0;
};

/// `sample` is a part of the blinks of `linked`, corrected by `trace`, and `kernel` was chosen on
/// it.
CameraPull measure_camera_pull(const LinkedMovie& linked, const Cloud& sample, const Trace& trace,
                               const Kernel& kernel, const Job& job);

/// In frames: an eighth of the time for which a channel is imaged.
float long_lag(const LinkedMovie& linked);

/// A kernel of `step` for pairs that are far apart in time, with a background that suits `blinks`
/// of them over the field.
Kernel long_lag_kernel(const LinkedMovie& linked, Kernel kernel, int step, std::size_t blinks);

}  // namespace undrift
