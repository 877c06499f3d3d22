// BaSDI with no image to start from. Each bin is matched to the image of the bins after it, in a
// window that follows them, so drift of any length leaves no ghost copies. Time runs backwards
// because stages settle: the image then grows while they are calm, and is whole when they are not.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "basdi/grid.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct Followed {
  /// For each bin, in pixels. Empty if the bins did not match.
  std::vector<std::array<double, 2>> shifts;
  /// How much better each bin fitted where the others predicted than elsewhere, in standard
  /// errors. Nothing is fitted before it is scored, so without structure this is about N(0, 1).
  double predictive_z = 0;
  /// In log-likelihood: how much better a bin fitted there, on average.
  double gain = 0;
  /// Whether that was at a peak. Along a ridge, even a large gain says little.
  bool peaked = false;
  /// Whether nearly every bin found its place alone.
  bool ample = false;
};

/// With this gain, a bin finds its place alone.
constexpr double ample_gain = 14;

/// Below this predictive_z, a match is taken for chance.
constexpr double least_predictive_z = 4;

/// `times` is in frames for each bin, and `radius` is that of the window, in pixels. Unless it is
/// to be `thorough`, an ample match spares most bins their second look.
Followed follow(GridPoints grid, std::span<const double> times, int radius, const Job& job,
                bool thorough = false);

/// For bins that are nearly in place: the even ones are matched to the image of the odd ones, and
/// those to theirs, so that none waits for another. The match is only ample if none has moved far.
Followed follow_at_once(GridPoints grid, int radius, const Job& job);

}  // namespace undrift
