#include "undrift/deformation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "data/shapes.hpp"
#include "undrift/error.hpp"

namespace undrift {

void Deformation::validate() const {
  if (model == Model::rigid) return;
  constexpr int most_grid = 64;
  if (grid != 0 && (grid < 4 || grid > most_grid)) {
    throw Error("a deformation's grid is " + std::to_string(grid) +
                "; it must be 0, or from 4 to " + std::to_string(most_grid));
  }
  if (frames.empty() || coefficients.size() != frames.size() * shapes() * 3) {
    throw Error("a deformation needs one frame or more, with 3 coefficients for each of its " +
                std::to_string(shapes()) + " shapes");
  }
  const auto finite = [](double value) { return std::isfinite(value); };
  if (!std::ranges::all_of(frames, finite) || !std::ranges::all_of(coefficients, finite) ||
      !std::isfinite(centre[0] + centre[1] + scale) || !(scale > 0)) {
    throw Error("a deformation must be finite, with a positive scale");
  }
  if (std::ranges::adjacent_find(frames, std::greater_equal{}) != frames.end()) {
    throw Error("a deformation's frames must ascend");
  }
}

std::array<double, 3> Deformation::at(double frame, double x, double y) const {
  std::array<double, 3> sum{};
  if (model == Model::rigid || !std::isfinite(x + y)) return sum;
  const auto next =
      static_cast<std::size_t>(std::ranges::upper_bound(frames, frame) - frames.begin());
  const std::size_t before = next > 0 ? next - 1 : 0;
  const std::size_t after = std::min(next, frames.size() - 1);
  const double share =
      after > before ? (frame - frames[before]) / (frames[after] - frames[before]) : 0;
  const double* from = &coefficients[before * shapes() * 3];
  const double* to = &coefficients[after * shapes() * 3];
  for_shapes(*this, x, y, [&](std::size_t shape, double value) {
    for (std::size_t i = 0; i < 3; ++i) {
      sum[i] += value * (from[3 * shape + i] + share * (to[3 * shape + i] - from[3 * shape + i]));
    }
  });
  return sum;
}

}  // namespace undrift
