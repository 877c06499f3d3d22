// What the blinks' scores are worth, however far the kernel is from the true image.
//
// With A the summed curvature and B the summed squared gradient, the information is A^2 / B
// (Godambe's). The default, the verdict and the tracker all rate their scores here.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "runtime/numbers.hpp"

namespace undrift {

/// Along one direction, or summed over x and y.
struct Information {
  /// A, and its variance.
  double curvature = 0;
  double curvature_variance = 0;
  /// B.
  double noise = 0;

  void add(double own_curvature, double squared_gradient = 0) {
    *this += {own_curvature, square(own_curvature), squared_gradient};
  }

  void operator+=(const Information& other) {
    curvature += other.curvature;
    curvature_variance += other.curvature_variance;
    noise += other.noise;
  }

  /// The sums of a sample that is this many times as large.
  void operator*=(double factor) {
    *this = {factor * curvature, factor * curvature_variance, factor * noise};
  }

  [[nodiscard]] double curvature_error() const { return std::sqrt(curvature_variance) + tiny; }

  /// A over its standard error: how surely there is a structure.
  [[nodiscard]] double significance() const { return curvature / curvature_error(); }

  /// A^2 / B, with A moved by this many standard errors.
  [[nodiscard]] double value(double errors = 0) const {
    return square(std::max(curvature + errors * curvature_error(), 0.0)) / (noise + tiny);
  }

  /// A / B: the factor that makes the log-likelihood as sharp as it deserves.
  [[nodiscard]] double temperature() const { return curvature / (noise + tiny); }

  /// A trace is fitted to the blinks that rate it, so an A within three standard errors is chance.
  [[nodiscard]] double believed_curvature() const {
    return std::sqrt(std::max(square(std::max(curvature, 0.0)) - 9 * curvature_variance, 0.0));
  }

  static constexpr double tiny = 1e-100;
};

/// The standard error of the sum of independent, like parts, such as those of the field.
inline double error_of_sum(std::span<const double> parts) {
  const double mean = std::reduce(parts.begin(), parts.end()) / static_cast<double>(parts.size());
  double squares = 0;
  for (const double part : parts) squares += square(part - mean);
  return std::sqrt(squares);
}

}  // namespace undrift
