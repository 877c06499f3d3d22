#include "tracker/map.hpp"

#include <limits>
#include <numeric>

#include "kernels/dispatch.hpp"

namespace undrift::tracking {
namespace {

// In precisions. The narrowest kernel then meets four cells.
constexpr double cell_side = 10;
// Fills the lanes of a cell that hold no blink yet.
constexpr Point nowhere{{1e9F, 1e9F, 0}, {1, 1}};

constexpr int sum_rows = sizeof(NeighbourSums) / sizeof(NeighbourSums::density);

}  // namespace

// The values are touched here, so that no push has to wait for the system to supply a page.
Map::Map(int dims)
    : dims_(dims),
      cell_floats_(dims == 3 ? axial_column + lanes : z_column),
      values_((std::size_t{side} * side + 1) * cell_floats_),
      seen_(std::size_t{side} * side) {}

void Map::restart(double precision) {
  std::ranges::fill(seen_, 0);
  added_ = 0;
  per_cell_ = static_cast<float>(1 / (cell_side * precision));
}

void Map::write(std::size_t index, const Point& point, float time) {
  float* x = &values_[index];
  x[0] = point.position[0];
  x[y_column] = point.position[1];
  x[lateral_column] = Kernel::reach_per_variance * point.variance[0];
  x[time_column] = time;
  if (dims_ == 2) return;
  x[z_column] = point.position[2];
  x[axial_column] = Kernel::reach_per_variance * point.variance[1];
}

void Map::add(const Point& blink, float time) {
  const std::size_t cell = wrapped_cell(cell_of(blink.position[0] * per_cell_),
                                        cell_of(blink.position[1] * per_cell_), side);
  std::uint32_t& seen = seen_[cell];
  if (seen == std::numeric_limits<std::uint32_t>::max()) return;
  for (int lane = 0; seen == 0 && lane < lanes; ++lane) {
    write(cell * cell_floats_ + lane, nowhere, 0);
  }
  // Reservoir sampling.
  const std::uint32_t lane = seen < lanes ? seen : scramble(added_, 0) % (seen + 1);
  if (lane < lanes) write(cell * cell_floats_ + lane, blink, time);
  ++seen;
  ++added_;
}

// The kernel is symmetric, so a cell's blinks fill its lanes and `point` is their one neighbour.
View Map::look(const Point& point, float time, const Kernel& kernel) {
  const std::size_t own = seen_.size() * cell_floats_;
  write(own, point, time);
  const float* x = values_.data();
  const float radius = kernel.radius();
  const PointColumns columns{x,
                             x + y_column,
                             dims_ == 3 ? x + z_column : nullptr,
                             x + lateral_column,
                             dims_ == 3 ? x + axial_column : nullptr,
                             x + time_column,
                             Kernel::reach_per_variance * kernel.blur_variance(),
                             radius * radius,
                             kernel.blind_frames};
  const PointRun run{own, own + 1, 1};
  const Kernels& vector = kernels();
  NeighbourSums all{};
  for_each_cell(point, radius, [&](std::size_t cell) {
    if (seen_[cell] == 0) return;
    NeighbourSums sums;
    for (int lane = 0; lane < lanes; lane += vector.width)
      vector.sum_neighbours(columns, cell * cell_floats_, lane, &run, 1, sums);
    const float stands_for = std::max(static_cast<float>(seen_[cell]) / lanes, 1.0F);
    vector.add_strip({reinterpret_cast<float*>(&all), lanes},
                     {reinterpret_cast<const float*>(&sums), lanes}, sum_rows, stands_for);
  });

  const auto total = [](const auto& row) { return std::reduce(row, row + lanes); };
  const float density = total(all.density);
  const float per = 1 / (density + 1e-12F / square(radius));
  const auto mean = [&](const auto& row) { return per * total(row); };
  const float lateral = mean(all.stiffness[0]);
  const float axial = mean(all.stiffness[1]);
  const float partner = kernel.typical_variance / 3 + kernel.blur_variance();
  const float kept = square(radius) / (Kernel::reach_per_variance * (point.variance[0] + partner));
  return {density,
          square(std::min(kept, 1.0F)),
          {-mean(all.slope[0]), -mean(all.slope[1]), -mean(all.slope[2])},
          {lateral, axial},
          {lateral - mean(all.spread[0]), lateral - mean(all.spread[1]),
           axial - mean(all.spread[2]), -mean(all.spread[3])}};
}

}  // namespace undrift::tracking
