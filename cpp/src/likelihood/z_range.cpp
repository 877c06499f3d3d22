#include "likelihood/z_range.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "likelihood/information.hpp"
#include "likelihood/neighbourhood.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

// In nm: the interquartile range of a thin layer. Any depth of field gives a wider one.
constexpr float thin_layer = 150;

Information axial_information(const Cloud& cloud, const Kernel& kernel, const Job& job) {
  return sum_views(
      Neighbourhood(cloud, 3, kernel, job), job, Information{},
      [&](Information& sums, Row, const View& view) { sums.add(Pull(view, kernel).curvature[2]); });
}

}  // namespace

double share_of_z_range(const Choice& choice, const Job& job) {
  Cloud shuffled = choice.sample;
  std::vector<float> heights;
  for (const Blink& blink : shuffled) {
    if (Movie::is_known(blink.variance[1])) heights.push_back(blink.position[2]);
  }
  if (heights.empty()) return 1;
  if (quantile(heights, 0.75) - quantile(heights, 0.25) < thin_layer) return 0;
  for (std::size_t i = 1; i < shuffled.size(); ++i) {
    Blink& other = shuffled[scramble(i, 0) % (i + 1)];
    std::swap(shuffled[i].position[2], other.position[2]);
    std::swap(shuffled[i].variance[1], other.variance[1]);
  }
  const double whole = axial_information(choice.sample, choice.kernel, job).curvature;
  if (!(whole > 0)) return 1;
  return std::clamp(axial_information(shuffled, choice.kernel, job).curvature / whole, 0.0, 1.0);
}

}  // namespace undrift
