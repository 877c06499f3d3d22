#include "ties/match_source.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "data/linked.hpp"
#include "runtime/scramble.hpp"

namespace undrift::ties {
namespace {

// Of the peak within each file: what the peak between them must reach. It is 1 for the same sites,
// and for others the share that the structure has in it.
constexpr double least_recurrence = 0.7;
// A kernel of twice the width leaves a sixth of a point's curvature, and all of a broad
// structure's.
constexpr double least_sharpening = 2;
// In standard errors.
constexpr double sure = 3;

// The cameras coincide if they do for this share of all pairs of frames, of which this many are
// tried from each file.
constexpr double coinciding_share = 0.002;
constexpr int frames_tried = 64;
// A place is a cell with this many blinks, no wider than this many precisions. This share of the
// places must be in both images, and not there by chance.
constexpr std::ptrdiff_t place_blinks = 3;
constexpr double widest_place = 12;
constexpr double least_shared_places = 0.4;

// The curvature of the correlation of two sets of blinks at no shift, for one pair, by patch.
std::vector<double> sharpness(const Overlay& overlay, std::span<const Blink> image,
                              std::span<const Blink> points, const Kernel& kernel, const Job& job) {
  const std::vector<View> views =
      ReferenceImage({image.begin(), image.end()}, 2, kernel, 1).views(points, {}, job);
  const double pairs = static_cast<double>(image.size()) * static_cast<double>(points.size());
  std::vector<double> sums(overlay.patches());
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (points[i].at_edge) continue;
    sums[overlay.patch_of(points[i])] +=
        views[i].density * (views[i].peak[0] + views[i].peak[1]) / pairs;
  }
  return sums;
}

double total(const std::vector<double>& sums) { return std::reduce(sums.begin(), sums.end()); }

// Whether the sums exceed their limits in all. Empty if that is in doubt.
template <class Limit>
std::optional<bool> exceeds(std::vector<double> sums, const Limit& limit) {
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] -= limit(i);
  if (!(std::abs(total(sums)) > sure * error_of_sum(sums))) return std::nullopt;
  return total(sums) > 0;
}

bool cameras_coincide(const Dataset& earlier, const Dataset& later, const Warp& warp,
                      double radius) {
  const Point shift = warp(later.centre()[0], later.centre()[1]);
  const auto drift = [](const Dataset& own, std::size_t k, int axis) {
    return own.trace.value[axis][own.blinks[k * own.blinks.size() / frames_tried].frame()];
  };
  int near = 0;
  for (int i = 0; i < frames_tried; ++i) {
    for (int j = 0; j < frames_tried; ++j) {
      const auto apart = [&](int axis) {
        return shift[axis] + drift(later, j, axis) - drift(earlier, i, axis);
      };
      near += std::hypot(apart(0), apart(1)) < radius ? 1 : 0;
    }
  }
  return near > coinciding_share * square(frames_tried);
}

std::vector<std::int64_t> cells_of(const Cloud& blinks, float side) {
  std::vector<std::int64_t> cells;
  cells.reserve(blinks.size());
  for (const Blink& blink : blinks) {
    cells.push_back(cell_of(blink.position[1] / side) * (std::int64_t{1} << 32) +
                    cell_of(blink.position[0] / side));
  }
  std::ranges::sort(cells);
  return cells;
}

// The share of the places of `own` that `other` has too, beyond those that it has a little aside.
// Within a rim that both share, that leaves next to none.
double shared_places(const std::vector<std::int64_t>& own, const std::vector<std::int64_t>& other) {
  constexpr std::int64_t aside = (std::int64_t{1} << 32) + 2;
  double places = 0;
  double shared = 0;
  double by_chance = 0;
  for (auto cell = own.begin(); cell != own.end();) {
    const auto next = std::upper_bound(cell, own.end(), *cell);
    if (next - cell >= place_blinks) {
      ++places;
      shared += std::ranges::binary_search(other, *cell) ? 1 : 0;
      by_chance += std::ranges::binary_search(other, *cell + aside) ? 1 : 0;
    }
    cell = next;
  }
  return (shared - by_chance) / (places + 1);
}

}  // namespace

std::optional<bool> shows_same_sites(const Overlay& overlay, const Kernel& kernel, const Job& job) {
  if (overlay.image.size() < 2 || overlay.points.size() < 2) return std::nullopt;
  const auto early = [](const Cloud& all) { return std::span(all).first(all.size() / 2); };
  const auto late = [](const Cloud& all) { return std::span(all).subspan(all.size() / 2); };
  const auto between = [&](const Kernel& with) {
    return sharpness(overlay, late(overlay.image), early(overlay.points), with, job);
  };
  const auto within = [&](const Cloud& all) {
    return sharpness(overlay, early(all), late(all), kernel, job);
  };
  const std::vector<double> across = between(kernel);
  const std::array own{within(overlay.image), within(overlay.points)};
  if (!(total(own[0]) > 0 && total(own[1]) > 0)) return std::nullopt;
  // Scaled so that their mean is the geometric one, which allows for unequal precisions.
  const double balance = std::sqrt(total(own[1]) / total(own[0]));
  const std::optional<bool> recurs = exceeds(across, [&](std::size_t i) {
    return least_recurrence * (own[0][i] * balance + own[1][i] / balance) / 2;
  });
  if (recurs != true) return recurs;
  Kernel wider = kernel;
  wider.step = 2;
  const std::vector<double> broad = between(wider);
  return exceeds(across, [&](std::size_t i) { return least_sharpening * broad[i]; });
}

bool may_be_the_camera(const Dataset& earlier, const Dataset& later, const Warp& warp,
                       const Kernel& kernel, double share, const Patches& patches, const Job& job) {
  if (!cameras_coincide(earlier, later, warp, kernel.radius())) return false;
  const Overlay corrected(earlier, later, warp, share, kernel.radius(), job);
  Overlay raw = corrected;
  shift_along(raw.image, earlier.trace, 1);
  shift_along(raw.points, later.trace, 1);
  for (Blink& point : raw.points) displace(point, warp, 1);
  const Information unmoved = raw.sum(raw.views(2, kernel, 0), kernel).lateral;
  const double error = std::hypot(unmoved.curvature_error(), patches.lateral.curvature_error());
  if (patches.lateral.curvature - unmoved.curvature > sure * error) return false;
  const double precision = std::max(earlier.precision[0], later.precision[0]);
  const float side = std::min(kernel.radius(), static_cast<float>(widest_place * precision));
  const std::vector<std::int64_t> first = cells_of(corrected.image, side);
  const std::vector<std::int64_t> second = cells_of(corrected.points, side);
  return std::min(shared_places(first, second), shared_places(second, first)) < least_shared_places;
}

}  // namespace undrift::ties
