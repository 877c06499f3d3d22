#include "likelihood/match.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/cell_index.hpp"
#include "data/linked.hpp"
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

// A shift on the search's grid. The votes of the point that came last are still being counted.
struct Tally {
  float votes = 0;
  std::uint16_t point = 0, count = 0;
};

}  // namespace

double log_likelihood(const Cloud& cloud, int dims, const Kernel& kernel, const Job& job) {
  const std::vector<float> fits =
      kernel.log_likelihoods(Neighbourhood(cloud, dims, kernel, job).densities(job));
  return std::reduce(fits.begin(), fits.end(), 0.0) / 2;
}

double gain_from(const Trace& trace, Cloud cloud, const Kernel& kernel, const Job& job) {
  const double before = log_likelihood(cloud, trace.dims(), kernel, job);
  shift_along(cloud, trace, -1);
  return log_likelihood(cloud, trace.dims(), kernel, job) - before;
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
  blinks.reserve(std::max<std::ptrdiff_t>(last - first, 0));
  std::copy_if(cloud.begin() + first, cloud.begin() + last, std::back_inserter(blinks),
               [&](const Blink& blink) { return !frames.holds(blink.frame()); });
  return {std::move(blinks), dims, kernel, cloud.size()};
}

// The points get one time and the image's blinks another, so that only those are seen.
Cloud ReferenceImage::among(std::span<const Blink> points, const Shift& shift) const {
  Cloud both(points.size() + blinks_.size());
  std::size_t size = points.size();
  std::ranges::copy(points, both.data());
  for (Blink& point : std::span(both).first(size)) {
    point.time = 0;
    for (int axis = 0; axis < dims_; ++axis)
      point.position[axis] -= static_cast<float>(shift[axis]);
  }
  // So many points see most of the image.
  if (2 * points.size() > blinks_.size()) {
    std::ranges::copy(blinks_, both.data() + size);
    return both;
  }
  const float per_cell = 0.5F / kernel_.radius();
  const int shift_out = std::countl_zero(static_cast<std::uint32_t>(32 * points.size() + 1));
  std::vector<std::uint8_t> near(std::size_t{1} << (32 - shift_out));
  const auto slot_of = [=](const Blink& blink, float dx, float dy) {
    return scramble_cheaply(cell_of(blink.position[0] * per_cell + dx) ^ blink.layer << 15,
                            cell_of(blink.position[1] * per_cell + dy)) >>
           shift_out;
  };
  with_wide_vectors([&] {
    for (const Blink& point : std::span(both).first(size)) {
      for (const float dx : {-0.5F, 0.5F})
        near[slot_of(point, dx, -0.5F)] = near[slot_of(point, dx, 0.5F)] = 1;
    }
    std::array<std::uint32_t, 256> slots;
    for (std::size_t first = 0; first < blinks_.size(); first += slots.size()) {
      const std::span block =
          std::span(blinks_).subspan(first, std::min(slots.size(), blinks_.size() - first));
      for (std::size_t i = 0; i < block.size(); ++i) slots[i] = slot_of(block[i], 0, 0);
      for (std::size_t i = 0; i < block.size(); ++i) {
        both[size] = block[i];
        size += near[slots[i]];
      }
    }
  });
  both.resize(size);
  return both;
}

std::vector<View> ReferenceImage::views(std::span<const Blink> points, const Shift& shift,
                                        const Job& job) const {
  const Cloud both = among(points, shift);
  std::vector<View> seen(points.size());
  sum_views(Neighbourhood(both, dims_, kernel_, job), job, 0, [&](int, Row i, const View& view) {
    if (i < seen.size()) seen[i] = view;
  });
  return seen;
}

std::vector<float> ReferenceImage::log_likelihoods(std::span<const Blink> points,
                                                   const Shift& shift, const Job& job) const {
  const Cloud both = among(points, shift);
  std::vector<float> fits = Neighbourhood(both, dims_, kernel_, job).densities(job);
  fits.resize(points.size());
  return kernel_.log_likelihoods(std::move(fits));
}

Match ReferenceImage::match(std::span<const Blink> points, const Shift& shift,
                            const Job& job) const {
  Match sums;
  std::vector<float> densities;
  for (const View& view : views(points, shift, job)) {
    densities.push_back(view.density);
    sums.information.add(Pull(view, kernel_).lateral_curvature());
  }
  for (const float fit : kernel_.log_likelihoods(std::move(densities))) sums.log_likelihood += fit;
  return sums;
}

// Each point votes for the shifts that would put it on a blink. Its votes for one shift count by
// their logarithm, as in the likelihood, so that no dense cluster outvotes the rest.
Shift ReferenceImage::best_shift(std::span<const Blink> points, double range) const {
  const float cell = cell_widths * kernel_.width();
  const int reach = std::clamp(cell_of(static_cast<float>(range) / cell), 2, most_cells);
  const CellIndex index(blinks_, cell * std::max(2.0F, static_cast<float>(reach) / 8));
  const std::size_t step = points.size() / most_points + 1;
  const auto for_each_near = [&](const Blink& point, const Shift& shift, float within,
                                 const auto& visit) {
    const float x = point.position[0] - static_cast<float>(shift[0]);
    const float y = point.position[1] - static_cast<float>(shift[1]);
    index.for_each_near(x, y, within, [&](const CellIndex::Entry& other) {
      if (other.layer == point.layer) visit(x - other.x, y - other.y, other.index);
    });
  };

  const int side = 2 * reach;
  const float per_count = Kernel::mass / (square(cell) * kernel_.background);
  std::array<float, 64> worth{};
  for (std::size_t count = 0; count + 1 < worth.size(); ++count)
    worth[count] = std::log1p(per_count / (1 + static_cast<float>(count) * per_count));
  std::vector<Tally> tallies(square<std::size_t>(side));
  for (std::size_t i = 0; i < points.size(); i += step) {
    const auto point = static_cast<std::uint16_t>(i / step);
    const auto along = [&, per_cell = 1 / cell](float offset) {
      return static_cast<int>(offset * per_cell + static_cast<float>(reach));
    };
    const float limit = (static_cast<float>(reach) - 0.5F) * cell;
    for_each_near(points[i], {}, limit, [&](float x, float y, Row) {
      Tally& tally = tallies[along(y) * side + along(x)];
      const unsigned count = tally.count * (tally.point == point ? 1U : 0U);
      tally = {tally.votes + worth[count], point,
               static_cast<std::uint16_t>(std::min<unsigned>(count + 1, worth.size() - 1))};
    });
  }
  // Four cells together, so that a peak on a boundary is not split.
  Shift shift{};
  float most = 0;
  for (int y = 1; y < side; ++y) {
    for (int x = 1; x < side; ++x) {
      const Tally* at = &tallies[y * side + x];
      const float votes = at[0].votes + at[-1].votes + at[-side].votes + at[-side - 1].votes;
      if (votes <= most) continue;
      most = votes;
      shift = {cell * static_cast<double>(x - reach), cell * static_cast<double>(y - reach), 0};
    }
  }

  // Mean shift takes it off the grid. z is then the commonest offset of the pairs that are left.
  std::vector<float> heights;
  for (int iteration = 0; iteration < 4; ++iteration) {
    std::array<double, 3> sums{0, 0, Information::tiny};
    heights.clear();
    for (std::size_t i = 0; i < points.size(); i += step) {
      std::array<double, 3> own{0, 0, 1};
      for_each_near(points[i], shift, cell, [&](float x, float y, Row index_of_other) {
        const Blink& other = blinks_[index_of_other];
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
