// Keeps choosing the kernel that gets the most information out of the localizations.
#pragma once

#include <array>

#include "likelihood/kernel.hpp"
#include "tracker/camera.hpp"
#include "tracker/map.hpp"
#include "tracker/point.hpp"
#include "tracker/score_sums.hpp"

namespace undrift::tracking {

class KernelChoice {
 public:
  /// Fits the kernels to the lateral precision, and to the map as it has grown.
  void update(double precision, float time, const Map& map, const Bounds& bounds);

  [[nodiscard]] Kernel kernel() const { return kernel(chosen_); }

  /// Tries every kernel on the first localization of a blink. `raw` is where the camera saw it.
  void probe(const Point& raw, const Point& corrected, float time, Map& map, const Bounds& bounds);

  /// Changes to a clearly better kernel, if there is one, and gives `sums` that kernel's sums.
  void choose(ScoreSums& sums, double map_size, double blink_length);

  /// Keeps the choice, but not the evidence for it.
  void forget() { sums_ = {}; }

 private:
  static constexpr int steps = 6;
  static constexpr int backgrounds = 6;
  /// For each step, every background plain and flattened.
  static constexpr int per_step = 2 * backgrounds;

  [[nodiscard]] Kernel kernel(int entry) const;

  std::array<ScoreSums, std::size_t{steps} * per_step> sums_{};
  /// The narrowest kernel, with the mean density as its background.
  Kernel base_;
  int chosen_ = per_step + 2;
  int usable_steps_ = 1;
  /// Since the last choice, and at it.
  int probes_ = 0;
  double map_size_ = 0;
};

}  // namespace undrift::tracking
