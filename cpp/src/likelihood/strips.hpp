// Blinks in the order of their layer, of strips across the field, and of x within each strip.
#pragma once

#include <span>
#include <vector>

#include "data/blinks.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct Strips {
  /// No strip is lower than `height`.
  Strips(std::span<const Blink> cloud, float height, const Job& job);

  /// Indices into the cloud.
  Buffer<Row> order;
  /// Strip k is from start[k] up to start[k + 1]. The first and last of each layer are empty.
  std::vector<Row> start;
  /// x may fall by up to this much along a strip.
  float disorder = 0;
};

}  // namespace undrift
