// What would hold the tracker back besides noisy pixels: beads, which may be loose, and the edge of
// the field. Positions are raw.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tracker/point.hpp"

namespace undrift::tracking {

/// Finds the places that are lit in most of the recent frames.
class BeadWatch {
 public:
  BeadWatch();

  /// Forgets all that was seen.
  void restart(double precision);
  void next_frame();
  /// Counts a localization, and returns whether it lies on a bead.
  bool sees_bead(const Point& point);

 private:
  [[nodiscard]] float sum(int x, int y, int side) const;

  /// A grid that wraps around. Newer counts weigh more, so that no frame has to fade the whole.
  std::vector<float> counts_;
  float weight_ = 1;
  /// The summed weights of all frames.
  float frames_ = 0;
  float per_cell_ = 1;
};

/// The bounds of the field, from the extremes of runs of localizations.
class Bounds {
 public:
  void add(const Point& point);

  [[nodiscard]] float area() const;
  /// Whether some neighbours within `radius` would be out of view.
  [[nodiscard]] bool at_edge(const Point& point, float radius) const;
  /// Wider kernels would see the lighting of the field, which does not drift.
  [[nodiscard]] float widest_radius() const;

 private:
  /// The greatest x, -x, y and -y.
  using Extremes = std::array<float, 4>;

  /// The median of three runs is deaf to a stray point.
  std::array<Extremes, 3> runs_{};
  Extremes bounds_{};
  std::int64_t count_ = 0;
};

}  // namespace undrift::tracking
