// Order statistics, running sums, and numbers as they appear in messages.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtime/scramble.hpp"

namespace undrift {

template <class T>
constexpr T square(T value) {
  return value * value;
}

/// The one that is nearer to 0, or 0 if their signs differ.
constexpr double minmod(double a, double b) {
  return std::clamp(a, std::min(b, 0.0), std::max(b, 0.0));
}

/// As std::nth_element, whose branches are mispredicted half of the time. These partitions have
/// none.
template <class T>
void select_rank(T* first, T* nth, T* last) {
  constexpr int least_count = 8;
  // Equal values cannot be parted this way.
  bool stalled = false;
  for (int round = 0; round < 32 && last - first > least_count; ++round) {
    const auto any = [&](int k) { return first[scramble(round, k) % (last - first)]; };
    const auto [low, high] = std::minmax({any(0), any(1)});
    const T pivot = std::clamp(any(2), low, high);
    T* end = first;
    for (T* at = first; at != last; ++at) {
      std::swap(*at, *end);
      end += *end < pivot ? 1 : 0;
    }
    if (end == first && std::exchange(stalled, true)) break;
    (nth < end ? last : first) = end;
  }
  std::nth_element(first, nth, last);
}

/// The value below which `share` of them lie. Reorders `values`, which must not be empty.
template <class T>
T quantile(std::vector<T>& values, double share) {
  const auto rank = std::lround(share * static_cast<double>(values.size() - 1));
  // Near an end, a small heap rejects nearly every value at one comparison.
  const std::ptrdiff_t above = std::ssize(values) - 1 - rank;
  if (100 * rank < above) {
    std::partial_sort(values.begin(), values.begin() + rank + 1, values.end());
  } else if (100 * above < rank) {
    std::partial_sort(values.rbegin(), values.rbegin() + above + 1, values.rend(), std::greater{});
  } else {
    select_rank(values.data(), values.data() + rank, values.data() + values.size());
  }
  return values[rank];
}

template <class T>
T median(std::vector<T> values) {
  return quantile(values, 0.5);
}

/// out[t] = the sum over s of in[s] * decay^|t - s|.
inline std::vector<double> exponential_sums(std::span<const double> in, double decay) {
  // Keeps a sum from turning subnormal in a long gap, which would be very slow.
  constexpr double floor = 1e-200;
  std::vector<double> out(in.size());
  double before = 0;
  double after = 0;
  for (std::size_t t = 0, back = in.size(); back-- > 0; ++t) {
    out[t] += before = decay * before + (in[t] + floor);
    out[back] += decay * after;
    after = decay * after + (in[back] + floor);
  }
  return out;
}

/// The least and the greatest, as std::ranges::minmax, but in vectors. `values` must not be empty.
template <class T>
std::array<T, 2> extremes(std::span<const T> values) {
  constexpr std::size_t width = 8;
  std::array<T, width> low, high;
  low.fill(values.back());
  high.fill(values.back());
  const auto take = [&](std::size_t first, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      low[i] = values[first + i] < low[i] ? values[first + i] : low[i];
      high[i] = values[first + i] > high[i] ? values[first + i] : high[i];
    }
  };
  std::size_t first = 0;
  for (; first + width <= values.size(); first += width) take(first, width);
  take(first, values.size() - first);
  return {std::ranges::min(low), std::ranges::max(high)};
}

/// Three significant digits, with whole numbers written out.
inline std::string to_text(double value) {
  std::array<char, 32> text{};
  const bool whole = std::abs(value) >= 999.5 && std::abs(value) < 1e15;
  std::snprintf(text.data(), text.size(), whole ? "%.0f" : "%.3g", value);
  return text.data();
}

}  // namespace undrift
