// Small rectangles of pixels: a bin's likelihood or posterior over its shifts.
//
// A shift takes a localization's pixel to its place in the image, so it is minus the drift.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "kernels/kernels.hpp"

namespace undrift {

using Pixel = std::array<int, 2>;

inline Pixel nearest(const std::array<double, 2>& shift) {
  return {static_cast<int>(std::lround(shift[0])), static_cast<int>(std::lround(shift[1]))};
}

/// Rows are padded to whole vectors.
struct Box {
  Pixel corner{};
  int width = 0;
  int height = 0;

  /// The shifts within `radius` of `centre`.
  static Box around(Pixel centre, Pixel radius) {
    return {{centre[0] - radius[0], centre[1] - radius[1]}, 2 * radius[0] + 1, 2 * radius[1] + 1};
  }

  [[nodiscard]] int stride() const { return (width + lanes - 1) & -lanes; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(stride()) * height; }
};

/// The padding is zero in a distribution, and means nothing in a likelihood.
struct Patch {
  Box box;
  std::vector<float> values;

  Patch() = default;
  explicit Patch(const Box& where) : box(where), values(where.size()) {}

  [[nodiscard]] float* row(int y) { return &values[static_cast<std::size_t>(y) * box.stride()]; }
  [[nodiscard]] const float* row(int y) const {
    return &values[static_cast<std::size_t>(y) * box.stride()];
  }
  [[nodiscard]] double sum() const;
  void scale(float factor);
  /// Sets the padding.
  void pad(float value);
};

/// A sampled Gaussian that sums to 1. Under 0.6 pixels it is three taps of that same variance.
std::vector<float> gaussian_taps(double variance);

/// `in` convolved with the taps of each axis, over the pixels of `box`.
Patch convolve(const Patch& in, std::span<const float> across, std::span<const float> down,
               const Box& box);

/// `in` under a Gaussian of `variance` pixels², whole. A `flat` patch is blurred along x alone.
Patch blur(const Patch& in, double variance, bool flat);

/// `in` over the pixels of `box`.
Patch reframe(const Patch& in, const Box& box);

/// `in` without the margins that stay under a millionth of its peak.
Patch trim(const Patch& in);

struct Moments {
  std::array<double, 2> mean{};
  std::array<double, 2> variance{};
};

/// Of a posterior, in pixels.
Moments moments(const Patch& posterior);

/// The middle of a posterior's highest peak, between pixels even where the peak is sharper.
std::array<double, 2> peak(const Patch& posterior);

}  // namespace undrift
