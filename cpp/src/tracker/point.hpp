// What the parts of the tracker hand to each other.
#pragma once

#include <array>
#include <cstddef>

namespace undrift::tracking {

/// nm; z is 0 in 2D.
using Vector = std::array<double, 3>;

/// A localization or a blink, in nm from the tracker's origin.
struct Point {
  std::array<float, 3> position{};
  /// Lateral, axial.
  std::array<float, 2> variance{1, 1};

  [[nodiscard]] Point less(const Vector& shift) const {
    Point moved = *this;
    for (int axis = 0; axis < 3; ++axis) moved.position[axis] -= static_cast<float>(shift[axis]);
    return moved;
  }
};

/// The drift and its variance.
struct Estimate {
  Vector value{};
  Vector variance{};
};

/// The index of a cell in a square grid that wraps around.
constexpr std::size_t wrapped_cell(int x, int y, unsigned side) {
  return static_cast<unsigned>(y) % side * side + static_cast<unsigned>(x) % side;
}

}  // namespace undrift::tracking
