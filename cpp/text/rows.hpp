// A table of numbers as text. A small run would otherwise spend a fifth of its time importing a
// library for this alone.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace undrift::text {

/// Lines of `columns` comma-separated values each, which read back exactly.
/// The first `whole` columns hold integers, and get no decimal point.
std::string print_rows(std::span<const double> values, std::size_t columns, std::size_t whole);

}  // namespace undrift::text
