// Order statistics, running sums, and numbers as they appear in messages.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

namespace undrift {

template <class T>
constexpr T square(T value) {
  return value * value;
}

/// The value below which `share` of them lie. Reorders `values`, which must not be empty.
template <class T>
T quantile(std::vector<T>& values, double share) {
  const auto rank = std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), values.begin() + rank, values.end());
  return values[rank];
}

template <class T>
T median(std::vector<T> values) {
  return quantile(values, 0.5);
}

/// out[t] = the sum over s of in[s] * decay^|t - s|.
inline std::vector<double> exponential_sums(std::span<const double> in, double decay) {
  // Flushed before it turns subnormal in a long gap, which would be very slow.
  const auto carry = [&](double sum) { return std::abs(sum) > 1e-200 ? decay * sum : 0; };
  std::vector<double> out(in.size());
  double sum = 0;
  for (std::size_t t = 0; t < in.size(); ++t) out[t] = sum = carry(sum) + in[t];
  sum = 0;
  for (std::size_t t = in.size(); t-- > 0;) {
    out[t] += carry(sum);
    sum = carry(sum) + in[t];
  }
  return out;
}

/// Three significant digits, with whole numbers written out.
inline std::string to_text(double value) {
  std::array<char, 32> text{};
  const bool whole = std::abs(value) >= 999.5 && std::abs(value) < 1e15;
  std::snprintf(text.data(), text.size(), whole ? "%.0f" : "%.3g", value);
  return text.data();
}

}  // namespace undrift
