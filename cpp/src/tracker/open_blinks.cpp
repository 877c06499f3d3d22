#include "tracker/open_blinks.hpp"

#include <bit>
#include <utility>

#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"

namespace undrift::tracking {
namespace {

// In one cell. This keeps the time linear, however crowded the frame.
constexpr int most_tried = 8;

float chi_squared(const Point& a, const Point& b) {
  float sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    sum +=
        square(a.position[axis] - b.position[axis]) / (a.variance[axis / 2] + b.variance[axis / 2]);
  }
  return sum;
}

}  // namespace

std::size_t OpenBlinks::slot(int x, int y) const { return scramble(x, y) & (table_.size() - 1); }

void OpenBlinks::start_frame(int frame, double precision, Map& map) {
  std::erase_if(blinks_, [&](const Blink& blink) {
    const bool ended = frame - blink.last > LinkRule::longest_step ||
                       frame - blink.first >= LinkRule::longest_blink;
    if (ended && blink.placed) map.add(blink.mean, blink.time);
    return ended;
  });
  per_cell_ = static_cast<float>(1 / (LinkRule::cell_side * precision));
  table_.assign(std::bit_ceil(8 * blinks_.size() + 1), -1);
  next_.resize(blinks_.size());
  for (std::size_t i = 0; i < blinks_.size(); ++i) {
    const auto [x, y, z] = blinks_[i].mean.position;
    next_[i] = std::exchange(table_[slot(cell_of(x * per_cell_), cell_of(y * per_cell_))],
                             static_cast<std::int32_t>(i));
  }
}

OpenBlinks::Blink& OpenBlinks::link(const Point& point, int frame) {
  const int left = cell_of(point.position[0] * per_cell_ - 0.5F);
  const int top = cell_of(point.position[1] * per_cell_ - 0.5F);
  float best = gate_;
  Blink* match = nullptr;
  for (int corner = 0; corner < 4; ++corner) {
    std::int32_t index = table_[slot(left + corner % 2, top + corner / 2)];
    for (int tried = 0; index >= 0 && tried < most_tried; ++tried, index = next_[index]) {
      const float distance = chi_squared(blinks_[index].mean, point);
      if (distance >= best) continue;
      best = distance;
      match = &blinks_[index];
    }
  }
  if (match == nullptr) return blinks_.emplace_back(Blink{point, {}, frame, frame});

  Point& mean = match->mean;
  const auto share = [&](int part) {
    return mean.variance[part] / (mean.variance[part] + point.variance[part]);
  };
  for (int axis = 0; axis < 3; ++axis) {
    mean.position[axis] += share(axis / 2) * (point.position[axis] - mean.position[axis]);
  }
  mean.variance = {share(0) * point.variance[0], share(1) * point.variance[1]};
  match->last = frame;
  return *match;
}

void OpenBlinks::distrust() {
  for (Blink& blink : blinks_) blink.placed = false;
}

}  // namespace undrift::tracking
