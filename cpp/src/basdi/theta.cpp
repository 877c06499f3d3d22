#include "basdi/theta.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/numbers.hpp"

namespace undrift {
namespace {

void require_pixels(double pixels) {
  if (pixels <= limits::image_pixels) return;
  throw Error("the image would have " + to_text(pixels) + " pixels, and at most " +
              to_text(limits::image_pixels) + " can be kept; choose a larger pixel_size");
}

}  // namespace

void require_theta_fits(const Field& field, int channels, double pixel_size) {
  require_pixels(channels * square(field.side() / pixel_size));
}

Theta render_theta(const Em& em, const Field& field, double pixel_size, const Job& job) {
  Theta theta;
  theta.shape[0] = em.grid.layers;
  Pixel low{};
  for (int axis = 0; axis < 2; ++axis) {
    const auto along = [&](const Moments& shift) { return shift.mean[axis]; };
    const auto [least, most] = std::ranges::minmax(em.shifts, {}, along);
    low[axis] = static_cast<int>(std::floor(field.low[axis] / pixel_size + along(least))) - 1;
    const double high = std::ceil(field.high[axis] / pixel_size + along(most)) + 1;
    theta.shape[2 - axis] = static_cast<std::size_t>(high - low[axis]);
    theta.corner[axis] = low[axis] * pixel_size;
  }
  const std::size_t height = theta.shape[1];
  const std::size_t width = theta.shape[2];
  require_pixels(static_cast<double>(theta.shape[0] * height) * static_cast<double>(width));

  Image image(job.threads());
  maximize(em.grid, em.posteriors, 0, image, job);
  theta.values.resize(theta.shape[0] * height * width);
  job.for_each(theta.shape[0] * height, [&](std::size_t row) {
    const int y = low[1] + static_cast<int>(row % height);
    for (std::size_t x = 0; x < width; ++x) {
      theta.values[row * width + x] =
          image.at(static_cast<int>(row / height), {low[0] + static_cast<int>(x), y});
    }
  });
  const double total = std::accumulate(theta.values.begin(), theta.values.end(), 1e-30);
  for (float& value : theta.values) value = static_cast<float>(value / total);
  return theta;
}

}  // namespace undrift
