#include "ties/overlay.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "likelihood/information.hpp"
#include "ties/match_source.hpp"
#include "ties/patches.hpp"

namespace undrift::ties {
namespace {

// Blinks of both datasets in the first sample.
constexpr double first_sample = 12'000;
// In standard errors of the curvature, over patches: what a tie needs along its poorest direction,
// which takes a dozen patches or more, and what makes a larger sample needless.
constexpr double least_significance = 3.5;
constexpr double enough_significance = 7;
// A tie whose variance is this share of the traces' own adds 5% to the error.
constexpr double negligible_variance = 0.1;
// In kernel widths: a Newton step that needs no other after it, and the largest standard error that
// leaves no doubt about the peak.
constexpr double settled_move = 0.15;
constexpr double most_error = 0.25;
constexpr int most_iterations = 5;
constexpr int most_steps = 12;

struct Summit {
  Kernel kernel;
  WarpFit fit;
  Patches patches;

  [[nodiscard]] double variance() const { return (fit.variance[0] + fit.variance[1]) / 2; }
  // As it could be, since the best of several kernels is lucky.
  [[nodiscard]] double cautious_variance() const {
    return variance() / square(1 - 2 / patches.significance);
  }
};

class Climb {
 public:
  Climb(const Dataset& earlier, const Dataset& later, MapRange range, const Job& job)
      : earlier_(earlier), later_(later), range_(range), job_(job) {}

  // Narrows the kernel while the peak is sure, and returns the most precise.
  [[nodiscard]] std::optional<Summit> choose(Kernel kernel, Warp warp, double share) const {
    Overlay overlay(earlier_, later_, warp, share, kernel.radius(), job_);
    std::optional<Summit> best;
    for (; kernel.step >= 0; kernel.step -= 2) {
      const std::optional<Summit> summit = climb(overlay, kernel, warp, true);
      // Dense sites show at their own scale only.
      if (!summit) continue;
      warp = summit->fit.warp;
      if (!best || summit->cautious_variance() < best->cautious_variance()) best = summit;
      if (summit->variance() > 4 * best->variance()) break;
      if (std::sqrt(summit->variance()) > most_error * kernel.width()) break;
    }
    return best;
  }

  [[nodiscard]] std::optional<Summit> climb(Overlay& overlay, Kernel kernel, Warp warp,
                                            bool choose_background) const {
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
      job_.poll_if_due();
      overlay.adjust(warp, kernel.radius());
      const std::vector<View> views = overlay.views(2, kernel, 0);
      if (choose_background && iteration == 0)
        kernel.background = overlay.background(views, kernel);
      Patches patches = overlay.sum(views, kernel);
      if (!(patches.significance > least_significance)) return std::nullopt;
      const std::optional<WarpFit> fit = fit_warp(patches.places, later_.field, range_, 0);
      if (!fit) return std::nullopt;
      double move = 0;
      for (const Place& place : patches.places) {
        const Point from = warp(place.at[0], place.at[1]);
        const Point to = fit->warp(place.at[0], place.at[1]);
        move += square(to[0] - from[0]) + square(to[1] - from[1]);
      }
      move = std::sqrt(move / static_cast<double>(patches.places.size())) / kernel.width();
      if (move < settled_move) return Summit{kernel, *fit, std::move(patches)};
      // Newton's steps overshoot on the flank of a peak.
      const double taken = 1 / (1 + move);
      for (int axis = 0; axis < 2; ++axis) {
        warp.offset[axis] = std::lerp(warp.offset[axis], fit->warp.offset[axis], taken);
        for (int by = 0; by < 2; ++by) {
          warp.slope[axis][by] = std::lerp(warp.slope[axis][by], fit->warp.slope[axis][by], taken);
        }
      }
    }
    return std::nullopt;
  }

 private:
  const Dataset& earlier_;
  const Dataset& later_;
  MapRange range_;
  const Job& job_;
};

Kernel narrowest_of(const Dataset& earlier, const Dataset& later) {
  Kernel kernel;
  kernel.typical_variance =
      (earlier.narrowest.typical_variance + later.narrowest.typical_variance) / 2;
  kernel.poor_variance = (earlier.narrowest.poor_variance + later.narrowest.poor_variance) / 2;
  return kernel;
}

double first_share(const Dataset& earlier, const Dataset& later) {
  return first_sample / static_cast<double>(earlier.blinks.size() + later.blinks.size());
}

// Tiles cover the whole field, or at most half of it.
bool is_whole(double share) { return std::lround(1 / share) <= 1; }

Patches patches_at(const Dataset& earlier, const Dataset& later, const Warp& warp, Kernel kernel,
                   double share, const Job& job) {
  const Overlay overlay(earlier, later, warp, share, kernel.radius(), job);
  const std::vector<View> views = overlay.views(2, kernel, 0);
  kernel.background = overlay.background(views, kernel);
  return overlay.sum(views, kernel);
}

// A kernel is blind to places that lie further off than its width, so it is widened until the
// misfit is small against it.
Point misfit_of(const Dataset& earlier, const Dataset& later, const Warp& warp, Kernel kernel,
                Patches patches, double share, const Job& job) {
  Point misfit{};
  while (patches.significance > least_significance) {
    const Point seen = misfit_variance(patches.places, later.field, warp);
    for (int axis = 0; axis < 2; ++axis) misfit[axis] = std::max(misfit[axis], seen[axis]);
    const bool small = std::max(misfit[0], misfit[1]) < square(most_error * kernel.width());
    if (small || kernel.step >= most_steps) break;
    kernel.step += 2;
    patches = patches_at(earlier, later, warp, kernel, share, job);
  }
  return misfit;
}

void tie_heights(const Dataset& earlier, const Dataset& later, double share, PairTie& found,
                 const Job& job) {
  Kernel kernel = narrowest_of(earlier, later);
  kernel.step = 1;
  const Overlay overlay(earlier, later, found.warp(), share, kernel.radius(), job);
  double height = ReferenceImage(overlay.image, 3, kernel, 1).best_shift(overlay.points, 0)[2];
  const double width = std::hypot(earlier.precision[2], later.precision[2]);
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const std::vector<View> views = overlay.views(3, kernel, height);
    if (iteration == 0) kernel.background = overlay.background(views, kernel);
    const Patches patches = overlay.sum(views, kernel);
    if (!(patches.axial.significance() > least_significance)) return;
    const double move = patches.axial_score / patches.axial.curvature;
    height += std::clamp(move, -width, width);
    if (std::abs(move) < settled_move * width)
      return found.tie_z(height, 1 / patches.axial.value());
  }
}

}  // namespace

Point shape_change(const Dataset& earlier, const Dataset& later, const Warp& warp, const Job& job) {
  if (earlier.blinks.empty() || later.blinks.empty()) return {};
  Kernel kernel = narrowest_of(earlier, later);
  kernel.step = 2;
  const double share = first_share(earlier, later);
  return misfit_of(earlier, later, warp, kernel,
                   patches_at(earlier, later, warp, kernel, share, job), share, job);
}

bool share_sites(const Dataset& earlier, const Dataset& later, const Warp& warp, const Job& job) {
  if (earlier.blinks.empty() || later.blinks.empty()) return false;
  const Kernel kernel = narrowest_of(earlier, later);
  for (double share = 2 * first_share(earlier, later);; share *= 4) {
    const std::optional<bool> same = shows_same_sites(
        Overlay(earlier, later, warp, share, 2 * kernel.radius(), job), kernel, job);
    if (same || is_whole(share)) return same.value_or(false);
  }
}

std::optional<PairTie> tie_by_images(const Dataset& earlier, const Dataset& later,
                                     const Warp& start, double width, MapRange range,
                                     std::optional<Tie::Kind> kind, const Job& job) {
  Kernel kernel = narrowest_of(earlier, later);
  while (kernel.width() < width && kernel.step < most_steps) kernel.step += 2;
  const Climb climb(earlier, later, range, job);
  double share = first_share(earlier, later);
  std::optional<Summit> summit;
  for (;; share *= 4) {
    Kernel from = kernel;
    if (summit) from.step = std::min(kernel.step, summit->kernel.step + 2);
    summit = climb.choose(from, summit ? summit->fit.warp : start, share);
    if (is_whole(share) || (summit && summit->patches.significance > enough_significance)) break;
  }
  if (!summit) return std::nullopt;
  const double wanted = negligible_variance * (earlier.trace_variance + later.trace_variance) / 2;
  if (!is_whole(share) && summit->variance() > wanted) {
    share *= std::max(2.0, summit->variance() / wanted);
    Overlay larger(earlier, later, summit->fit.warp, share, summit->kernel.radius(), job);
    summit = climb.climb(larger, summit->kernel, summit->fit.warp, false);
    if (!summit) return std::nullopt;
  }
  const Warp& warp = summit->fit.warp;
  const auto [x, y] = later.centre();
  const double strayed = std::hypot(warp(x, y)[0] - start(x, y)[0], warp(x, y)[1] - start(x, y)[1]);
  // It was the peak at the start that stood clear of chance, and no other hill.
  if (strayed + std::sqrt(summit->variance()) > kernel.width()) return std::nullopt;
  const bool camera =
      may_be_the_camera(earlier, later, warp, summit->kernel, share, summit->patches, job);
  if (!kind)
    kind =
        !camera && share_sites(earlier, later, warp, job) ? Tie::Kind::sites : Tie::Kind::structure;
  PairTie found(*kind, summit->fit);
  found.serves = !camera;
  found.allow_for_misfit(
      misfit_of(earlier, later, warp, summit->kernel, summit->patches, share, job));
  found.tie.evidence = summit->patches.significance;
  found.tie.count = std::llround(summit->patches.matched);
  if (kind == Tie::Kind::sites && earlier.shows_z && later.shows_z) {
    tie_heights(earlier, later, share, found, job);
  }
  return found;
}

}  // namespace undrift::ties
