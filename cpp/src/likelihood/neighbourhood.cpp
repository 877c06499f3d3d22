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
constexpr std::size_t affordable_pairs = 4'000'000;
// A task gathers two strips more than it works on, so in a large cloud it takes more of them.
constexpr std::size_t least_task_blinks = 1536;
constexpr std::size_t most_tasks = 512;
constexpr std::size_t least_task_strips = 8;
constexpr std::size_t most_task_strips = 1 << 16;
// The search along a strip compares this many blinks at a time.
constexpr int window = 2 * lanes;

// The strips of all layers, numbered in a row.
struct Strips {
  float low = 0;
  float per_height = 0;
  float last_row = 0;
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
    last_row = static_cast<float>(per_layer - 3);
    count = per_layer * layers;
  }

  [[nodiscard]] std::size_t of(const Blink& blink) const {
    const float row = std::min(last_row, std::max(0.0F, (blink.position[1] - low) * per_height));
    return blink.layer * per_layer + static_cast<int>(row) + 1;
  }
};

struct Keyed {
  float x;
  Row index;
};

// Writes the indices of consecutive strips, which begin at `starts`, each in the order of x. It
// sorts on 16 bits of x, which is far finer than any kernel unless the strip is 10,000 wide.
void sort_strips(const Keyed* keyed, std::span<const Row> starts, Row* order) {
  struct Item {
    Row key, index;
  };
  constexpr Row digits = 256;
  const std::span all(keyed + starts.front(), keyed + starts.back());
  float low = std::numeric_limits<float>::max();
  float high = std::numeric_limits<float>::lowest();
  for (const Keyed& item : all) {
    low = std::min(low, item.x);
    high = std::max(high, item.x);
  }
  constexpr float last_key = digits * digits - 1;
  const float scale = last_key / std::max(high - low, 1e-30F);
  Buffer<Item> items(all.size()), others(all.size());
  std::array<std::array<Row, digits>, 2> next{};
  for (Row strip = 0; strip + 1 < starts.size(); ++strip) {
    for (Row i = starts[strip]; i < starts[strip + 1]; ++i) {
      const Row key = static_cast<int>(std::min(last_key, (keyed[i].x - low) * scale));
      items[i - starts.front()] = {strip * digits * digits + key, keyed[i].index};
      ++next[0][key % digits];
      ++next[1][key / digits];
    }
  }
  for (auto& counts : next) std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), 0U);
  for (const Item item : items) others[next[0][item.key % digits]++] = item;
  for (const Item item : others) items[next[1][item.key / digits % digits]++] = item;
  std::vector<Row> slot(starts.begin(), starts.end());
  for (const Item item : items) order[slot[item.key / digits / digits]++] = item.index;
}

// The first of the ascending x[at] to x[stop - 1] that is not under `bound`. Counting has no
// branches to mispredict.
std::size_t skip_under(const float* x, std::size_t at, std::size_t stop, float bound) {
  for (int count = window; count == window; at += count) {
    const auto left = static_cast<int>(stop - at);
    count = 0;
#pragma omp simd reduction(+ : count)
    for (int i = 0; i < window; ++i) count += (x[at + i] < bound ? 1 : 0) & (i < left ? 1 : 0);
  }
  return at;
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
    const std::size_t taken = strip + 1 - task_start_.back();
    const Row blinks = strip > 0 ? total - strip_start_[task_start_.back()] : 0;
    const bool full = taken == most_task_strips - 1 ||
                      blinks >= task_blinks * (taken < least_task_strips ? 4 : 1);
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
  job.for_each(tasks(), [&](std::size_t task) {
    const auto starts =
        std::span(strip_start_)
            .subspan(task_start_[task], task_start_[task + 1] - task_start_[task] + 1);
    sort_strips(keyed.data(), starts, order_.data());
  });
}

std::vector<float> Neighbourhood::densities(const Job& job) const {
  std::vector<float> density(cloud_.size());
  job.for_each(tasks(), [&](std::size_t task) {
    const auto keep = [&](const ViewBlock& block) {
      for (std::size_t i = 0; i < block.index.size(); ++i)
        density[block.index[i]] = block.sums.density[i];
    };
    look(task, keep, false);
  });
  return density;
}

Neighbourhood::Band::Band(const Neighbourhood& sorted, std::size_t task, bool derivatives)
    : sorted_(sorted),
      derivatives_(derivatives),
      strip_(sorted.task_start_[task] - 1),
      end_strip_(sorted.task_start_[task + 1]),
      offset_(sorted.strip_start_[strip_]),
      first_(start(strip_ + 1)) {
  block.least_density = sorted.least_density_;
  with_wide_vectors([&] { gather(start(end_strip_ + 1)); });
}

void Neighbourhood::Band::gather(std::size_t count) {
  const Kernel& kernel = sorted_.kernel_;
  const bool has_z = sorted_.dims_ == 3;
  const std::size_t stride = count + window;
  values_.resize((has_z ? 7 : 5) * stride);
  float* free = values_.data();
  const auto column = [&] {
    std::fill_n(free + count, window, 1.0F);
    return std::exchange(free, free + stride);
  };
  float *x = column(), *y = column(), *lateral = column(), *time = column(), *trust = column();
  float* z = has_z ? column() : nullptr;
  float* axial = has_z ? column() : nullptr;
  const Row* order = sorted_.order_.data() + offset_;
  const Blink* cloud = sorted_.cloud_.data();
  for (std::size_t i = 0; i < count; ++i) {
    prefetch(&cloud[order[std::min(i + 32, count - 1)]]);
    const Blink& blink = cloud[order[i]];
    x[i] = blink.position[0];
    y[i] = blink.position[1];
    lateral[i] = blink.variance[0];
    time[i] = blink.time;
    trust[i] = static_cast<float>(!blink.at_edge);
    if (has_z) {
      z[i] = blink.position[2];
      axial[i] = Kernel::reach_per_variance * blink.variance[1];
    }
  }
  const float widest = kernel.poor_variance + kernel.blur_variance();
  const float partner = kernel.typical_variance / 2 + kernel.blur_variance();
  for (std::size_t i = 0; i < count; ++i) {
    trust[i] *= square(std::min(widest / (lateral[i] + partner), 1.0F));
    lateral[i] *= Kernel::reach_per_variance;
  }
  trust_ = trust;
  columns_ = {x,
              y,
              z,
              lateral,
              axial,
              time,
              Kernel::reach_per_variance * kernel.blur_variance(),
              square(kernel.radius()),
              kernel.blind_frames,
              kernel.near_frames,
              kernel.near_weight()};
}

bool Neighbourhood::Band::next() {
  while (first_ == start(strip_ + 1)) {
    if (++strip_ == end_strip_) return false;
    for (std::size_t k = 0; k < cursors_.size(); ++k)
      cursors_[k].begin = cursors_[k].end = start(strip_ + k - 1);
  }
  const std::size_t count = std::min<std::size_t>(lanes, start(strip_ + 1) - first_);
  with_wide_vectors([&] { sum_block(count); });
  first_ += count;
  return true;
}

void Neighbourhood::Band::sum_block(std::size_t count) {
  const float* x = columns_.x;
  const float radius = std::sqrt(columns_.max_reach);
  std::size_t candidates = 0;
  for (std::size_t k = 0; k < cursors_.size(); ++k) {
    PointRun& run = cursors_[k];
    const std::size_t stop = start(strip_ + k);
    run.begin = skip_under(x, run.begin, stop, x[first_] - radius);
    run.end = skip_under(x, std::max(run.end, run.begin), stop, x[first_ + count - 1] + radius);
    run.step = 1;
    candidates += run.end - run.begin;
  }
  std::array<PointRun, 3> runs = cursors_;
  if (candidates >= sorted_.most_candidates_) {
    for (PointRun& run : runs) {
      run.step = candidates / sorted_.most_candidates_ + 1;
      run.begin += first_ / lanes % run.step;
    }
  }
  const auto sum = derivatives_ ? kernels().sum_neighbours : kernels().sum_density;
  sum(columns_, first_, runs.data(), runs.size(), block.sums);
  block.index = {sorted_.order_.data() + offset_ + first_, count};
  std::copy_n(x + first_, lanes, block.x.begin());
  std::copy_n(columns_.y + first_, lanes, block.y.begin());
  std::copy_n(trust_ + first_, lanes, block.trust.begin());
  std::fill(block.trust.begin() + static_cast<std::ptrdiff_t>(count), block.trust.end(), 0.0F);
}

}  // namespace undrift
