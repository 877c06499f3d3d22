// The shift between every two segments of a movie.
#pragma once

#include <vector>

#include "correlation/matrix.hpp"
#include "correlation/peak.hpp"
#include "correlation/segments.hpp"
#include "correlation/view.hpp"
#include "data/field.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"

namespace undrift::correlation {

/// The measurements along one axis.
struct PairShifts {
  Segments segments;
  /// Antisymmetric, in nm. NaN where nothing was measured.
  Matrix shift;
  /// Symmetric: the inverse of a pair's variance, up to a factor. It is 0 for segments that have
  /// nothing to compare; a NaN shift with a positive weight is a peak that was not found.
  Matrix weight;
  /// nm²: the noise in each segment's position against all the others. Empty if unknown.
  Vector noise;
  /// nm: scatter below this makes no outliers.
  double resolution = 0;
};

struct Pass {
  View view;
  int reach = 0;
  /// The rows are thinned to stay within about this many rows, and this many products of bins.
  double rows = 0;
  double products = 0;
  bool transform = true;
  bool weighted = true;

  /// A wide window only steers. The noise is measured once the segments are nearly in place.
  [[nodiscard]] bool wide() const { return reach > 2 * mask_reach; }
};

struct Measured {
  /// One for each axis of the view.
  std::vector<PairShifts> axes;
  /// The least of the segments' peak heights, for their weight, over the median. A segment of which
  /// only a part is in place still finds a peak, but a low one.
  double faintest = 1;
  /// One row in this many was used.
  double stride = 1;
};

/// The images are made with `guide` subtracted, which undoes the blur within segments and leaves
/// only a short distance to search. The shifts that come back include the guide again.
Measured measure_pairs(const Movie& movie, const Field& field, const Trace& guide,
                       const Segments& segments, const Pass& pass, const Job& job);

}  // namespace undrift::correlation
