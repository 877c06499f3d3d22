#include "data/movie.hpp"

#include <algorithm>

namespace undrift {
namespace {

template <class T>
void remove_from(Buffer<T>& column, std::span<const Row> rows) {
  if (column.empty()) return;
  auto out = column.begin() + rows.front();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto end = i + 1 < rows.size() ? column.begin() + rows[i + 1] : column.end();
    out = std::copy(column.begin() + rows[i] + 1, end, out);
  }
  column.erase(out, column.end());
}

template <class T>
Buffer<T> select_from(const Buffer<T>& column, std::span<const Row> rows) {
  Buffer<T> out(column.empty() ? 0 : rows.size());
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = column[rows[i]];
  return out;
}

}  // namespace

int Movie::frame_of(Row row) const {
  return static_cast<int>(std::ranges::upper_bound(frame_start, row) - frame_start.begin()) - 1;
}

std::vector<int> cut_by_rows(std::span<const Row> frame_start, std::size_t rows) {
  const auto last = frame_start.end() - 1;
  std::vector<int> cuts{0};
  for (auto cut = frame_start.begin(); cut != last;) {
    const auto next = std::lower_bound(cut + 1, last, *cut + rows);
    if (next == last && cuts.size() > 1 && 2 * std::size_t{*last - *cut} < rows) cuts.pop_back();
    cuts.push_back(static_cast<int>(next - frame_start.begin()));
    cut = next;
  }
  return cuts;
}

Movie Movie::select(std::span<const Row> rows) const {
  const auto take = [&](const auto& column) { return select_from(column, rows); };
  Movie out{dims,
            channels,
            first_frame,
            frame_start,
            {take(position[0]), take(position[1]), take(position[2])},
            origin,
            extent,
            take(lateral_variance),
            take(axial_variance),
            take(channel),
            precision,
            has_blinks,
            left_out,
            camera_marks,
            {take(stated_variance[0]), take(stated_variance[1])},
            typical_stated,
            clock,
            table_rows,
            stated_is_least};
  Row kept = 0;
  for (Row& start : out.frame_start) {
    while (kept < rows.size() && rows[kept] < start) ++kept;
    start = kept;
  }
  return out;
}

void Movie::remove(std::span<const Row> rows) {
  if (rows.empty()) return;
  for (Buffer<float>& axis : position) remove_from(axis, rows);
  remove_from(lateral_variance, rows);
  remove_from(axial_variance, rows);
  for (Buffer<float>& part : stated_variance) remove_from(part, rows);
  remove_from(channel, rows);
  Row removed = 0;
  for (Row& start : frame_start) {
    while (removed < rows.size() && rows[removed] < start) ++removed;
    start -= removed;
  }
}

}  // namespace undrift
