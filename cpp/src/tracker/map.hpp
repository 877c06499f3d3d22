// The earlier blinks, in memory of a fixed size.
//
// The field is cut into cells, on a grid that wraps around. Each cell keeps a uniform sample of the
// blinks that fell into it, which stands for them all. Nothing is ever sorted, grown or rebuilt.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/kernels.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/scramble.hpp"
#include "tracker/point.hpp"

namespace undrift::tracking {

class Map {
 public:
  explicit Map(int dims);

  /// Forgets all blinks, and fits the cells to the lateral `precision`.
  void restart(double precision);

  void add(const Point& blink, float time);

  /// The number of blinks that it stands for.
  [[nodiscard]] double size() const { return static_cast<double>(added_); }
  /// Beyond this radius, the grid would meet itself.
  [[nodiscard]] float widest_radius() const { return (side / 2.0F - 1) / per_cell_; }

  /// The density of the blinks at `point`.
  View look(const Point& point, float time, const Kernel& kernel);

  /// Calls visit(x, y, z) for the kept blinks within `radius` of `point` along x and y, and for
  /// some others. Returns the work done, in cells and blinks.
  template <class Visit>
  std::size_t for_each_near(const Point& point, float radius, const Visit& visit) const {
    std::size_t work = 0;
    for_each_cell(point, radius, [&](std::size_t cell) {
      const float* x = &values_[cell * cell_floats_];
      const std::size_t kept = std::min<std::size_t>(seen_[cell], lanes);
      for (std::size_t i = 0; i < kept; ++i) {
        visit(x[i], x[y_column + i], dims_ == 3 ? x[z_column + i] : 0);
      }
      work += kept + 1;
    });
    return work;
  }

 private:
  static constexpr unsigned side = 256;
  /// A cell is one vector of each column, so that the kernel takes it whole.
  static constexpr std::size_t y_column = lanes;
  static constexpr std::size_t lateral_column = y_column + lanes;
  static constexpr std::size_t time_column = lateral_column + lanes;
  static constexpr std::size_t z_column = time_column + lanes;
  static constexpr std::size_t axial_column = z_column + lanes;

  template <class Visit>
  void for_each_cell(const Point& point, float radius, const Visit& visit) const {
    const auto cell = [&](int axis, float offset) {
      return cell_of((point.position[axis] + offset) * per_cell_);
    };
    const int left = cell(0, -radius);
    const int right = cell(0, radius);
    const int bottom = cell(1, radius);
    for (int y = cell(1, -radius); y <= bottom; ++y) {
      for (int x = left; x <= right; ++x) visit(wrapped_cell(x, y, side));
    }
  }

  void write(std::size_t index, const Point& point, float time);

  int dims_;
  std::size_t cell_floats_;
  /// The cells, and one more for the point that is looked at.
  std::vector<float> values_;
  std::vector<std::uint32_t> seen_;
  std::int64_t added_ = 0;
  float per_cell_ = 1;
};

}  // namespace undrift::tracking
