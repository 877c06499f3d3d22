#include "likelihood/edges.hpp"

#include <algorithm>
#include <atomic>

#include "runtime/numbers.hpp"

namespace undrift {
namespace {

// Up to this share of the field's width is given up to keep only what was always in view. With
// more drift than that, the edge is smeared too wide to pull.
constexpr float affordable_loss = 0.05F;
// If more blinks than this lie at the bounds, those are the sample's own and not the camera's.
constexpr double most_at_edge = 0.5;

}  // namespace

double mark_edges(Cloud& cloud, const Field& field, const Trace& trace, float radius,
                  const Job& job) {
  std::array<float, 2> low{}, high{};
  std::array<bool, 2> follows{};
  for (int axis = 0; axis < 2; ++axis) {
    const auto [least, most] = extremes<double>(trace.value[axis]);
    follows[axis] = most - least > affordable_loss * field.width(axis);
    low[axis] = field.low[axis] + radius - static_cast<float>(follows[axis] ? 0 : least);
    high[axis] = field.high[axis] - radius - static_cast<float>(follows[axis] ? 0 : most);
  }
  std::atomic<std::size_t> marked = 0;
  job.for_ranges(cloud.size(), 1 << 15, [&](std::size_t begin, std::size_t end) {
    std::size_t count = 0;
    for (std::size_t i = begin; i < end; ++i) {
      Blink& blink = cloud[i];
      const auto outside = [&](int axis) {
        const double drift = follows[axis] ? trace.value[axis][blink.frame()] : 0;
        const float at = blink.position[axis] + static_cast<float>(drift);
        return (at < low[axis] ? 1 : 0) + (at > high[axis] ? 1 : 0);
      };
      blink.at_edge = outside(0) + outside(1) > 0;
      count += blink.at_edge ? 1 : 0;
    }
    marked += count;
  });
  const double share = static_cast<double>(marked) / static_cast<double>(cloud.size() + 1);
  if (share <= most_at_edge) return share;
  for (Blink& blink : cloud) blink.at_edge = false;
  return 0;
}

}  // namespace undrift
