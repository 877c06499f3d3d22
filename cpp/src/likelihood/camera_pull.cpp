#include "likelihood/camera_pull.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "data/compare.hpp"
#include "likelihood/edges.hpp"
#include "likelihood/information.hpp"
#include "likelihood/neighbourhood.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

// The background is seen through a kernel this many steps wider than the chosen one, which rounds
// off a rim's curvature by as many times as it is wider.
constexpr int wider = 2;
// In standard errors.
constexpr double evident_density = 3.2;
constexpr int parts = 64;

struct Seen {
  float belief, curvature;
};

std::vector<Seen> look(const Cloud& cloud, const Kernel& kernel, const Job& job) {
  std::vector<Seen> seen(cloud.size());
  sum_pulls(Neighbourhood(cloud, 2, kernel, job, Purpose::check), job, 0,
            [&](int, Row i, const Pull& pull) {
              seen[i] = {pull.weight > 0 ? pull.belief : 0, pull.lateral_curvature()};
            });
  return seen;
}

// For the raw positions, and for their mirror image.
using Mirrored = std::array<std::vector<Seen>, 2>;

Mirrored look_both_ways(const Cloud& corrected, const Trace& trace, const Kernel& kernel,
                        const Job& job) {
  Mirrored seen;
  job.for_each(2, [&](std::size_t side) {
    Cloud cloud = corrected;
    shift_along(cloud, trace, side == 0 ? 1 : -1);
    seen[side] = look(cloud, kernel, job);
  });
  return seen;
}

// The half of the blinks that have the fewest neighbours.
Cloud background_of(const Cloud& sample, const Kernel& kernel, const Job& job) {
  std::vector<float> densities =
      Neighbourhood(sample, 2, kernel, job, Purpose::check).densities(job);
  for (std::size_t i = 0; i < sample.size(); ++i) densities[i] *= sample[i].at_edge ? 0 : 1;
  const float most = median(densities);
  Cloud sparse;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (densities[i] <= most) sparse.push_back(sample[i]);
  }
  return sparse;
}

}  // namespace

float long_lag(const LinkedMovie& linked) {
  return std::max(0.5F, static_cast<float>(linked.movie.frames()) /
                            static_cast<float>(8 * (linked.seams.size() + 1)));
}

Kernel long_lag_kernel(const LinkedMovie& linked, Kernel kernel, int step, std::size_t blinks) {
  kernel.step = step;
  kernel.flatten = false;
  kernel.near_frames = 0;
  kernel.blind_frames = long_lag(linked);
  const float one_neighbour = 1 / (Kernel::reach_per_variance * square(kernel.width()));
  const float mean = Kernel::mass * static_cast<float>(blinks) / square(linked.field.side());
  kernel.background = std::max(mean, one_neighbour / 2);
  return kernel;
}

CameraPull measure_camera_pull(const LinkedMovie& linked, const Cloud& sample, const Trace& trace,
                               const Kernel& kernel, const Job& job) {
  const auto at_step = [&](int wide, const Cloud& cloud) {
    return long_lag_kernel(linked, kernel, wide, cloud.size());
  };
  CameraPull pull;

  Cloud sparse = background_of(sample, at_step(kernel.step, sample), job);
  Kernel wide = at_step(kernel.step + wider, sparse);
  mark_edges(sparse, linked.field, trace, wide.radius(), job);
  const auto [raw, mirrored] = look_both_ways(sparse, trace, wide, job);
  // Neighbours share their luck, so the standard error comes from parts of the field.
  const float per_side = 1 / std::max(linked.field.side() / 32, 2 * wide.radius());
  std::array<double, parts> gains{};
  double gain = 0;
  double matched = Information::tiny;
  double curvature = 0;
  for (std::size_t i = 0; i < sparse.size(); ++i) {
    const auto& [x, y, z] = sparse[i].position;
    const double own = std::log((1 + 1e-6F - mirrored[i].belief) / (1 + 1e-6F - raw[i].belief));
    gains[scramble(cell_of(x * per_side), cell_of(y * per_side)) % parts] += own;
    gain += own;
    matched += (raw[i].belief + mirrored[i].belief) / 2;
    curvature += raw[i].curvature / 2;
  }
  const double per_blink = wide.width() / kernel.width() / matched;
  pull.background_curvature = curvature * per_blink;
  // The two positions of a pair differ by twice the drift between them.
  const double squared_lag = 2 * square(lateral_motion(linked.movie, trace));
  if (gain > evident_density * error_of_sum(gains))
    pull.still_curvature = gain * per_blink / (2 * squared_lag);
  return pull;
}

}  // namespace undrift
