// Blinks by square cells, for finding those near a few places.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "data/blinks.hpp"
#include "runtime/scramble.hpp"

namespace undrift {

class CellIndex {
 public:
  struct Entry {
    float x, y;
    Row index;
    std::uint16_t layer;
  };

  /// A search is quickest where its `reach` is a half to a few times `side`.
  CellIndex(const Cloud& cloud, float side);

  /// Calls visit(entry) for each blink that is nearer than `reach` to the place on both axes.
  template <class Visit>
  void for_each_near(float x, float y, float reach, const Visit& visit) const {
    // The cells wrap around, so that any field fits.
    const auto cells = [&](float at) {
      const int first = cell_of((at - reach) * per_side_);
      return std::array{first, std::min(cell_of((at + reach) * per_side_), first + cells_ - 1)};
    };
    const auto [left, right] = cells(x);
    const auto [bottom, top] = cells(y);
    for (int row = bottom; row <= top; ++row) {
      for (int column = left; column <= right; ++column) {
        const std::size_t cell = slot(column, row);
        for (Row i = start_[cell]; i < start_[cell + 1]; ++i) {
          const Entry& entry = entries_[i];
          if (std::max(std::abs(entry.x - x), std::abs(entry.y - y)) < reach) visit(entry);
        }
      }
    }
  }

 private:
  [[nodiscard]] std::size_t slot(int column, int row) const {
    return static_cast<std::size_t>(row & (cells_ - 1)) * cells_ + (column & (cells_ - 1));
  }

  float per_side_;
  // Along each side; a power of two.
  int cells_;
  std::vector<Row> start_;
  Buffer<Entry> entries_;
};

}  // namespace undrift
