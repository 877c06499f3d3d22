// Two datasets laid over each other, and their match summed over patches of the field.
#pragma once

#include <span>
#include <vector>

#include "likelihood/information.hpp"
#include "runtime/job.hpp"
#include "ties/dataset.hpp"
#include "ties/warp.hpp"

namespace undrift::ties {

/// The blinks of one patch share their molecules, and so their errors. Patches are independent.
struct Patches {
  std::vector<Place> places;
  /// Over x and y, and in z.
  Information lateral, axial;
  double axial_score = 0;
  /// Of the curvature along the direction that has least.
  double significance = 0;
  /// The number of points that lie on the image.
  double matched = 0;
};

class Overlay {
 public:
  /// Takes the blinks on tiles that cover about `share` of the field, for kernels up to `radius`.
  Overlay(const Dataset& earlier, const Dataset& later, const Warp& warp, double share,
          float radius, const Job& job);

  /// Takes another warp off the points, which must be near the last, for kernels up to `radius`.
  void adjust(const Warp& warp, float radius);

  /// What the points see of the image, once they are lowered by `height`.
  [[nodiscard]] std::vector<View> views(int dims, const Kernel& kernel, double height) const;
  [[nodiscard]] Patches sum(std::span<const View> views, const Kernel& kernel) const;
  /// The background under which the views tell most.
  [[nodiscard]] float background(std::span<const View> views, const Kernel& kernel) const;
  /// The patch of a blink, below patches().
  [[nodiscard]] std::size_t patch_of(const Blink& blink) const;
  [[nodiscard]] std::size_t patches() const { return square<std::size_t>(across_); }

  /// The earlier's blinks, and the later's less the warp, each in the order of time. Those that
  /// lack some of their neighbours are marked as at the edge.
  Cloud image, points;

 private:
  const Job& job_;
  Warp warp_;
  Field field_;
  TileSample tiles_;
  int across_ = 1;
};

}  // namespace undrift::ties
