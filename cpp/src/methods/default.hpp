// The default estimator, on a table that is loaded already.
#pragma once

#include <span>

#include "data/movie.hpp"
#include "runtime/job.hpp"
#include "spots/spots.hpp"
#include "undrift/drift.hpp"
#include "undrift/options.hpp"

namespace undrift {

/// `tracks` were separated from `movie`, and the result's spots are in their order. The camera's
/// marks are taken out of `movie`, which is left empty if it held little but beads.
Drift follow_all(Movie& movie, std::span<SpotTrack> tracks, const Options& options, Job& job);

}  // namespace undrift
