// All-pairs correlation for the other methods.
#pragma once

#include "correlation/estimators.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"
#include "undrift/correlation.hpp"

namespace undrift {

/// Throws Error for settings that make no sense.
correlation::Estimate correlate(const Movie& movie, const Correlation& method, Job& job,
                                correlation::Bin bin = correlation::Bin::best);

/// The drift of every frame, with its jumps, found from no starting point. The cost is bounded by
/// `method.max_localizations`; about 50,000 are enough for a start.
/// Throws Error if the movie is too small, or if its segments do not match each other.
Trace correlate_segments(const Movie& movie, const Correlation& method, Job& job);

}  // namespace undrift
