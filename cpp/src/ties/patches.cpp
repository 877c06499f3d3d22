#include "ties/patches.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/sample.hpp"
#include "kernels/wide.hpp"
#include "runtime/scramble.hpp"

namespace undrift::ties {
namespace {

// In kernel radii: the least side of a tile, and of a patch.
constexpr float least_tile = 12;
constexpr float least_patch = 4;
// A sample is cut into about the square of this many patches.
constexpr double patches_across = 24;
constexpr int most_across = 96;

constexpr std::size_t piece_blinks = 4096;

struct Sums {
  double count = 0;
  Point at{};
  std::array<double, 3> score{};
  std::array<double, 4> curvature{};
};

}  // namespace

Overlay::Overlay(const Dataset& earlier, const Dataset& later, const Warp& warp, double share,
                 float radius, const Job& job)
    : job_(job), warp_(warp), field_(earlier.field), tiles_(field_, share, least_tile * radius) {
  const auto take_image = [&] {
    image = take_sample(earlier.blinks, tiles_, std::numeric_limits<double>::infinity(), job);
  };
  job.run_all(take_image, [&] {
    for (Blink blink : later.blinks) {
      displace(blink, warp, -1);
      if (tiles_.holds(blink.position[0], blink.position[1])) points.push_back(blink);
    }
  });
  adjust(warp, radius);
}

void Overlay::adjust(const Warp& warp, float radius) {
  const double across = std::min<double>(patches_across / std::sqrt(tiles_.share()),
                                         field_.side() / (least_patch * radius));
  across_ = std::clamp(static_cast<int>(across), 1, most_across);

  const auto for_blinks = [&](Cloud& blinks, const auto& change) {
    job_.for_ranges(blinks.size(), piece_blinks, [&](std::size_t begin, std::size_t end) {
      with_wide_vectors([&] { std::for_each(blinks.data() + begin, blinks.data() + end, change); });
    });
  };
  for_blinks(points, [&](Blink& blink) {
    const Point own = warp_.undo(blink.position[0], blink.position[1]);
    blink.position = {static_cast<float>(own[0]), static_cast<float>(own[1]), blink.position[2]};
    displace(blink, warp, -1);
  });
  warp_ = warp;
  for (Cloud* blinks : {&image, &points}) {
    for_blinks(*blinks, [&](Blink& blink) {
      const auto [x, y, z] = blink.position;
      blink.at_edge = !tiles_.holds(x, y) || !tiles_.surrounds(x, y, radius) ||
                      x < field_.low[0] + radius || x > field_.high[0] - radius ||
                      y < field_.low[1] + radius || y > field_.high[1] - radius;
    });
  }
}

std::vector<View> Overlay::views(int dims, const Kernel& kernel, double height) const {
  return ReferenceImage(image, dims, kernel, 1).views(points, {0, 0, height}, job_);
}

std::size_t Overlay::patch_of(const Blink& blink) const {
  const auto along = [&](int axis) {
    const float share = (blink.position[axis] - field_.low[axis]) / field_.width(axis);
    return std::clamp(cell_of(share * static_cast<float>(across_)), 0, across_ - 1);
  };
  return static_cast<std::size_t>(along(1)) * across_ + along(0);
}

Patches Overlay::sum(std::span<const View> views, const Kernel& kernel) const {
  Patches all;
  std::vector<Sums> patches(this->patches());
  with_wide_vectors([&] {
    for (std::size_t i = 0; i < views.size(); ++i) {
      if (views[i].density * views[i].trust <= 0) continue;
      const Pull pull(views[i], kernel);
      Sums& sums = patches[patch_of(points[i])];
      ++sums.count;
      for (int axis = 0; axis < 2; ++axis) sums.at[axis] += points[i].position[axis];
      for (int axis = 0; axis < 3; ++axis) sums.score[axis] -= pull.gradient[axis];
      for (int entry = 0; entry < 4; ++entry) sums.curvature[entry] += pull.curvature[entry];
      all.matched += pull.belief;
    }
  });
  Point stretch{};
  for (const auto& [count, sum, score, curvature] : patches) {
    if (count == 0) continue;
    const Matrix2 bend{{{curvature[0], curvature[3]}, {curvature[3], curvature[1]}}};
    // Back in the later's coordinates, and with the score for the whole displacement.
    const Point at = warp_.undo(sum[0] / count, sum[1] / count);
    const Point moved = warp_(at[0], at[1]);
    const Point held = times(bend, moved[0], moved[1]);
    all.places.push_back({at, {score[0] + held[0], score[1] + held[1]}, bend});
    all.lateral.add(curvature[0] + curvature[1], square(score[0]) + square(score[1]));
    all.axial.add(curvature[2], square(score[2]));
    all.axial_score += score[2];
    stretch = {stretch[0] + curvature[0] - curvature[1], stretch[1] + 2 * curvature[3]};
  }
  const double sharpest = std::atan2(stretch[1], stretch[0]) / 2;
  const Point poorest{-std::sin(sharpest), std::cos(sharpest)};
  Information along;
  for (const Place& place : all.places) {
    const Point bent = times(place.curvature, poorest[0], poorest[1]);
    along.add(bent[0] * poorest[0] + bent[1] * poorest[1]);
  }
  all.significance = along.significance();
  return all;
}

float Overlay::background(std::span<const View> views, const Kernel& kernel) const {
  std::vector<float> densities;
  for (const View& view : views) {
    if (view.density > 0) densities.push_back(view.density);
  }
  if (densities.empty()) return 1;
  const float typical = median(std::move(densities));
  const std::array backgrounds{typical, typical / 4, 4 * typical};
  std::array<double, backgrounds.size()> informations{};
  job_.for_each(backgrounds.size(), [&](std::size_t k) {
    Kernel own = kernel;
    own.background = backgrounds[k];
    informations[k] = std::max(sum(views, own).lateral.value(-2), 0.0);
  });
  return backgrounds[std::ranges::max_element(informations) - informations.begin()];
}

}  // namespace undrift::ties
