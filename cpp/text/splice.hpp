// New positions spliced into the bytes of a text table, which is faster than parsing the other
// cells and printing them again, and leaves them as they were.
//
// Only the Python package reads files, so this is built into its extension and not the library.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace undrift::text {

struct Marks {
  char separator, newline, decimal;
};

/// The cell at `target` becomes the one at `source` plus the row's shift, to `digits` decimals.
struct Move {
  std::size_t source, target;
  std::span<const double> shifts;
  int digits;
};

struct Spliced {
  std::string text;
  /// Whether a target held another number than its source.
  bool replaced = false;
};

/// `data` holds whole lines, and `outline` is `data` with other bytes for the separators and line
/// ends that end nothing. `is_row` has a flag for each line and `keep` one for each row; empty
/// flags stand for all. Throws Error if the rows are not those that the shifts were made for.
Spliced splice(std::string_view data, std::string_view outline, Marks marks,
               std::vector<Move> moves, std::span<const bool> is_row, std::span<const bool> keep);

}  // namespace undrift::text
