// The default's four steps: propose starts, refine each, keep the likeliest, and gather the
// evidence for the verdict.
#pragma once

#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"
#include "verdict/finding.hpp"

namespace undrift {

/// Every row is taken for the sample's. `movie` must not be empty, and should hold no spots.
/// A `start` that is known to be near takes the place of the first search.
Finding follow_molecules(const Movie& movie, Job& job, const Trace* start = nullptr);

}  // namespace undrift
