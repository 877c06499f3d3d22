#include "ties/search.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>

#include "kernels/wide.hpp"
#include "runtime/fourier.hpp"
#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"

namespace undrift::ties {
namespace {

constexpr int size = Spectrum::size;
// In cells: the standard deviations with which the correlogram is smoothed.
constexpr std::array<double, 2> scales{0.8, 3};
// In those: peaks closer than this are one, with its rings.
constexpr double peak_radius = 6;
// The gaps between the highest chance peaks, each times its rank, are exponential variables of one
// mean. This many measure it, and a gap of this many means then has a chance of 4 in 100,000.
constexpr std::size_t rivals = 32;
constexpr double clear_gap = 12;

using Image = std::vector<std::complex<float>>;

std::size_t index_of(int x, int y) {
  return static_cast<std::size_t>(y & (size - 1)) * size + (x & (size - 1));
}

int centred(int index) { return ((index + size / 2) & (size - 1)) - size / 2; }

// Leaves the result transposed, so that doing it twice gives the image, mirrored through the
// origin.
void transform(Image& image) {
  const auto transform_columns = [&] {
    with_wide_vectors([&] { fourier_transform(image, size); });
  };
  transform_columns();
  constexpr int block = 8;
  for (int top = 0; top < size; top += block) {
    for (int x = top; x < size; ++x) {
      for (int y = top; y < std::min(top + block, x); ++y) {
        std::swap(image[index_of(x, y)], image[index_of(y, x)]);
      }
    }
  }
  transform_columns();
}

std::vector<std::uint16_t> rings_of_frequencies() {
  std::vector<std::uint16_t> rings(square<std::size_t>(size));
  for (int y = 0; y < size; ++y) {
    for (int x = 0; x < size; ++x) {
      const auto squared = static_cast<float>(square(centred(x)) + square(centred(y)));
      rings[index_of(x, y)] = static_cast<std::uint16_t>(std::sqrt(squared));
    }
  }
  return rings;
}

struct Top {
  float height;
  int x, y;
};

// The highest maxima that are `radius` apart, descending.
template <class Height>
std::vector<Top> highest(const Height& height, double radius) {
  double power = 0;
  for (int y = 0; y < size; y += 4) {
    for (int x = 0; x < size; ++x) power += square(height(x, y));
  }
  const auto floor = static_cast<float>(std::sqrt(4 * power) / size);
  std::vector<Top> all, kept;
  for (int y = 0; y < size; ++y) {
    // Branch-free, since which cells are tops is not predictable.
    std::array<int, size> columns;
    int count = 0;
    for (int x = 0; x < size; ++x) {
      columns[count] = x;
      count += height(x, y) > floor ? 1 : 0;
    }
    for (const int x : std::span(columns).first(count)) {
      float most = floor;
      for (int k = 0; k < 9; ++k) most = std::max(most, height(x + k % 3 - 1, y + k / 3 - 1));
      if (height(x, y) == most) all.push_back({most, x, y});
    }
  }
  const auto lower = [](const Top& a, const Top& b) { return a.height < b.height; };
  std::ranges::make_heap(all, lower);
  for (; !all.empty() && kept.size() < rivals + 3; all.pop_back()) {
    std::ranges::pop_heap(all, lower);
    const auto near = [&](const Top& other) {
      return std::hypot(centred(other.x - all.back().x), centred(other.y - all.back().y)) < radius;
    };
    if (std::ranges::none_of(kept, near)) kept.push_back(all.back());
  }
  // Those that are missing lie below the floor.
  kept.resize(rivals + 3, {floor, 0, 0});
  return kept;
}

template <class Height>
std::vector<Peak> clear_peaks(const Height& height, double scale, double cell) {
  const std::vector<Top> tops = highest(height, peak_radius * scale);
  double gaps = 0;
  for (std::size_t rank = 1; rank <= rivals; ++rank) {
    gaps += static_cast<double>(rank) * (tops[rank + 1].height - tops[rank + 2].height);
  }
  const double needed = clear_gap * gaps / rivals;
  std::vector<Peak> peaks;
  for (std::size_t k = 0; k < 2 && tops[k].height > tops[2].height + needed; ++k) {
    const auto [top, x, y] = tops[k];
    const auto vertex = [top = top](double before, double after) {
      return (after - before) / std::max(2 * (2 * top - before - after), 1e-30);
    };
    peaks.push_back({{cell * (centred(x) + vertex(height(x - 1, y), height(x + 1, y))),
                      cell * (centred(y) + vertex(height(x, y - 1), height(x, y + 1)))},
                     cell * scale,
                     top > tops[k + 1].height + needed});
  }
  return peaks;
}

}  // namespace

Spectrum::Spectrum(const Cloud& blinks, double cell) : values_(square<std::size_t>(size)) {
  const auto per_cell = static_cast<float>(1 / cell);
  float occupied = 0;
  for (const auto& blink : blinks) {
    auto& count = values_[index_of(cell_of(blink.position[0] * per_cell),
                                   cell_of(blink.position[1] * per_cell))];
    occupied += count.real() == 0 ? 1 : 0;
    count += 1;
  }
  // A cell counts for little more than a typical one, however often its molecules blink.
  const float typical = static_cast<float>(blinks.size() + 1) / (occupied + 1);
  for (auto& count : values_) count = count.real() / (count.real() + typical);
  transform(values_);

  static const std::vector<std::uint16_t> rings = rings_of_frequencies();
  std::vector<float> power(size, 1e-20F), gain(size);
  for (std::size_t i = 0; i < rings.size(); ++i) {
    power[rings[i]] += square(values_[i].real()) + square(values_[i].imag());
    ++gain[rings[i]];
  }
  for (int ring = 0; ring < size; ++ring) gain[ring] = std::sqrt(gain[ring] / power[ring]);
  gain[0] = 0;
  for (std::size_t i = 0; i < rings.size(); ++i) values_[i] *= gain[rings[i]];
}

// Both correlograms are real, so one transform gives the two as its real and imaginary parts.
std::array<std::vector<Peak>, 2> find_peaks(const Spectrum& earlier, const Spectrum& later,
                                            double cell) {
  std::array<std::array<float, size>, 2> filter{};
  for (int part = 0; part < 2; ++part) {
    for (int k = 0; k < size; ++k) {
      const double turn = 2 * std::numbers::pi * centred(k) / size * scales[part];
      filter[part][k] = turn * turn < 40 ? static_cast<float>(std::exp(-turn * turn / 2)) : 0;
    }
  }
  Image both(square<std::size_t>(size));
  for (int y = 0; y < size; ++y) {
    for (int x = 0; x < size; ++x) {
      const std::size_t at = index_of(x, y);
      both[at] = product(product(earlier.values()[at], std::conj(later.values()[at])),
                         {filter[0][x] * filter[0][y], filter[1][x] * filter[1][y]});
    }
  }
  transform(both);
  return {clear_peaks([&](int x, int y) { return both[index_of(x, y)].real(); }, scales[0], cell),
          clear_peaks([&](int x, int y) { return both[index_of(x, y)].imag(); }, scales[1], cell)};
}

}  // namespace undrift::ties
