#include "likelihood/neighbourhood.hpp"

#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/dispatch.hpp"
#include "runtime/platform.hpp"

namespace undrift {
namespace {

// A blink's candidates are thinned to this many, which keeps the time linear in the density. A
// small cloud can afford more, up to this many in all.
constexpr std::size_t most_candidates = 256;
constexpr std::size_t affordable_pairs = 40'000'000;
// A task gathers two strips more than it works on, so in a large cloud it takes more of them.
constexpr std::size_t least_task_blinks = 4096;
constexpr std::size_t most_tasks = 512;

// The strips of all layers, numbered in a row.
struct Strips {
  float low = 0;
  float per_height = 0;
  std::size_t per_layer = 3;
  std::size_t count = 3;

  Strips(std::span<const Blink> cloud, float radius, const Job& job) {
    struct Bounds {
      float low = std::numeric_limits<float>::max();
      float high = std::numeric_limits<float>::lowest();
      std::uint16_t layer = 0;
    };
    constexpr std::size_t piece = 1 << 16;
    std::vector<Bounds> pieces(Job::pieces(cloud.size(), piece));
    const auto widen = [](Bounds& bounds, const Bounds& by) {
      bounds = {std::min(bounds.low, by.low), std::max(bounds.high, by.high),
                std::max(bounds.layer, by.layer)};
    };
    job.for_ranges(cloud.size(), piece, [&](std::size_t begin, std::size_t end) {
      Bounds bounds;
      for (const Blink& blink : cloud.subspan(begin, end - begin)) {
        widen(bounds, {blink.position[1], blink.position[1], blink.layer});
      }
      pieces[begin / piece] = bounds;
    });
    if (pieces.empty()) return;
    Bounds all;
    for (const Bounds& bounds : pieces) widen(all, bounds);
    const std::size_t layers = all.layer + 1U;
    // Strips with under a vector of blinks waste lanes, and higher ones are just as right.
    const std::size_t vectors = cloud.size() / (lanes * layers);
    const auto most = static_cast<float>(vectors + 1);
    low = all.low;
    per_height = 1 / std::max(radius, (all.high - all.low) / most);
    per_layer = static_cast<std::size_t>(std::clamp((all.high - low) * per_height, 0.0F, most)) + 3;
    count = per_layer * layers;
  }

  [[nodiscard]] std::size_t of(const Blink& blink) const {
    const float row = std::min(static_cast<float>(per_layer - 3),
                               std::max(0.0F, (blink.position[1] - low) * per_height));
    return blink.layer * per_layer + static_cast<std::size_t>(row) + 1;
  }
};

struct Keyed {
  float x;
  Row index;
};

// Sorts on 16 bits of x, which is far finer than any kernel unless the strip is 10,000 wide.
void sort_strip(std::span<Keyed> strip, std::vector<Keyed>& scratch, std::vector<Row>& start) {
  if (strip.size() < 2) return;
  const auto ends = std::ranges::minmax(strip, {}, &Keyed::x);
  constexpr int bits = 8;
  constexpr Row digits = 1U << bits;
  const float scale = (digits * digits - 1) / std::max(ends.max.x - ends.min.x, 1e-30F);
  if (strip.size() < digits / 8 || !(scale > 0)) {
    std::ranges::stable_sort(strip, {}, &Keyed::x);
    return;
  }
  const auto key = [&](const Keyed& item) {
    return static_cast<Row>((item.x - ends.min.x) * scale);
  };
  start.assign(2 * digits, 0);
  for (const Keyed& item : strip) {
    ++start[key(item) % digits];
    ++start[digits + key(item) / digits % digits];
  }
  std::exclusive_scan(start.begin(), start.begin() + digits, start.begin(), 0U);
  std::exclusive_scan(start.begin() + digits, start.end(), start.begin() + digits, 0U);
  scratch.resize(strip.size());
  for (const Keyed& item : strip) scratch[start[key(item) % digits]++] = item;
  for (const Keyed& item : scratch) strip[start[digits + key(item) / digits % digits]++] = item;
}

}  // namespace

Neighbourhood::Neighbourhood(std::span<const Blink> cloud, int dims, const Kernel& kernel,
                             const Job& job)
    : cloud_(cloud),
      kernel_(kernel),
      dims_(dims),
      most_candidates_(
          std::clamp(affordable_pairs / (cloud.size() + 1), most_candidates, 4 * most_candidates)),
      least_density_(1e-12F / square(kernel.radius())) {
  const Strips strips(cloud, kernel_.radius(), job);
  const std::size_t piece = std::max<std::size_t>({1 << 15, cloud.size() / 32, 4 * strips.count});
  std::vector<std::vector<Row>> next(Job::pieces(cloud.size(), piece));
  job.for_ranges(cloud.size(), piece, [&](std::size_t begin, std::size_t end) {
    std::vector<Row>& counts = next[begin / piece];
    counts.assign(strips.count, 0);
    for (std::size_t i = begin; i < end; ++i) ++counts[strips.of(cloud[i])];
  });
  strip_start_.assign(strips.count + 1, 0);
  task_start_ = {1};
  const std::size_t task_blinks = std::max(least_task_blinks, cloud.size() / most_tasks);
  Row total = 0;
  for (std::size_t strip = 0; strip < strips.count; ++strip) {
    for (std::vector<Row>& counts : next) total += std::exchange(counts[strip], total);
    strip_start_[strip + 1] = total;
    const bool full = strip > 0 && total - strip_start_[task_start_.back()] >= task_blinks;
    if (strip + 2 == strips.count || (full && strip + 2 < strips.count)) {
      task_start_.push_back(strip + 1);
    }
  }
  Buffer<Keyed> keyed(cloud.size());
  job.for_ranges(cloud.size(), piece, [&](std::size_t begin, std::size_t end) {
    std::vector<Row>& slot = next[begin / piece];
    for (std::size_t i = begin; i < end; ++i) {
      keyed[slot[strips.of(cloud[i])]++] = {cloud[i].position[0], static_cast<Row>(i)};
    }
  });
  order_.resize(cloud.size());
  job.for_each(tasks(), [&](std::size_t task, int) {
    std::vector<Keyed> scratch;
    std::vector<Row> counts;
    for (std::size_t strip = task_start_[task]; strip < task_start_[task + 1]; ++strip) {
      const Row begin = strip_start_[strip];
      const Row end = strip_start_[strip + 1];
      sort_strip({keyed.begin() + begin, keyed.begin() + end}, scratch, counts);
      for (Row i = begin; i < end; ++i) order_[i] = keyed[i].index;
    }
  });
}

Neighbourhood::Band Neighbourhood::gather(std::size_t task) const {
  Band band;
  band.offset = strip_start_[task_start_[task] - 1];
  const std::size_t count = start(band, task_start_[task + 1] + 1);
  const auto allocate = [&](Buffer<float>& column) {
    column.resize(count + lanes);
    std::fill_n(column.end() - lanes, lanes, 1.0F);
  };
  for (int axis = 0; axis < dims_; ++axis) allocate(band.position[axis]);
  for (int part = 0; part < dims_ - 1; ++part) allocate(band.reach[part]);
  allocate(band.time);
  allocate(band.trust);
  const float widest = kernel_.poor_variance + kernel_.blur_variance();
  const float partner = kernel_.typical_variance / 2 + kernel_.blur_variance();
  const Row* order = order_.data() + band.offset;
  for (std::size_t i = 0; i < count; ++i) {
    prefetch(&cloud_[order[std::min(i + 32, count - 1)]]);
    const Blink& blink = cloud_[order[i]];
    band.position[0][i] = blink.position[0];
    band.position[1][i] = blink.position[1];
    band.reach[0][i] = Kernel::reach_per_variance * blink.variance[0];
    band.time[i] = blink.time;
    const float kept = std::min(widest / (blink.variance[0] + partner), 1.0F);
    band.trust[i] = blink.at_edge ? 0 : kept * kept;
    if (dims_ == 3) {
      band.position[2][i] = blink.position[2];
      band.reach[1][i] = Kernel::reach_per_variance * blink.variance[1];
    }
  }
  return band;
}

Neighbourhood::Cursors Neighbourhood::start_cursors(const Band& band, std::size_t strip) const {
  Cursors cursors{};
  for (std::size_t k = 0; k < cursors.size(); ++k) {
    cursors[k].begin = cursors[k].end = start(band, strip + k - 1);
  }
  return cursors;
}

void Neighbourhood::sum_block(const Band& band, std::size_t strip, std::size_t first,
                              std::size_t count, Cursors& cursors, NeighbourSums& sums) const {
  const Buffer<float>& x = band.position[0];
  const float radius = kernel_.radius();
  const float left = x[first] - radius;
  const float right = x[first + count - 1] + radius;
  std::size_t candidates = 0;
  for (std::size_t k = 0; k < cursors.size(); ++k) {
    PointRun& run = cursors[k];
    const std::size_t stop = start(band, strip + k);
    while (run.begin < stop && x[run.begin] < left) ++run.begin;
    run.end = std::max(run.end, run.begin);
    while (run.end < stop && x[run.end] <= right) ++run.end;
    candidates += run.end - run.begin;
  }
  Cursors runs = cursors;
  for (PointRun& run : runs) {
    run.step = candidates / most_candidates_ + 1;
    if (run.step > 1) run.begin += first / lanes % run.step;
  }
  const bool has_z = dims_ == 3;
  const PointColumns columns{x.data(),
                             band.position[1].data(),
                             has_z ? band.position[2].data() : nullptr,
                             band.reach[0].data(),
                             has_z ? band.reach[1].data() : nullptr,
                             band.time.data(),
                             Kernel::reach_per_variance * kernel_.blur_variance(),
                             radius * radius,
                             kernel_.blind_frames,
                             kernel_.near_frames,
                             kernel_.near_weight()};
  kernels().sum_neighbours(columns, first, runs.data(), runs.size(), sums);
}

}  // namespace undrift
