#include "rows.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <string_view>

namespace undrift::text {
namespace {

void print(double value, bool whole, std::string& out) {
  if (std::isnan(value)) {
    out += "NaN";
    return;
  }
  const double size = std::abs(value);
  const bool plain = size == 0 || (size >= 1e-5 && size < 1e16);
  const auto form = plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 32> buffer;
  char* const begin = buffer.data();
  const std::string_view text(begin, std::to_chars(begin, begin + buffer.size(), value, form).ptr);
  out += text;
  // Readers take a column without a point for integers.
  if (plain && !whole && text.find('.') == std::string_view::npos) out += ".0";
}

}  // namespace

std::string print_rows(std::span<const double> values, std::size_t columns, std::size_t whole) {
  std::string out;
  out.reserve(20 * values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::size_t column = index % columns;
    print(values[index], column < whole, out);
    out += column + 1 < columns ? ',' : '\n';
  }
  return out;
}

}  // namespace undrift::text
