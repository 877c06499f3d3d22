// EM off the grid: the image is a sum of kernels, and forward-backward is a Kalman smoother.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "likelihood/choice.hpp"
#include "likelihood/scores.hpp"
#include "runtime/job.hpp"
#include "series/motion.hpp"

namespace undrift {

/// In standard errors: the curvature that shows detail along an axis.
constexpr double least_significance = 6;

struct Refined {
  Trace trace;
  Choice choice;
  /// Per turned axis.
  std::array<Information, 3> information;
  FrameMatches matches;
  /// The share of blinks at the edge of the field.
  double edge_share = 0;
  /// The RMS move of the last pass, in standard errors.
  double last_move = 0;
  int passes = 0;
  Response response{};
  Motion motion;

  /// Along the lateral direction about which the structure tells the least.
  [[nodiscard]] double lateral_significance() const {
    return std::min(information[0].significance(), information[1].significance());
  }
  /// Whether nearly all neighbours are a molecule's own repeats, which slow drift moves together.
  [[nodiscard]] bool rests_on_repeats() const { return response[0] < 0.13; }
};

/// Improves `start`, which must be right to about the size of the structure, until it settles.
/// `linked` is left holding the blinks of the last pass.
Refined refine(LinkedMovie& linked, Trace start, Job& job);

/// The same after a part of an `earlier` trace was mended, with what was learned of the kernel and
/// the stage. The frames in `bridged` count as dark.
Refined refine_again(LinkedMovie& linked, Refined earlier, Trace mended,
                     std::span<const Interval> bridged, Job& job);

}  // namespace undrift
