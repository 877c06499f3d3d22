// The part of the camera's field that holds localizations, and samples of it.
#pragma once

#include <array>
#include <cmath>

#include "data/movie.hpp"
#include "runtime/scramble.hpp"

namespace undrift {

/// The bounds of all but the stray localizations, before correction.
struct Field {
  explicit Field(const Movie& movie);

  std::array<float, 3> low{}, high{};

  [[nodiscard]] float width(int axis) const { return high[axis] - low[axis]; }
  [[nodiscard]] float side() const { return std::sqrt(width(0) * width(1)); }
};

/// Square tiles scattered over the field, which together hold about `share` of it. Unlike a sample
/// of rows, they keep each point's neighbours.
class TileSample {
 public:
  TileSample(const Field& field, double share, float least_side, double tiles = 24);

  [[nodiscard]] bool holds(float x, float y) const {
    const std::uint32_t tile = static_cast<std::uint32_t>(cell_of(x * per_side_)) +
                               skip_ * static_cast<std::uint32_t>(cell_of(y * per_side_));
    // Whether the period divides it, without a division (Lemire et al. 2019).
    return tile * reciprocal_ <= reciprocal_ - 1;
  }

  /// Whether a point of the sample has all its neighbours within `radius` in it too.
  [[nodiscard]] bool surrounds(float x, float y, float radius) const {
    const auto inside = [&](float at) {
      return cell_of((at - radius) * per_side_) == cell_of((at + radius) * per_side_);
    };
    return period_ == 1 || (inside(x) ? 1 : 0) + (inside(y) ? 1 : 0) == 2;
  }

  [[nodiscard]] double share() const { return 1.0 / period_; }
  [[nodiscard]] bool whole() const { return period_ == 1; }

 private:
  float per_side_;
  std::uint32_t period_, skip_;
  std::uint64_t reciprocal_;
};

}  // namespace undrift
