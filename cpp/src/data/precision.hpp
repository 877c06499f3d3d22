// The localization precision, measured from places that are seen again within a few frames.
#pragma once

#include "data/movie.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// Stated precisions are believed within these ratios to their median.
constexpr float best_ratio = 0.25F;
constexpr float worst_ratio = 20;

/// Sets the rows' variances, `precision` and `has_blinks` from the positions and `stated_variance`
/// alone, so it can be called again once rows are gone. An empty movie stays as it is.
/// Where nothing repeats, a stated precision stands; without one, the spacing of the points does.
void calibrate_precision(Movie& movie, const Job& job);

/// Frees the memory of `stated_variance`. A later calibration takes it from the rows' variances,
/// which have kept its ratios.
void release_stated(Movie& movie);

}  // namespace undrift
