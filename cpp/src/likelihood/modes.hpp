// Patterns of motion over the field that the blinks measure independently of each other.
#pragma once

#include <array>
#include <vector>

#include "likelihood/cells.hpp"
#include "undrift/deformation.hpp"

namespace undrift {

/// Its mean square over the blinks is 1, and its mean product with any other is 0.
struct Mode {
  /// The simplest that holds it. Translations are rigid.
  Model model = Model::rigid;
  /// Whether it moves z rather than x and y.
  bool axial = false;
  /// Of the deformation's shapes, and at each cell's centre.
  std::vector<std::array<double, 3>> coefficients, at_cells;
};

/// By ascending model, up to `richest`. Of the bends, only those that the blinks lie on are made,
/// each with the least coefficients that give it, so a field fades where there are none. The first
/// two beyond the translations are the rotation and the expansion. `layout` gives the shapes.
std::vector<Mode> make_modes(const Deformation& layout, const CellGrid& grid,
                             const CellScores& scores, int dims, Model richest);

}  // namespace undrift
