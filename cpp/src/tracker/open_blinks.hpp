// The molecules that are lit now. Each enters the map as one blink, once it has gone dark.
#pragma once

#include <cstdint>
#include <vector>

#include "data/blinks.hpp"
#include "tracker/map.hpp"
#include "tracker/point.hpp"
#include "tracker/score_sums.hpp"

namespace undrift::tracking {

class OpenBlinks {
 public:
  struct Blink {
    /// The weighted mean so far, less the drift.
    Point mean;
    /// The summed gradients and curvatures of its localizations.
    Score sums;
    int first = 0;
    int last = 0;
    /// The map's time at `last`.
    float time = 0;
    /// Whether the drift was known all the while.
    bool placed = true;
  };

  explicit OpenBlinks(int dims) : gate_(LinkRule::gate(dims)) {}

  /// Ends the blinks that can go on no longer, and adds those that were placed to `map`.
  void start_frame(int frame, double precision, Map& map);

  /// The blink that `point` continues or starts, valid until the next call.
  Blink& link(const Point& point, int frame);

  /// Keeps all present blinks out of the map.
  void distrust();

 private:
  [[nodiscard]] std::size_t slot(int x, int y) const;

  float gate_;
  std::vector<Blink> blinks_;
  /// The blinks of the earlier frames, in a list for each slot that ends with -1. Cells share
  /// slots.
  std::vector<std::int32_t> table_, next_;
  float per_cell_ = 1;
};

}  // namespace undrift::tracking
