// The shapes of a Deformation at one place.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "undrift/deformation.hpp"

namespace undrift {

/// Calls visit(shape, value) for each shape that is not 0 at a raw position.
template <class Visit>
void for_shapes(const Deformation& deformation, double x, double y, const Visit& visit) {
  const std::array<double, 2> place{(x - deformation.centre[0]) / deformation.scale,
                                    (y - deformation.centre[1]) / deformation.scale};
  visit(0, 1.0);
  visit(1, place[0]);
  visit(2, place[1]);
  if (deformation.grid == 0) return;
  const int parts = deformation.grid - 3;
  std::array<std::size_t, 2> first{};
  std::array<std::array<double, 4>, 2> spline{};
  for (int axis = 0; axis < 2; ++axis) {
    const double at = (place[axis] > -1 ? std::min(place[axis], 1.0) + 1 : 0) * parts / 2;
    first[axis] = std::min(static_cast<int>(at), parts - 1);
    const double s = at - static_cast<double>(first[axis]);
    const double r = 1 - s;
    spline[axis] = {r * r * r / 6, 2.0 / 3 - s * s * (1 - s / 2), 2.0 / 3 - r * r * (1 - r / 2),
                    s * s * s / 6};
  }
  for (std::size_t row = 0; row < 4; ++row) {
    for (std::size_t column = 0; column < 4; ++column) {
      visit(3 + (first[1] + row) * deformation.grid + first[0] + column,
            spline[1][row] * spline[0][column]);
    }
  }
}

}  // namespace undrift
