// How far the sample is from rigid, as the scores of its cells show it.
#pragma once

#include <array>
#include <vector>

#include "likelihood/cells.hpp"

namespace undrift {

/// In nm², per axis and in the mean over the blinks: the motion of the cells against each other on
/// which the two halves agree. It is 0 unless it is evident.
std::array<double, 3> shared_motion(const CellGrid& grid, const CellScores& scores);

struct SmoothMotion {
  std::array<double, 3> evident{};
  /// Some is not evident, but may be with more blinks.
  bool is_suspected = false;
};

/// The same for motion that grows with time and is a polynomial over the field. With so few degrees
/// of freedom, a much fainter one is evident.
SmoothMotion smooth_motion(const CellGrid& grid, const CellScores& scores);

struct CellMotion {
  /// Against the trace, in nm² over x and y.
  double squared = 0;
  /// Its chi-squared, over that of the usual cell.
  double evidence = 0;
  /// It is no more than a structure may seem to move.
  bool seeming = true;
};

std::vector<CellMotion> motion_by_cell(const CellGrid& grid, const CellScores& scores);

/// In standard errors: the agreement between the halves that shows a deformation.
constexpr double evident_deformation = 5;

}  // namespace undrift
