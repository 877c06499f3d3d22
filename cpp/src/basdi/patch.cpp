#include "basdi/patch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/dispatch.hpp"
#include "kernels/wide.hpp"
#include "runtime/numbers.hpp"

namespace undrift {

double Patch::sum() const { return kernels().summarize(values.data(), values.size(), 0).sum; }

void Patch::scale(float factor) {
  with_wide_vectors([this, factor] {
    for (float& value : values) value *= factor;
  });
}

void Patch::pad(float value) {
  for (int x = box.width; x < box.stride(); ++x) {
    for (int y = 0; y < box.height; ++y) row(y)[x] = value;
  }
}

std::vector<float> gaussian_taps(double variance) {
  if (variance <= 0) return {1};
  if (variance < 0.36) {
    const auto side = static_cast<float>(variance / 2);
    return {side, 1 - 2 * side, side};
  }
  const auto radius = static_cast<int>(std::ceil(3 * std::sqrt(variance)));
  std::vector<float> taps(2 * radius + 1);
  for (int i = 0; i <= radius; ++i)
    taps[radius - i] = taps[radius + i] = std::exp(static_cast<float>(-i * i / (2 * variance)));
  const float total = std::accumulate(taps.begin(), taps.end(), 0.0F);
  for (float& tap : taps) tap /= total;
  return taps;
}

Patch convolve(const Patch& in, std::span<const float> across, std::span<const float> down,
               const Box& box) {
  // With margins of zeros, every loop is over whole vectors.
  const Pixel margin{static_cast<int>(across.size() / 2), static_cast<int>(down.size() / 2)};
  const Patch padded = reframe(in, {{box.corner[0] - margin[0], box.corner[1] - margin[1]},
                                    box.stride() + 2 * margin[0],
                                    box.height + 2 * margin[1]});
  Patch rows({{}, box.width, padded.box.height});
  Patch out(box);
  const auto filter = [&](const Patch& from, std::span<const float> taps, int step, Patch& to) {
    for (int x = 0; x < to.box.width; x += lanes) {
      kernels().filter_strip({to.row(0) + x, to.box.stride()}, {from.row(0) + x, from.box.stride()},
                             to.box.height, taps.data(), static_cast<int>(taps.size()), step);
    }
  };
  filter(padded, across, 1, rows);
  filter(rows, down, box.stride(), out);
  out.pad(0);
  return out;
}

Patch blur(const Patch& in, double variance, bool flat) {
  const std::vector<float> across = gaussian_taps(variance);
  const std::vector<float> down = gaussian_taps(flat ? 0 : variance);
  const auto wider = static_cast<int>(across.size() / 2);
  const auto higher = static_cast<int>(down.size() / 2);
  const Box box{{in.box.corner[0] - wider, in.box.corner[1] - higher},
                in.box.width + 2 * wider,
                in.box.height + 2 * higher};
  return convolve(in, across, down, box);
}

Patch reframe(const Patch& in, const Box& box) {
  Patch out(box);
  const Pixel by{box.corner[0] - in.box.corner[0], box.corner[1] - in.box.corner[1]};
  const int left = std::max(0, -by[0]);
  const int count = std::min(box.width, in.box.width - by[0]) - left;
  for (int y = std::max(0, -by[1]); count > 0 && y < std::min(box.height, in.box.height - by[1]);
       ++y)
    std::copy_n(in.row(y + by[1]) + left + by[0], count, out.row(y) + left);
  return out;
}

Patch trim(const Patch& in) {
  const float least = 1e-6F * std::ranges::max(in.values);
  Pixel low{in.box.width, in.box.height};
  Pixel high{0, 0};
  for (int y = 0; y < in.box.height; ++y) {
    for (int x = 0; x < in.box.width; ++x) {
      if (in.row(y)[x] < least) continue;
      low = {std::min(low[0], x), std::min(low[1], y)};
      high = {std::max(high[0], x), y};
    }
  }
  return reframe(in, {{in.box.corner[0] + low[0], in.box.corner[1] + low[1]},
                      high[0] - low[0] + 1,
                      high[1] - low[1] + 1});
}

Moments moments(const Patch& posterior) {
  double total = 0;
  Moments out;
  for (int y = 0; y < posterior.box.height; ++y) {
    for (int x = 0; x < posterior.box.width; ++x) {
      const double weight = posterior.row(y)[x];
      total += weight;
      out.mean = {out.mean[0] + weight * x, out.mean[1] + weight * y};
      out.variance = {out.variance[0] + weight * x * x, out.variance[1] + weight * y * y};
    }
  }
  for (int axis = 0; axis < 2; ++axis) {
    const double mean = out.mean[axis] / total;
    out.variance[axis] = std::max(out.variance[axis] / total - mean * mean, 0.0);
    out.mean[axis] = mean + posterior.box.corner[axis];
  }
  return out;
}

std::array<double, 2> peak(const Patch& posterior) {
  const Box& box = posterior.box;
  const auto top = static_cast<int>(
      std::ranges::find(
          posterior.values,
          kernels().summarize(posterior.values.data(), posterior.values.size(), 0).high) -
      posterior.values.begin());
  constexpr int radius = 3;
  const Pixel centre{box.corner[0] + top % box.stride(), box.corner[1] + top / box.stride()};
  const Patch near = reframe(posterior, Box::around(centre, {radius, radius}));
  Moments local = moments(near);
  for (int axis = 0; axis < 2; ++axis) {
    const float* middle = near.row(radius) + radius;
    const int next = axis == 0 ? 1 : near.box.stride();
    if (local.variance[axis] > 0.3 || middle[-next] <= 0 || middle[next] <= 0) continue;
    const double before = std::log(static_cast<double>(*middle) / middle[-next]);
    const double after = std::log(static_cast<double>(*middle) / middle[next]);
    local.mean[axis] = centre[axis] + (before - after) / (2 * (before + after) + 1e-9);
  }
  return local.mean;
}

}  // namespace undrift
