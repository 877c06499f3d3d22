#include "data/cell_index.hpp"

#include <bit>
#include <numeric>

namespace undrift {

CellIndex::CellIndex(const Cloud& cloud, float side)
    : per_side_(1 / side),
      cells_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::sqrt(cloud.size())) + 1))),
      start_(static_cast<std::size_t>(cells_) * cells_ + 2),
      entries_(cloud.size()) {
  const auto slot_of = [&](const Blink& blink) {
    return slot(cell_of(blink.position[0] * per_side_), cell_of(blink.position[1] * per_side_));
  };
  for (const Blink& blink : cloud) ++start_[slot_of(blink) + 2];
  std::partial_sum(start_.begin(), start_.end(), start_.begin());
  for (Row i = 0; i < cloud.size(); ++i) {
    const Blink& blink = cloud[i];
    entries_[start_[slot_of(blink) + 1]++] = {blink.position[0], blink.position[1], i, blink.layer};
  }
}

}  // namespace undrift
