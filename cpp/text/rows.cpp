#include "rows.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <string_view>

namespace undrift::text {
namespace {

using Buffer = std::array<char, 32>;

std::string_view digits(double value, Buffer& buffer) {
  char* const begin = buffer.data();
#ifdef __cpp_lib_to_chars
  const double size = std::abs(value);
  const bool plain = size == 0 || (size >= 1e-5 && size < 1e16);
  const auto form = plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {begin, std::to_chars(begin, begin + buffer.size(), value, form).ptr};
#else
  // Before macOS 13.3, std::to_chars writes only integers. printf heeds the locale.
  char* const end = begin + std::snprintf(begin, buffer.size(), "%.17g", value);
  std::replace(begin, end, ',', '.');
  return {begin, end};
#endif
}

}  // namespace

std::string print_rows(std::span<const double> values, std::size_t columns, std::size_t whole) {
  std::string out;
  out.reserve(20 * values.size());
  Buffer buffer;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::size_t column = index % columns;
    const std::string_view text = std::isnan(values[index]) ? "NaN" : digits(values[index], buffer);
    out += text;
    // Readers take a column without a point for integers.
    if (column >= whole && text.find_first_not_of("-0123456789") == std::string_view::npos) {
      out += ".0";
    }
    out += column + 1 < columns ? ',' : '\n';
  }
  return out;
}

}  // namespace undrift::text
