#include "likelihood/match.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "likelihood/neighbourhood.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

// An image is made of this many blinks to each side of a time, or of this share of a large cloud.
constexpr std::ptrdiff_t least_reference = 20'000;
constexpr std::ptrdiff_t reference_divisor = 16;
// The search uses no more points and cells than this, and cells of this many kernel widths.
constexpr std::size_t most_points = 400;
constexpr int most_cells = 256;
constexpr float cell_widths = 2;

float height(const Blink& blink) { return blink.position[1]; }

}  // namespace

std::ptrdiff_t first_from(const Cloud& cloud, int frame) {
  const auto is_earlier = [&](const Blink& blink) { return blink.frame() < frame; };
  return std::ranges::partition_point(cloud, is_earlier) - cloud.begin();
}

ReferenceImage::ReferenceImage(Cloud blinks, int dims, const Kernel& kernel, std::size_t whole)
    : blinks_(std::move(blinks)), dims_(dims), kernel_(kernel) {
  kernel_.blind_frames = 0.5F;
  kernel_.near_frames = 0;
  kernel_.background *=
      std::min(1.0F, static_cast<float>(blinks_.size() + 1) / static_cast<float>(whole));
  for (Blink& blink : blinks_) blink.time = 1;
}

ReferenceImage ReferenceImage::around(const Cloud& cloud, Interval frames, int dims,
                                      const Kernel& kernel) {
  const std::ptrdiff_t reach = std::max(least_reference, std::ssize(cloud) / reference_divisor);
  const auto first = std::max<std::ptrdiff_t>(first_from(cloud, frames.begin) - reach, 0);
  const auto last = std::min(first_from(cloud, frames.end) + reach, std::ssize(cloud));
  Cloud blinks;
  std::copy_if(cloud.begin() + first, cloud.begin() + last, std::back_inserter(blinks),
               [&](const Blink& blink) { return !frames.holds(blink.frame()); });
  return {std::move(blinks), dims, kernel, cloud.size()};
}

// The points get one time and the image's blinks another, so that only those are seen.
std::vector<View> ReferenceImage::views(std::span<const Blink> points, const Shift& shift,
                                        const Job& job) const {
  Cloud both(points.begin(), points.end());
  for (Blink& point : both) {
    point.time = 0;
    for (int axis = 0; axis < dims_; ++axis)
      point.position[axis] -= static_cast<float>(shift[axis]);
  }
  both.insert(both.end(), blinks_.begin(), blinks_.end());
  std::vector<View> seen(points.size());
  sum_views(Neighbourhood(both, dims_, kernel_, job), job, 0, [&](int, Row i, const View& view) {
    if (i < seen.size()) seen[i] = view;
  });
  return seen;
}

std::vector<float> ReferenceImage::log_likelihoods(std::span<const Blink> points,
                                                   const Shift& shift, const Job& job) const {
  std::vector<float> fits;
  fits.reserve(points.size());
  for (const View& view : views(points, shift, job)) {
    fits.push_back(static_cast<float>(kernel_.log_likelihood(view.density)));
  }
  return fits;
}

Match ReferenceImage::match(std::span<const Blink> points, const Shift& shift,
                            const Job& job) const {
  Match sums;
  for (const View& view : views(points, shift, job)) {
    sums.log_likelihood += kernel_.log_likelihood(view.density);
    sums.information.add(Pull(view, kernel_).lateral_curvature());
  }
  return sums;
}

// Each point votes for the shifts that would put it on a blink. Its votes for one shift count by
// their logarithm, as in the likelihood, so that no dense cluster outvotes the rest.
Shift ReferenceImage::best_shift(std::span<const Blink> points, double range) const {
  Cloud sorted = blinks_;
  std::ranges::sort(sorted, {}, height);
  const std::size_t step = points.size() / most_points + 1;
  const auto for_each_near = [&](const Blink& point, const Shift& shift, float reach,
                                 const auto& visit) {
    const float x = point.position[0] - static_cast<float>(shift[0]);
    const float y = point.position[1] - static_cast<float>(shift[1]);
    auto other = std::ranges::lower_bound(sorted, y - reach, {}, height);
    for (; other != sorted.end() && height(*other) < y + reach; ++other) {
      const float across = x - other->position[0];
      if (std::abs(across) < reach && other->layer == point.layer) {
        visit(across, y - height(*other), *other);
      }
    }
  };

  const float cell = cell_widths * kernel_.width();
  const int reach = std::clamp(cell_of(static_cast<float>(range) / cell), 2, most_cells);
  const int side = 2 * reach + 2;
  const float per_count = Kernel::mass / (square(cell) * kernel_.background);
  std::vector<float> counts(square<std::size_t>(side)), votes(counts.size());
  std::vector<int> touched;
  for (std::size_t i = 0; i < points.size(); i += step) {
    const float limit = (static_cast<float>(reach) - 0.5F) * cell;
    for_each_near(points[i], {}, limit, [&](float x, float y, const Blink&) {
      // The four nearest cells, so that a peak on a boundary is not split.
      const int corner = (cell_of(y / cell) + reach) * side + cell_of(x / cell) + reach;
      for (const int at : {corner, corner + 1, corner + side, corner + side + 1}) {
        if (counts[at]++ == 0) touched.push_back(at);
      }
    });
    for (const int at : touched)
      votes[at] += std::log1p(std::exchange(counts[at], 0) * per_count / 4);
    touched.clear();
  }
  const auto best = static_cast<int>(std::ranges::max_element(votes) - votes.begin());
  const int row = best / side;
  Shift shift{cell * static_cast<double>(best % side - reach),
              cell * static_cast<double>(row - reach), 0};

  // Mean shift takes it off the grid. z is then the commonest offset of the pairs that are left.
  std::vector<float> heights;
  for (int iteration = 0; iteration < 4; ++iteration) {
    std::array<double, 3> sums{0, 0, Information::tiny};
    heights.clear();
    for (std::size_t i = 0; i < points.size(); i += step) {
      std::array<double, 3> own{0, 0, 1};
      for_each_near(points[i], shift, cell, [&](float x, float y, const Blink& other) {
        own = {own[0] + x, own[1] + y, own[2] + 1};
        if (dims_ == 3 && Movie::is_known(points[i].variance[1] + other.variance[1])) {
          heights.push_back(points[i].position[2] - other.position[2]);
        }
      });
      sums = {sums[0] + own[0] / own[2], sums[1] + own[1] / own[2], sums[2] + (1 - 1 / own[2])};
    }
    for (int axis = 0; axis < 2; ++axis) shift[axis] += sums[axis] / sums[2];
  }
  if (!heights.empty()) shift[2] = median(std::move(heights));
  return shift;
}

}  // namespace undrift
