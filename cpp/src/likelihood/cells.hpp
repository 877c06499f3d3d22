// The blinks' scores by place and time, in two halves that share no molecule.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// Square cells over the raw field, and periods of equal count within each epoch.
class CellGrid {
 public:
  /// `periods` is the number in each epoch.
  CellGrid(const LinkedMovie& linked, int side, int periods);

  [[nodiscard]] int side() const { return side_; }
  [[nodiscard]] int cells() const { return side_ * side_; }
  [[nodiscard]] int periods() const { return periods_ * epochs_; }
  [[nodiscard]] int periods_per_epoch() const { return periods_; }
  [[nodiscard]] int period_of(int frame) const { return period_[frame]; }
  [[nodiscard]] int cell_of(float x, float y) const {
    const auto along = [&](float at, int axis) {
      const float cells = std::max(0.0F, (at - low_[axis]) * per_size_[axis]);
      return static_cast<int>(std::min(cells, static_cast<float>(side_ - 1)));
    };
    return along(y, 1) * side_ + along(x, 0);
  }
  /// From the movie's origin.
  [[nodiscard]] Region region_of(int cell) const;

 private:
  int side_, periods_, epochs_;
  std::array<float, 2> low_{}, size_{}, per_size_{};
  std::vector<int> period_;
};

/// What one half of a cell's molecules say in one period. Their mean offset from where they are at
/// other times is score / information.
struct CellScore {
  std::array<double, 3> score{}, information{};

  void operator+=(const CellScore& other) {
    for (int axis = 0; axis < 3; ++axis) {
      score[axis] += other.score[axis];
      information[axis] += other.information[axis];
    }
  }
};

struct CellScores {
  /// By period and then by cell, for two halves that share no molecule.
  std::vector<std::array<CellScore, 2>> halves;
  /// For each cell, its information-weighted raw x and y.
  std::vector<std::array<double, 2>> centres;
  /// A structure that bleaches from one end seems to move, and both halves may lie on it. This is
  /// by how much one may, in nm², and the effective number of structures.
  double seeming_motion = 0;
  double structures = 1;

  /// In nm², in the mean over the blinks: what that can add to this many patterns of lateral
  /// motion.
  [[nodiscard]] double seeming_motion_of(double patterns) const {
    return seeming_motion * std::min(patterns / structures, 1.0);
  }
};

/// `cloud` is corrected by `trace`, and perhaps for a deformation too, and has its edges marked. An
/// axis without structure has no information.
CellScores score_cells(const CellGrid& grid, const Cloud& cloud, const Trace& trace, int dims,
                       const Kernel& kernel, const Job& job);

/// The scores of a grid with half as many cells along each side, without their centres.
CellScores merge_cells(const CellGrid& grid, const CellScores& scores);

}  // namespace undrift
