#include "likelihood/z_range.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "likelihood/information.hpp"
#include "likelihood/neighbourhood.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

// In nm: the interquartile range of a thin layer. Any depth of field gives a wider one.
constexpr float thin_layer = 150;
// In standard errors. The share of a smaller curvature is a ratio of two chance values.
constexpr double least_significance = 3;

Information axial_information(const Cloud& cloud, const Kernel& kernel, const Job& job) {
  return sum_pulls(Neighbourhood(cloud, 3, kernel, job), job, Information{},
                   [&](Information& sums, Row, const Pull& pull) { sums.add(pull.curvature[2]); });
}

// The fall of the corrected z with the trace, as large as the blinks allow.
double stillness(const Cloud& cloud, const std::vector<double>& drift) {
  const auto count = static_cast<double>(cloud.size());
  std::array<double, 2> mean{};
  for (const Blink& blink : cloud) {
    mean = {mean[0] + blink.position[2] / count, mean[1] + drift[blink.frame()] / count};
  }
  double depth = 0;
  double motion = Information::tiny;
  double product = 0;
  for (const Blink& blink : cloud) {
    const double z = blink.position[2] - mean[0];
    const double moved = drift[blink.frame()] - mean[1];
    depth += z * z;
    motion += moved * moved;
    product += z * moved;
  }
  return std::clamp(std::sqrt(depth / count / motion) - product / motion, 0.0, 1.0);
}

}  // namespace

ZRange measure_z_range(Cloud cloud, const Kernel& kernel, const Trace& trace, const Job& job) {
  std::erase_if(cloud, [](const Blink& blink) { return !Movie::is_known(blink.variance[1]); });
  if (cloud.empty()) return {1, 1};
  const std::vector<double>& drift = trace.value[2];
  std::vector<float> heights;
  for (const Blink& blink : cloud) heights.push_back(blink.position[2]);
  if (quantile(heights, 0.75) - quantile(heights, 0.25) < thin_layer) return {};
  const Information whole = axial_information(cloud, kernel, job);
  if (!(whole.significance() > least_significance)) return {1, 1};
  Cloud shuffled = cloud;
  for (std::size_t i = 0; i < cloud.size(); ++i) {
    const Blink& other = cloud[scramble(i, 0) % cloud.size()];
    shuffled[i].position[2] =
        other.position[2] + static_cast<float>(drift[other.frame()] - drift[cloud[i].frame()]);
  }
  return {
      std::clamp(axial_information(shuffled, kernel, job).curvature / whole.curvature, 0.0, 1.0),
      stillness(cloud, drift)};
}

}  // namespace undrift
