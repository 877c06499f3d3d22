// EM off the grid: the image is a sum of kernels, and forward-backward is a Kalman smoother.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "data/blinks.hpp"
#include "data/field.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "likelihood/choice.hpp"
#include "likelihood/scores.hpp"
#include "runtime/job.hpp"
#include "series/measurements.hpp"
#include "series/motion.hpp"

namespace undrift {

struct Refined {
  Trace trace;
  Choice choice;
  /// Per turned axis: the curvature over its standard error.
  std::array<double, 3> significance{};
  /// The share of blinks at the edge of the field.
  double edge_share = 0;
  /// The RMS move of the last pass, in standard errors.
  double last_move = 0;
  int passes = 0;
  Response response{};
  Motion motion;

  /// Whether nearly all neighbours are a molecule's own repeats, which slow drift moves together.
  [[nodiscard]] bool rests_on_repeats() const { return response[0] < 0.13; }
};

/// The frames at which one set of channels has ended for good and another begins.
std::vector<int> find_seams(const Movie& movie);

/// Improves `start`, which must be right to about the size of the structure, until it settles.
/// The frames in `ignored` are bridged as if they were dark.
/// `links` and `cloud` are left holding the blinks of the last pass.
Refined refine(const Movie& movie, const Field& field, Trace start, Lags lags,
               std::span<const Interval> ignored, Links& links, Cloud& cloud, Job& job);

}  // namespace undrift
