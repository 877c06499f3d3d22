#include <cstdint>
#include <utility>

#include "boundary.hpp"
#include "handles.hpp"

using namespace undrift;
using namespace undrift::c;

namespace {

constexpr std::array column_names{"frame",       "x",           "y",       "z",    "precision x",
                                  "precision y", "precision z", "channel", "time", "blink"};

template <class T>
Column column_of(const void* values, long long stride) {
  // Further apart than this, two values cannot be rows of one table.
  constexpr long long widest = 1 << 20;
  constexpr auto bytes = static_cast<long long>(sizeof(T));
  if (stride < bytes || stride > widest) {
    throw Refusal("the stride is " + std::to_string(stride) + " bytes; it must be from " +
                  std::to_string(bytes) + " to " + std::to_string(widest));
  }
  return {static_cast<const T*>(values), static_cast<std::ptrdiff_t>(stride)};
}

// In the order of undrift_type.
constexpr std::array column_makers{column_of<double>,       column_of<float>,
                                   column_of<std::int8_t>,  column_of<std::uint8_t>,
                                   column_of<std::int16_t>, column_of<std::uint16_t>,
                                   column_of<std::int32_t>, column_of<std::uint32_t>,
                                   column_of<std::int64_t>, column_of<std::uint64_t>};

undrift_table::Entry& entry_of(undrift_table* table, int column) {
  return given(table, "table").entries[one_of(column, UNDRIFT_BLINK, "column")];
}

}  // namespace

Localizations undrift_table::view() const {
  const auto longest = std::ranges::max_element(entries, {}, &Entry::count);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].count == 0 || entries[i].count == longest->count) continue;
    throw Refusal("the column " + std::string(column_names[i]) + " has " +
                  std::to_string(entries[i].count) + " values, but " +
                  column_names[longest - entries.begin()] + " has " +
                  std::to_string(longest->count));
  }
  Localizations locs;
  locs.count = longest->count;
  locs.frame = entries[UNDRIFT_FRAME].column;
  for (int axis = 0; axis < 3; ++axis) {
    locs.position[axis] = entries[UNDRIFT_X + axis].column;
    locs.precision[axis] = entries[UNDRIFT_PRECISION_X + axis].column;
  }
  locs.channel = entries[UNDRIFT_CHANNEL].column;
  locs.time = entries[UNDRIFT_TIME].column;
  locs.blink = entries[UNDRIFT_BLINK].column;
  return locs;
}

int undrift_table_create(undrift_table** table) {
  return created(table, [] { return undrift_table{}; });
}

void undrift_table_free(undrift_table* table) { delete table; }

int undrift_table_set(undrift_table* table, int column, const double* values, long long count) {
  return guarded([&] {
    undrift_table::Entry& entry = entry_of(table, column);
    const std::size_t length = length_of(values, count, "values");
    auto copy = std::make_shared<const std::vector<double>>(values, values + length);
    entry = {length > 0 ? Column(copy->data()) : Column(), length, copy};
  });
}

int undrift_table_view(undrift_table* table, int column, const void* values, int type,
                       long long count, long long stride) {
  return guarded([&] {
    undrift_table::Entry& entry = entry_of(table, column);
    const std::size_t length = length_of(values, count, "values");
    const Column view = column_makers[one_of(type, UNDRIFT_UINT64, "type")](values, stride);
    entry = {length > 0 ? view : Column(), length, nullptr};
  });
}

int undrift_table_set_span(undrift_table* table, double first, double last) {
  return guarded([&] {
    if (!(first <= last)) throw Refusal("a span needs two numbers, with the smaller first");
    given(table, "table").span = {first, last};
  });
}
