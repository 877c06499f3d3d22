// A Deformation at many places. Deformation::at() is the same in double precision.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "data/shapes.hpp"
#include "undrift/deformation.hpp"

namespace undrift {

class Displacement {
 public:
  /// `deformation` must not be rigid, and must outlive it.
  explicit Displacement(const Deformation& deformation) : deformation_(deformation) {
    const std::size_t shapes = deformation.shapes();
    const std::size_t knots = deformation.frames.size();
    for (std::size_t i = 0; i < knots * shapes; ++i) {
      const std::size_t next = i + shapes < knots * shapes ? i + shapes : i;
      Line& line = lines_.emplace_back();
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const double own = deformation.coefficients[3 * i + axis];
        line[axis] = static_cast<float>(own);
        line[4 + axis] = static_cast<float>(deformation.coefficients[3 * next + axis] - own);
      }
    }
  }

  /// `knot` is where the search in time starts, and is left where it ended.
  [[nodiscard]] std::array<float, 3> at(double frame, float x, float y, std::size_t& knot) const {
    const std::vector<double>& frames = deformation_.frames;
    while (knot + 1 < frames.size() && frames[knot + 1] <= frame) ++knot;
    while (knot > 0 && frames[knot] > frame) --knot;
    const double length = knot + 1 < frames.size() ? frames[knot + 1] - frames[knot] : 1;
    const auto share = static_cast<float>(std::max(frame - frames[knot], 0.0) / length);
    const Line* lines = &lines_[knot * deformation_.shapes()];
    Line sum{};
    for_shapes(deformation_, x, y, [&](std::size_t shape, float value) {
      const Line& line = lines[shape];
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += value * line[i];
    });
    return {sum[0] + share * sum[4], sum[1] + share * sum[5], sum[2] + share * sum[6]};
  }

 private:
  // One shape's coefficients at a knot, and their rise to the next, as one vector.
  using Line = std::array<float, 8>;

  const Deformation& deformation_;
  std::vector<Line> lines_;
};

}  // namespace undrift
