// The trace so far, which each round of correlations starts from and improves.
#pragma once

#include <array>
#include <vector>

#include "correlation/jumps.hpp"
#include "correlation/model_free.hpp"
#include "correlation/pairs.hpp"

namespace undrift::correlation {

/// One pass over all pairs, and its model-free estimate.
struct Round {
  Pass pass;
  Measured measured;
  /// One for each axis of the view, over the segments that all of them placed. Empty on failure.
  std::vector<Series> series;
  /// The share of outliers among all pairs, and among those of the segments that were placed.
  double outliers = 1;
  double strays = 1;
  /// Whether every segment was placed, and is linked to all that it should match.
  bool whole = false;
  /// In bins: the standard deviation of a pair's own error, and the largest change to the guide.
  double scatter = 0;
  double moved = 0;
  /// nm²: the typical noise in a segment's position.
  double noise = 0;
};

class Alignment {
 public:
  Alignment(const Movie& movie, const Job& job)
      : movie_(movie), job_(job), guide_(movie.dims, movie.frames()) {}

  [[nodiscard]] Round measure(const Segments& segments, const Pass& pass) const;

  /// Makes the round's estimate the guide. Returns whether the jumps have changed so much that
  /// the segments should be cut again.
  bool adopt(const Round& round);

  /// The first frame after each jump, ascending.
  [[nodiscard]] const std::vector<int>& jumps() const { return guide_.jumps; }
  [[nodiscard]] std::vector<Step> steps() const;
  [[nodiscard]] const Field& field() const { return field_; }

 private:
  const Movie& movie_;
  const Job& job_;
  Trace guide_;
  Field field_{movie_};
  std::vector<Step> lateral_steps_, axial_steps_;
  /// For each view, the number of segments from which on a round may overrule earlier jumps.
  std::array<std::size_t, 2> segments_seen_{};
};

}  // namespace undrift::correlation
