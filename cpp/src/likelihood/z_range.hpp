// The range of z that a microscope sees stands still while the sample drifts through it.
#pragma once

#include "likelihood/choice.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// The share of the curvature in z that the range alone would give: what is left when each blink
/// takes the z of another. It is 0 for a layer so thin that its depth must be the sample's own.
double share_of_z_range(const Choice& choice, const Job& job);

}  // namespace undrift
