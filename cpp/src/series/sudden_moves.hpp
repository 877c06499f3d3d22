// Jumps among a few coarse positions, too few and too uneven in time to learn the stage from.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace undrift {

/// The mean drift over each of some runs of frames.
struct CoarseSeries {
  /// Ascending.
  std::vector<double> time;
  /// For each axis, nm and nm².
  std::vector<std::vector<double>> value, variance;
  /// For each run, whether a jump is known to lie just before it. May be empty.
  std::vector<bool> follows_jump;
  /// Whether the runs are so short that the drift may well rest for one or two of them.
  bool may_pause = false;
};

/// Two runs with more between them than the drift on either side accounts for.
struct SuddenMove {
  int before = 0;
  int after = 0;
  /// nm per frame along each axis, around them.
  std::array<double, 3> speed{};
  /// What is not accounted for, as a χ².
  double surprise = 0;
};

/// A move skips at most `skipped` runs, which may hold the jump and so lie in between. The `most`
/// surprising moves come back, ascending and with no overlap; known jumps have the first claim.
std::vector<SuddenMove> find_sudden_moves(const CoarseSeries& series, int skipped,
                                          std::size_t most);

/// In standard errors of the difference between two runs: the least that makes a sudden move.
constexpr double sudden_standard_errors = 4;

}  // namespace undrift
