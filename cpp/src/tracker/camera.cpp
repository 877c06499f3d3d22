#include "tracker/camera.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/scramble.hpp"

namespace undrift::tracking {
namespace {

constexpr unsigned grid_side = 256;
constexpr float cell_side = 6;  // precisions
// A bead is lit in this share of the remembered frames, and so many times more, which matters at
// the start.
constexpr float remembered_frames = 160;
constexpr float lit_share = 0.6F;
constexpr float excess_rows = 20;

constexpr int run_length = 1024;

}  // namespace

BeadWatch::BeadWatch() : counts_(std::size_t{grid_side} * grid_side) {}

void BeadWatch::restart(double precision) {
  std::ranges::fill(counts_, 0.0F);
  frames_ = 0;
  per_cell_ = static_cast<float>(1 / (cell_side * precision));
}

void BeadWatch::next_frame() {
  weight_ *= 1 + 1 / remembered_frames;
  frames_ += weight_;
  constexpr float too_heavy = 1e12F;
  if (weight_ > too_heavy) {
    for (float& count : counts_) count = count > 1 ? count / too_heavy : 0;
    weight_ /= too_heavy;
    frames_ /= too_heavy;
  }
}

float BeadWatch::sum(int x, int y, int side) const {
  float total = 0;
  for (int row = y; row < y + side; ++row) {
    for (int column = x; column < x + side; ++column)
      total += counts_[wrapped_cell(column, row, grid_side)];
  }
  return total;
}

bool BeadWatch::sees_bead(const Point& point) {
  const float x = point.position[0] * per_cell_;
  const float y = point.position[1] * per_cell_;
  counts_[wrapped_cell(cell_of(x), cell_of(y), grid_side)] += weight_;
  const int left = cell_of(x - 0.5F);
  const int top = cell_of(y - 0.5F);
  const float near = sum(left, top, 2);
  if (near < lit_share * frames_ + excess_rows * weight_) return false;
  // A dense structure goes on beyond the four nearest cells; a bead does not.
  return near > 1.5F * (sum(left - 1, top - 1, 4) - near);
}

void Bounds::add(const Point& point) {
  const Extremes seen{point.position[0], -point.position[0], point.position[1], -point.position[1]};
  Extremes& run = runs_[count_ / run_length % 3];
  for (int side = 0; side < 4; ++side) {
    run[side] = count_ % run_length == 0 ? seen[side] : std::max(run[side], seen[side]);
  }
  if (++count_ <= run_length) {
    bounds_ = runs_[1] = runs_[2] = runs_[0];
  } else if (count_ % run_length == 0) {
    for (int side = 0; side < 4; ++side) {
      const auto [low, high] = std::minmax(runs_[0][side], runs_[1][side]);
      bounds_[side] = std::clamp(runs_[2][side], low, high);
    }
  }
}

float Bounds::area() const { return (bounds_[0] + bounds_[1]) * (bounds_[2] + bounds_[3]); }

bool Bounds::at_edge(const Point& point, float radius) const {
  const auto near = [&](std::size_t axis) {
    const float high = bounds_[2 * axis];
    const float low = -bounds_[2 * axis + 1];
    // Bounds this close together are the sample's own, and not the camera's.
    if (high - low < 4 * radius) return false;
    return point.position[axis] < low + radius || point.position[axis] > high - radius;
  };
  return near(0) || near(1);
}

float Bounds::widest_radius() const { return std::sqrt(std::max(area(), 0.0F)) / 12; }

}  // namespace undrift::tracking
