// Where each dataset lies, by all ties together.
#pragma once

#include <span>
#include <vector>

#include "ties/dataset.hpp"
#include "ties/graph.hpp"
#include "ties/warp.hpp"

namespace undrift::ties {

/// What lies at p in a dataset lies at matrix p - shift in the first.
struct Pose {
  Matrix2 matrix = LinearMap().matrix;
  Shift shift{};
  /// For each axis. Where no tie leads to an earlier dataset, the trace carries on from the end of
  /// the one before.
  std::array<Path, 3> paths;

  /// The drift of a frame of its dataset, with the shift.
  [[nodiscard]] Shift drift(const Trace& trace, int frame) const;
};

struct Layout {
  std::vector<Pose> poses;
  /// As users get them, but between the indices of the datasets.
  std::vector<Tie> ties;
  /// Of the datasets that were imaged together.
  Groups together{0};

  /// Whether two were imaged together, and have a frame in common.
  [[nodiscard]] bool are_simultaneous(std::span<const Dataset> datasets, std::size_t a,
                                      std::size_t b) const;
};

/// The frame of each trace at which the stage is compared: the first that they share if they were
/// imaged `together`, and otherwise the earlier's last and the later's first.
std::array<int, 2> meeting_frames(const Dataset& earlier, const Dataset& later, bool together);

Layout lay_out(std::span<const Dataset> datasets, std::vector<PairTie> found);

}  // namespace undrift::ties
