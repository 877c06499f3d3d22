// The drift from the spots of a movie, with the verdict on it.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"
#include "spots/spots.hpp"
#include "undrift/drift.hpp"

namespace undrift {

/// `movie` holds the molecules. If the user has chosen the beads, they are the first `given`
/// tracks. `ask_molecules` gives their trace if it can be trusted, and is called only where the
/// spots cannot vouch for each other. Throws Error if the molecules move with none of them.
Drift follow_beads(Movie& movie, std::span<const SpotTrack> tracks,
                   std::optional<std::size_t> given,
                   const std::function<std::optional<Trace>()>& ask_molecules,
                   const Options& options, Job& job);

}  // namespace undrift
