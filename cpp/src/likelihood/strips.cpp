#include "likelihood/strips.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/kernels.hpp"

namespace undrift {
namespace {

constexpr int x_bits = 16;
// Strips are sorted in groups that fit the cache, and whose keys have two digits that do too.
constexpr std::size_t group_blinks = 24'000;
constexpr int most_strip_bits = 10;

struct Bounds {
  static constexpr float most = std::numeric_limits<float>::max();
  std::array<float, 2> low{most, most}, high{-most, -most};
  std::uint16_t layer = 0;

  void widen(const Bounds& by) {
    for (const int axis : {0, 1}) {
      low[axis] = by.low[axis] < low[axis] ? by.low[axis] : low[axis];
      high[axis] = by.high[axis] > high[axis] ? by.high[axis] : high[axis];
    }
    layer = std::max(layer, by.layer);
  }
};

Bounds bounds_of(std::span<const Blink> cloud, const Job& job) {
  constexpr std::size_t piece = 1 << 15;
  std::vector<Bounds> pieces(Job::pieces(cloud.size(), piece));
  job.for_ranges(cloud.size(), piece, [&](std::size_t begin, std::size_t end) {
    Bounds bounds;
    for (const Blink& blink : cloud.subspan(begin, end - begin)) {
      const std::array at{blink.position[0], blink.position[1]};
      bounds.widen({at, at, blink.layer});
    }
    pieces[begin / piece] = bounds;
  });
  Bounds all;
  for (const Bounds& bounds : pieces) all.widen(bounds);
  return all;
}

// The strips of all layers, numbered in a row, and the steps of x.
struct Cells {
  std::array<float, 2> low, per_size, last;
  Row per_layer, strips;

  Cells(const Bounds& all, std::size_t blinks, float height) : low(all.low) {
    const Row layers = all.layer + 1U;
    // Strips with under a vector of blinks waste lanes, and higher ones are just as right.
    const std::size_t vectors = blinks / (lanes * layers);
    const auto most = static_cast<float>(vectors + 1);
    last[0] = (1 << x_bits) - 1;
    per_size = {last[0] / std::max(all.high[0] - low[0], 1e-30F),
                1 / std::max(height, (all.high[1] - low[1]) / most)};
    per_layer = static_cast<Row>(std::clamp((all.high[1] - low[1]) * per_size[1], 0.0F, most)) + 3;
    last[1] = static_cast<float>(per_layer - 3);
    strips = per_layer * layers;
  }

  [[nodiscard]] Row along(const Blink& blink, int axis) const {
    const float at = (blink.position[axis] - low[axis]) * per_size[axis];
    return static_cast<int>(at < last[axis] ? at : last[axis]);
  }
  [[nodiscard]] Row strip(const Blink& blink) const {
    return blink.layer * per_layer + along(blink, 1) + 1;
  }
};

// The key is the strip within its group, and then x.
struct Item {
  Row key, index;
};

// A radix sort of two digits. The strips of the group begin at `starts`, from `first` on.
void sort_group(std::span<const Item> items, int strip_bits, Row first, std::span<Row> starts,
                Row* order) {
  const int low_bits = (strip_bits + x_bits + 1) / 2;
  const Row low_mask = (1U << low_bits) - 1;
  std::vector<Row> low(low_mask + 1), high(starts.size() << (x_bits - low_bits));
  for (const Item item : items) {
    ++low[item.key & low_mask];
    ++high[item.key >> low_bits];
  }
  std::exclusive_scan(low.begin(), low.end(), low.begin(), Row{0});
  std::exclusive_scan(high.begin(), high.end(), high.begin(), first);
  for (std::size_t k = 0; k < starts.size(); ++k) starts[k] = high[k << (x_bits - low_bits)];
  Buffer<Item> by_low(items.size());
  for (const Item item : items) by_low[low[item.key & low_mask]++] = item;
  for (const Item item : by_low) order[high[item.key >> low_bits]++] = item.index;
}

}  // namespace

Strips::Strips(std::span<const Blink> cloud, float height, const Job& job)
    : order(cloud.size()), start(4) {
  if (cloud.empty()) return;
  const Cells cells(bounds_of(cloud, job), cloud.size(), height);
  disorder = 2 / cells.per_size[0];
  const std::size_t wanted = Job::pieces(cells.strips, Job::pieces(cloud.size(), group_blinks));
  const int strip_bits = std::min<int>(std::bit_width(wanted - 1), most_strip_bits);
  const std::size_t group_strips = std::size_t{1} << strip_bits;
  const std::size_t groups = Job::pieces(cells.strips, group_strips);
  const auto item_of = [cells, cloud, strip_bits](std::size_t i, Row strip) {
    const Row within = strip & ((1U << strip_bits) - 1);
    return Item{within << x_bits | cells.along(cloud[i], 0), static_cast<Row>(i)};
  };

  Buffer<Item> items(cloud.size());
  std::vector<Row> group_start{0};
  if (groups == 1) {
    for (std::size_t i = 0; i < cloud.size(); ++i) items[i] = item_of(i, cells.strip(cloud[i]));
    group_start.push_back(static_cast<Row>(cloud.size()));
  } else {
    const std::size_t piece = std::max<std::size_t>(1 << 14, cloud.size() / 64);
    std::vector<std::vector<Row>> next(Job::pieces(cloud.size(), piece));
    job.for_ranges(cloud.size(), piece, [&, cells, strip_bits](std::size_t begin, std::size_t end) {
      std::vector<Row>& counts = next[begin / piece];
      counts.assign(groups, 0);
      for (std::size_t i = begin; i < end; ++i) ++counts[cells.strip(cloud[i]) >> strip_bits];
    });
    for (std::size_t group = 0; group < groups; ++group) {
      Row total = group_start.back();
      for (std::vector<Row>& counts : next) total += std::exchange(counts[group], total);
      group_start.push_back(total);
    }
    job.for_ranges(cloud.size(), piece, [&, cells, strip_bits](std::size_t begin, std::size_t end) {
      std::vector<Row> slot = next[begin / piece];
      const auto item = item_of;
      for (std::size_t i = begin; i < end; ++i) {
        const Row strip = cells.strip(cloud[i]);
        items[slot[strip >> strip_bits]++] = item(i, strip);
      }
    });
  }
  start.assign(cells.strips + 1, static_cast<Row>(cloud.size()));
  job.for_each(groups, [&](std::size_t group) {
    const std::size_t first = group * group_strips;
    sort_group({items.data() + group_start[group], items.data() + group_start[group + 1]},
               strip_bits, group_start[group],
               std::span(start).subspan(first, std::min(group_strips, cells.strips - first)),
               order.data());
  });
}

}  // namespace undrift
