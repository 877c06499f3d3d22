#include "correlation/images.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "correlation/peak.hpp"
#include "runtime/buffer.hpp"
#include "runtime/scramble.hpp"

namespace undrift::correlation {
namespace {

constexpr int tile_bins = 16;

int band_height(Reach reach) { return std::max(1, reach.y); }

// Bins of neighbouring bands can lie beyond the reach; spare rows take them without a branch.
int padded_reach(Reach reach) { return std::max(0, 2 * reach.y - 1); }

void radix_sort(Buffer<std::uint64_t>& keys, int bits) {
  const int passes = (bits + 10) / 11;
  Buffer<std::uint64_t> sorted(keys.size());
  for (int pass = 0; pass < passes; ++pass) {
    const int width = (bits + passes - 1) / passes;
    const auto digit = [&](std::uint64_t key) {
      return (key >> pass * width) & ((1U << width) - 1);
    };
    std::vector<std::uint32_t> next(std::size_t{1} << width);
    for (const std::uint64_t key : keys) ++next[digit(key)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const std::uint64_t key : keys) sorted[next[digit(key)]++] = key;
    keys.swap(sorted);
  }
}

// Calls visit(bin, first, last) with each bin of `a` and each run of b's bins near it. Within
// one stack, each pair of bins comes up once.
template <class Visit>
void sweep(const Stack& a, const Stack& b, Reach reach, const Visit& visit) {
  const int beside = reach.y > 0 ? 1 : 0;
  const bool same = &a == &b;
  const int below = same ? 0 : beside;
  auto lowest = b.bands.begin();
  for (const Stack::Band& band : a.bands) {
    while (lowest != b.bands.end() && lowest->number < band.number - below) ++lowest;
    for (auto near = lowest; near != b.bands.end() && near->number <= band.number + beside;
         ++near) {
      const Stack::Bin* first = b.bins.data() + near->begin;
      const Stack::Bin* last = first;
      const Stack::Bin* const end = b.bins.data() + near->end;
      const bool own = same && near->number == band.number;
      for (std::size_t i = band.begin; i < band.end; ++i) {
        const Stack::Bin bin = a.bins[i];
        while (last != end && last->x <= bin.x + reach.x) ++last;
        if (own) ++first;
        while (first != last && first->x < bin.x - reach.x) ++first;
        if (first != last) visit(bin, first, last);
      }
    }
  }
}

}  // namespace

Stack::Stack(std::span<const Point> points, int layers, Reach reach, bool transform)
    : totals(layers) {
  const std::uint32_t height = band_height(reach);
  std::uint32_t x_max = 0;
  std::uint32_t y_max = 0;
  for (const Point& point : points) {
    x_max = std::max(x_max, point.x);
    y_max = std::max(y_max, point.y);
  }
  const auto bits = [](std::uint32_t most) { return static_cast<int>(std::bit_width(most)); };
  const int row_shift = bits(layers - 1);
  const int x_shift = row_shift + bits(height - 1);
  const int band_shift = x_shift + bits(x_max);
  Buffer<std::uint64_t> keys(points.size());
  std::ranges::transform(points, keys.begin(), [&](const Point& point) {
    return std::uint64_t{point.y / height} << band_shift | std::uint64_t{point.x} << x_shift |
           (point.y % height) << row_shift | point.layer;
  });
  radix_sort(keys, band_shift + bits(y_max / height));

  bins.reserve(keys.size());
  for (std::size_t begin = 0, end = 0; begin < keys.size(); begin = end) {
    const std::uint64_t key = keys[begin];
    while (end < keys.size() && keys[end] == key) ++end;
    const auto field = [&](int from, int to) {
      return static_cast<std::uint32_t>((key & ((std::uint64_t{1} << to) - 1)) >> from);
    };
    const auto band = static_cast<std::uint32_t>(key >> band_shift);
    const std::uint32_t layer = field(0, row_shift);
    const std::uint32_t y = band * height + field(row_shift, x_shift);
    const std::uint32_t x = field(x_shift, band_shift);
    const std::uint32_t tile =
        reach.y > 0 ? scramble(x / tile_bins, y / tile_bins) : scramble(0, y);
    const auto count = static_cast<float>(end - begin);
    const float value = transform ? std::sqrt(count + 0.25F) - 0.5F : count;
    if (bands.empty() || bands.back().number != band) bands.push_back({band, bins.size(), 0});
    bins.push_back({static_cast<std::int32_t>(x), y * reach.width() + x, value,
                    static_cast<std::uint16_t>(layer),
                    static_cast<std::uint16_t>(layer * tile_groups + tile % tile_groups)});
    bands.back().end = bins.size();
    totals[layer] += value;
  }
}

Correlograms::Correlograms(const Stack& a, const Stack& b, Reach reach, bool with_pulls)
    : pull_a(a.layers() * tile_groups),
      pull_b(b.layers() * tile_groups),
      reach_(reach),
      layers_b_(b.layers()),
      size_((2 * padded_reach(reach) + 1) * reach.width()),
      values_(size_ * a.layers() * b.layers()) {
  if (with_pulls) {
    add_products_and_pulls(a, b);
  } else {
    add_products(a, b);
  }
  if (&a == &b) add_mirror_images(a);
}

void Correlograms::add_products(const Stack& a, const Stack& b) {
  const std::size_t size = size_;
  sweep(a, b, reach_, [&](const Stack::Bin& bin, const Stack::Bin* other, const Stack::Bin* last) {
    float* const images = &values_[size * layers_b_ * bin.layer];
    const auto origin = static_cast<std::uint32_t>(bin.place - size / 2);
    for (; other != last; ++other) {
      images[size * other->layer + (other->place - origin)] += bin.value * other->value;
    }
  });
}

void Correlograms::add_products_and_pulls(const Stack& a, const Stack& b) {
  const Reach reach = reach_;
  const auto middle = static_cast<std::uint32_t>(size_ / 2);
  std::vector<Pull> slopes(size_);
  const int rows = std::min(reach.y, mask_reach);
  const int columns = std::min(reach.x, mask_reach);
  for (int dy = -rows; dy <= rows; ++dy) {
    for (int dx = -columns; dx <= columns; ++dx) {
      const auto weight = static_cast<float>(mask(dx) * mask(dy));
      slopes[middle + dy * reach.width() + dx] = {dx * weight, dy * weight};
    }
  }
  const std::size_t size = size_;
  const Pull* const slope = slopes.data();
  Pull* const pulled = pull_b.data();
  sweep(a, b, reach, [&](const Stack::Bin& bin, const Stack::Bin* other, const Stack::Bin* last) {
    float* const images = &values_[size * layers_b_ * bin.layer];
    const std::uint32_t origin = bin.place - middle;
    Pull sum{};
    for (; other != last; ++other) {
      const std::uint32_t place = other->place - origin;
      const float product = bin.value * other->value;
      const Pull pull{product * slope[place][0], product * slope[place][1]};
      const Pull before = pulled[other->group];
      pulled[other->group] = {before[0] + pull[0], before[1] + pull[1]};
      sum = {sum[0] + pull[0], sum[1] + pull[1]};
      images[size * other->layer + place] += product;
    }
    pull_a[bin.group][0] -= sum[0];
    pull_a[bin.group][1] -= sum[1];
  });
}

// Adds what the sweep of one stack left out: each pair in reverse, and each bin by itself.
void Correlograms::add_mirror_images(const Stack& stack) {
  const auto image = [&](int i, int l) { return &values_[size_ * (i * layers_b_ + l)]; };
  for (int i = 0; i < layers_b_; ++i) {
    for (int l = i; l < layers_b_; ++l) {
      float* const forward = image(i, l);
      float* const backward = image(l, i) + size_ - 1;
      const std::size_t places = i == l ? size_ / 2 + 1 : size_;
      for (std::size_t k = 0; k < places; ++k) forward[k] = *(backward - k) += forward[k];
    }
  }
  for (const Stack::Bin& bin : stack.bins) {
    image(bin.layer, bin.layer)[size_ / 2] += bin.value * bin.value;
  }
  for (std::size_t group = 0; group < pull_a.size(); ++group) {
    for (int k = 0; k < 2; ++k) pull_a[group][k] = pull_b[group][k] += pull_a[group][k];
  }
}

double Correlograms::cost(const Stack& a, const Stack& b, Reach reach) {
  std::int64_t products = 0;
  sweep(a, b, reach, [&](const Stack::Bin&, const Stack::Bin* first, const Stack::Bin* last) {
    products += last - first;
  });
  return static_cast<double>(products);
}

std::span<float> Correlograms::between(int layer_a, int layer_b) {
  const std::size_t used = reach_.width() * reach_.height();
  return {&values_[size_ * (layer_a * layers_b_ + layer_b) + (size_ - used) / 2], used};
}

}  // namespace undrift::correlation
