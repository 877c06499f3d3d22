// A first reading of the caller's table: what it holds, and which of its rows can be used.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "undrift/drift.hpp"
#include "undrift/localizations.hpp"
#include "undrift/options.hpp"

namespace undrift {

/// A run of the table's rows, converted to double.
struct RowBlock {
  static constexpr std::size_t capacity = 512;
  using Values = std::array<double, capacity>;

  /// The first of them, and their number.
  std::size_t first = 0;
  std::size_t count = 0;
  Values frame, channel;
  std::array<Values, 3> position, precision;
};

/// Throws Error unless the table has frames or times, x and y.
void require_columns(const Localizations& locs);

/// Also unless it has a row, and no more than the limit.
void require_rows(const Localizations& locs);

/// Throws Error unless `value` is a whole number that a double holds exactly.
std::int64_t to_frame(double value);

inline bool usable_precision(double value) {
  return (value > 1e-12 ? 1 : 0) + (value < 1e12 ? 1 : 0) == 2;
}

/// One of a few rows that lie so far in time from the rest that they must be wrong.
struct Stray {
  std::size_t row = 0;
  double value = 0;
  double nearest = 0;
};

/// `span` is from the first to the last of the frames or times. A gap up to `harmless` makes no
/// stray, and neither does a value that is `excused`.
std::optional<Stray> find_stray(const Column& when, std::size_t count, double span, double harmless,
                                const std::function<bool(double)>& excused);

/// The first and the last frame of the trace, given the table's own. Throws Error for a stray frame
/// number, and beyond the limit.
std::pair<std::int64_t, std::int64_t> cover_frames(const Localizations& locs,
                                                   const Options& options, std::int64_t first,
                                                   std::int64_t last);

/// Decides, row by row, what is left out.
class RowFilter {
 public:
  /// What becomes of a row without a usable precision where most rows state one. A caller that sees
  /// the whole movie keeps it, and decides by its neighbours.
  enum class Unstated { leave_out, keep };

  RowFilter(const Localizations& locs, const Options& options,
            Unstated unstated = Unstated::leave_out);

  [[nodiscard]] int dims() const { return dims_; }
  [[nodiscard]] bool states_precision(int axis) const { return stated_[axis]; }

  /// Calls keep(block, i) for each usable row of [begin, end), and counts the others.
  template <class Keep>
  void scan(std::size_t begin, std::size_t end, LeftOut& left_out, const Keep& keep) const {
    RowBlock block;
    for (std::size_t from = begin; from < end; from += RowBlock::capacity) {
      read(from, end, block, true);
      for (std::size_t i = 0; i < block.count; ++i) {
        if (is_usable(block, i, left_out)) keep(block, i);
      }
    }
  }

  /// Fills `block` with the usable rows of one block's worth from `from` on, and counts the others.
  /// The precision is read only on request.
  void read_usable(std::size_t from, std::size_t end, RowBlock& block, LeftOut& left_out,
                   bool precision) const;

 private:
  bool is_usable(const RowBlock& block, std::size_t i, LeftOut& left_out) const {
    if (!in_field(block, i)) {
      ++left_out.bad_position;
    } else if (unstated_ == Unstated::leave_out && !has_precision(block, i)) {
      ++left_out.bad_precision;
    } else if (!exclude_.empty() && excluded(block, i)) {
      ++left_out.excluded;
    } else {
      return true;
    }
    return false;
  }

  [[nodiscard]] bool all_usable(const RowBlock& block) const;
  void read(std::size_t from, std::size_t end, RowBlock& block, bool precision) const;
  void bound_axis(int axis);
  [[nodiscard]] bool excluded(const RowBlock& block, std::size_t i) const;

  [[nodiscard]] bool in_field(const RowBlock& block, std::size_t i) const {
    const auto within = [&](int axis) {
      return block.position[axis][i] >= low_[axis] && block.position[axis][i] <= high_[axis];
    };
    return within(0) && within(1) && (dims_ == 2 || within(2));
  }

  [[nodiscard]] bool has_precision(const RowBlock& block, std::size_t i) const {
    const auto usable = [&](int axis) {
      return !stated_[axis] || usable_precision(block.precision[axis][i]);
    };
    return usable(0) && usable(1) && usable(2);
  }

  Localizations locs_;
  std::vector<Region> exclude_;
  Unstated unstated_;
  int dims_ = 2;
  std::array<bool, 3> stated_{};
  std::array<double, 3> low_{}, high_{};
};

}  // namespace undrift
