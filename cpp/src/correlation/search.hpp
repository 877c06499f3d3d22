// From no knowledge of the drift to the shifts between segments, coarse to fine.
#pragma once

#include <vector>

#include "correlation/jumps.hpp"
#include "correlation/pairs.hpp"
#include "undrift/correlation.hpp"

namespace undrift::correlation {

/// What the estimators work from.
struct Evidence {
  /// One for each axis, all with the same segments. Empty if the segments do not match.
  std::vector<PairShifts> axes;
  std::vector<Step> steps;
  double bin_size = 0;
  double axial_bin_size = 0;
};

/// The best bin takes several rounds to find. A start for another method can do without it.
enum class Bin { best, first };

/// Throws Error if the movie is too small to cut into segments.
Evidence gather_evidence(const Movie& movie, const Correlation& method, Bin bin, Job& job);

}  // namespace undrift::correlation
