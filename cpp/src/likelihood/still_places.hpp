// Places that give localizations and stay with the camera: noisy pixels, and dust.
//
// A blink comes from the sample, whose image is sharp in the corrected positions, or from such a
// place, whose image is sharp in the raw ones. A place is the camera's if its blinks together are
// far likelier under the second. How far is learned from the mirror image of the raw positions (see
// camera_pull.hpp), in which every place that is found is false.
#pragma once

#include <array>
#include <vector>

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct StillPlace {
  /// x and y from the movie's origin.
  std::array<double, 2> centre;
  /// In log-likelihood.
  double gain;
  std::vector<Row> blinks;
};

/// `cloud` is all or a part of the blinks of `linked`, corrected by `trace`, and `kernel` was
/// chosen on them. A trace that stands still shows no such places.
std::vector<StillPlace> find_still_places(const LinkedMovie& linked, Cloud cloud,
                                          const Trace& trace, const Kernel& kernel, const Job& job);

/// How busy each blink's place is.
struct Busyness {
  Cloud blinks;
  std::vector<float> density;

  /// Adds the blinks whose density is at most `limit` to `quiet`.
  void add_quiet(float limit, Cloud& quiet) const;
};

/// Two parts of the raw cloud of `linked`, the first twice as large. Each is judged by the other,
/// or the choice of the quiet blinks would itself push a trace away from standing still.
std::array<Busyness, 2> measure_busyness(const LinkedMovie& linked, const Kernel& kernel,
                                         const Job& job);

}  // namespace undrift
