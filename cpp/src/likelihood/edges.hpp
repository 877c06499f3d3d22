// The edge of the camera's field stands still while the sample drifts, so it must not be taken for
// structure.
#pragma once

#include <cstddef>

#include "data/blinks.hpp"
#include "data/field.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// Marks the blinks whose neighbours within `radius` may have been out of view, and returns the
/// share of them. They still serve as neighbours.
double mark_edges(Cloud& cloud, const Field& field, const Trace& trace, float radius,
                  const Job& job);

}  // namespace undrift
