// Running sums over localizations, which say what a kernel's gradient is worth.
//
// With A the summed curvature and B the summed squared gradient, the information is A^2 / B.
#pragma once

#include <array>

#include "likelihood/kernel.hpp"

namespace undrift::tracking {

/// What the map says of one localization, or summed over those of a blink.
struct Score {
  std::array<float, 3> gradient{};
  /// xx, yy, zz, xy.
  std::array<float, 4> curvature{};
  std::array<float, 2> stiffness{};
  /// How surely it lies on the structure, from 0 to 1.
  float belief = 0;

  Score() = default;
  Score(const View& view, const Kernel& kernel);

  [[nodiscard]] float lateral_curvature() const { return curvature[0] + curvature[1]; }
};

struct Tally {
  double count = 0;
  std::array<double, 4> curvature{};
  std::array<double, 3> noise{};
  std::array<double, 2> stiffness{};
  /// The curvatures' squares, and their products within a blink: x and y together, z.
  std::array<double, 2> squares{}, products{};
  double belief = 0;
  double belief_squares = 0;

  /// `earlier` holds the sums of the same blink so far, with which `score` shares its errors.
  void add(const Score& score, const Score& earlier = {});
  void operator+=(const Tally& other) { merge(1, other); }

  /// Fades the past once there is more of it than is needed, and as the map outgrows it.
  /// `outgrown` is the map's size at the last call over its size now.
  void forget(double outgrown);

  /// The sums if each localization were a whole blink of this length.
  [[nodiscard]] Tally repeated(double length) const;

  /// The variance of A.
  [[nodiscard]] double doubt(int part) const;
  /// A over its standard error, for x and y together (part 0) or for z.
  [[nodiscard]] double clarity(int part = 0) const;
  /// The same in the lateral direction about which the structure tells the least.
  [[nodiscard]] double least_lateral_clarity() const;
  /// A along one axis, less what could be luck.
  [[nodiscard]] double sure_curvature(int axis) const;
  /// The factor by which a slanted structure widens the variance of x and y.
  [[nodiscard]] double slant() const;
  /// The lateral information of one localization, less what could be luck.
  [[nodiscard]] double merit() const;

 private:
  /// this = kept * this + other.
  void merge(double kept, const Tally& other);
};

/// Log-likelihood ratios for "the tracker is on the structure" against "it is beside it".
struct Support {
  double by_belief = 0;
  double by_curvature = 0;
  /// By how many standard deviations the belief falls short, if the localizations are independent.
  double shortfall = 0;
};

/// Compares the localizations of one frame with the `usual` ones. Each blink counts as `repeats`
/// localizations.
Support weigh(const Tally& frame, const Tally& usual, double repeats);

}  // namespace undrift::tracking
