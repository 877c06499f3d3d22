// The default's four steps: propose starts, refine each, keep the likeliest, and gather the
// evidence for the verdict.
#pragma once

#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"
#include "verdict/finding.hpp"

namespace undrift {

/// What is known of the camera's marks. While there are any, a doubt is left as it is, and the
/// finding is `provisional`: the estimate is likely to be made again without them.
enum class Camera { removed, unknown, marked };

/// Every row is taken for the sample's. `movie` must not be empty, and should hold no spots.
/// A `start` that is known to be near takes the place of the first search.
Finding follow_molecules(const Movie& movie, Job& job, const Trace* start = nullptr,
                         Camera camera = Camera::removed);

/// Tries the starts that a provisional finding on the same movie was spared.
Finding follow_further(const Movie& movie, const Finding& provisional, Job& job);

}  // namespace undrift
