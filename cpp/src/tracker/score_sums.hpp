// Running sums over localizations, which say what a kernel's gradient is worth.
#pragma once

#include <array>

#include "likelihood/information.hpp"
#include "likelihood/kernel.hpp"

namespace undrift::tracking {

/// What the map says of one localization, or summed over those of a blink.
struct Score : Pull {
  /// How surely it lies on the structure, from 0 to 1.
  float belief = 0;

  Score() : Score({}, {}) {}
  Score(const View& view, const Kernel& kernel)
      : Pull(view, kernel), belief(kernel.belief(view.density)) {}
};

struct ScoreSums {
  double count = 0;
  /// x and y each hold half of the variance of their summed curvature.
  std::array<Information, 3> along{};
  /// xy.
  double cross_curvature = 0;
  std::array<double, 2> stiffness{};
  double belief = 0;
  double belief_squares = 0;

  /// `earlier` holds the sums of the same blink so far, with which `score` shares its errors.
  void add(const Score& score, const Score& earlier = {});
  void operator+=(const ScoreSums& other);
  void operator*=(double factor);

  /// Fades the past once there is more of it than is needed, and as the map outgrows it.
  /// `outgrown` is the map's size at the last call over its size now.
  void forget(double outgrown);

  /// The sums if each localization were a whole blink of this length.
  [[nodiscard]] ScoreSums repeated(double length) const;

  /// x and y together.
  [[nodiscard]] Information lateral() const;
  [[nodiscard]] double significance() const { return lateral().significance(); }
  /// The same in the lateral direction about which the structure tells the least.
  [[nodiscard]] double least_lateral_significance() const;
  /// The factor by which a slanted structure widens the variance of x and y.
  [[nodiscard]] double slant() const;
};

}  // namespace undrift::tracking
