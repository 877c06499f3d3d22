// Ties between channels that were imaged in turn, in one table.
#pragma once

#include <span>

#include "data/movie.hpp"
#include "runtime/job.hpp"
#include "spots/spots.hpp"
#include "undrift/drift.hpp"
#include "verdict/finding.hpp"
#include "verdict/tied.hpp"

namespace undrift {

/// Moves each run of frames between the finding's seams to where the ties put it. The seams that
/// are left in the finding are those that nothing ties. `tracks` may serve as beads.
Turns tie_turns(const Movie& movie, std::span<const SpotTrack> tracks, Finding& finding, Job& job);

}  // namespace undrift
