// Short runs of frames whose blinks do not lie on the image, down to single frames.
#pragma once

#include <span>
#include <vector>

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "refine/refine.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// Ascending. `suspects` are longer runs, which may match themselves but did not match the far past
/// and future. `linked` is as `refine` left it.
std::vector<Interval> find_unmatched_frames(const LinkedMovie& linked, const Refined& refined,
                                            std::span<const Interval> suspects, const Job& job);

}  // namespace undrift
