// The shapes of a Deformation at one place.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "undrift/deformation.hpp"

namespace undrift {

/// Calls visit(shape, value) for each shape that is not 0 at a raw position.
template <class Real, class Visit>
void for_shapes(const Deformation& deformation, Real x, Real y, const Visit& visit) {
  const auto per_scale = static_cast<Real>(1 / deformation.scale);
  const std::array<Real, 2> place{(x - static_cast<Real>(deformation.centre[0])) * per_scale,
                                  (y - static_cast<Real>(deformation.centre[1])) * per_scale};
  visit(0, Real{1});
  visit(1, place[0]);
  visit(2, place[1]);
  if (deformation.grid == 0) return;
  const int parts = deformation.grid - 3;
  constexpr Real sixth = Real{1} / 6;
  std::array<int, 2> first{};
  std::array<std::array<Real, 4>, 2> spline{};
  for (int axis = 0; axis < 2; ++axis) {
    const Real at =
        std::min<Real>(2, std::max<Real>(0, place[axis] + 1)) * static_cast<Real>(parts) / 2;
    first[axis] = std::min(static_cast<int>(at), parts - 1);
    const Real s = at - static_cast<Real>(first[axis]);
    const Real r = 1 - s;
    spline[axis] = {r * r * r * sixth, 4 * sixth - s * s * (1 - s / 2),
                    4 * sixth - r * r * (1 - r / 2), s * s * s * sixth};
  }
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 4; ++column) {
      visit(3 + (first[1] + row) * deformation.grid + first[0] + column,
            spline[1][row] * spline[0][column]);
    }
  }
}

}  // namespace undrift
