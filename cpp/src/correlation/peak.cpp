#include "correlation/peak.hpp"

#include <algorithm>
#include <vector>

#include "kernels/dispatch.hpp"
#include "runtime/numbers.hpp"

namespace undrift::correlation {
namespace {

using Taps = std::array<float, 2 * mask_reach + 1>;

// A separable filter that takes the values outside for zero.
std::vector<float> filtered(std::span<const float> values, Reach reach, const Taps& taps) {
  const int width = reach.width();
  const int height = reach.height();
  const int stride = (width + lanes - 1) / lanes * lanes + 2 * mask_reach;
  const int top = reach.y > 0 ? mask_reach : 0;
  std::vector<float> padded((height + 2 * top) * stride), along_y(height * stride + mask_reach);
  std::vector<float> both(height * stride);
  for (int y = 0; y < height; ++y)
    std::copy_n(&values[y * width], width, &padded[(y + top) * stride]);
  const auto filter_strip = kernels().filter_strip;
  for (int x = 0; x < width; x += lanes) {
    filter_strip({&along_y[x + mask_reach], stride}, {&padded[x], stride}, height,
                 &taps[mask_reach - top], 2 * top + 1, stride);
  }
  for (int x = 0; x < width; x += lanes)
    filter_strip({&both[x], stride}, {&along_y[x], stride}, height, taps.data(), 2 * mask_reach + 1,
                 1);
  std::vector<float> result(values.size());
  for (int y = 0; y < height; ++y) std::copy_n(&both[y * stride], width, &result[y * width]);
  return result;
}

Taps mask_taps(double centre) {
  Taps taps;
  for (int k = -mask_reach; k <= mask_reach; ++k) {
    taps[k + mask_reach] = static_cast<float>(mask(k - centre));
  }
  return taps;
}

const Taps& centred_mask() {
  static const Taps taps = mask_taps(0);
  return taps;
}

}  // namespace

float Correlogram::border() const {
  float sum = 0;
  for (int dy = -reach_.y; dy <= reach_.y; ++dy) sum += at(-reach_.x, dy) + at(reach_.x, dy);
  if (reach_.y == 0) return sum / 2;
  for (int dx = -reach_.x; dx <= reach_.x; ++dx) sum += at(dx, -reach_.y) + at(dx, reach_.y);
  return sum / static_cast<float>(2 * (reach_.width() + reach_.height()));
}

void Correlogram::remove_field(double height, Shift centre, Shift field) {
  const auto overlap = [&](int shift, int axis) {
    return std::max(0.0, 1 - std::abs(shift - centre[axis]) / field[axis]);
  };
  // A lone structure has no background, and its outline is no edge of the camera.
  const double at_border = (overlap(reach_.x, 0) + overlap(-reach_.x, 0)) *
                           (overlap(reach_.y, 1) + overlap(-reach_.y, 1)) / 4;
  if (height * at_border > border()) height = border() / at_border;
  if (at_border == 0) return;
  std::vector<float> across;
  for (int dx = -reach_.x; dx <= reach_.x; ++dx)
    across.push_back(static_cast<float>(overlap(dx, 0)));
  for (int dy = -reach_.y; dy <= reach_.y; ++dy) {
    const auto own = static_cast<float>(height * overlap(dy, 1));
    float* row = &at(-reach_.x, dy);
    for (std::size_t x = 0; x < across.size(); ++x) row[x] -= own * across[x];
  }
}

void Correlogram::remove_background() {
  const float level = border();
  for (float& value : values_) value -= level;
  if (reach_.y <= 2 * mask_reach) return;
  Taps box;
  box.fill(1);
  const std::vector<float> sums = filtered(values_, reach_, box);
  const auto per_inside = [](int shift, int reach) {
    return 1 / static_cast<float>(mask_reach + 1 + std::min(mask_reach, reach - std::abs(shift)));
  };
  std::vector<float> across;
  for (int dx = -reach_.x; dx <= reach_.x; ++dx) across.push_back(per_inside(dx, reach_.x));
  const float* sum = sums.data();
  for (int dy = -reach_.y; dy <= reach_.y; ++dy, sum += across.size()) {
    const float own = per_inside(dy, reach_.y);
    float* row = &at(-reach_.x, dy);
    for (std::size_t x = 0; x < across.size(); ++x) row[x] -= own * across[x] * sum[x];
  }
}

Correlogram::Moments Correlogram::moments(Shift centre) const {
  const int x0 = static_cast<int>(std::lround(centre[0]));
  const int y0 = static_cast<int>(std::lround(centre[1]));
  const Taps along_x = centre[0] == x0 ? centred_mask() : mask_taps(centre[0] - x0);
  const Taps along_y = centre[1] == y0 ? centred_mask() : mask_taps(centre[1] - y0);
  Moments all;
  const int last_x = std::min(reach_.x, x0 + mask_reach);
  const int last_y = std::min(reach_.y, y0 + mask_reach);
  for (int dy = std::max(-reach_.y, y0 - mask_reach); dy <= last_y; ++dy) {
    Moments row;
    for (int dx = std::max(-reach_.x, x0 - mask_reach); dx <= last_x; ++dx) {
      const double weight = along_x[dx - x0 + mask_reach] * at(dx, dy);
      const double x = dx - centre[0];
      row.sum += weight;
      row.x += weight * x;
      row.xx += weight * x * x;
    }
    const double weight = along_y[dy - y0 + mask_reach];
    const double y = dy - centre[1];
    all.sum += weight * row.sum;
    all.x += weight * row.x;
    all.xx += weight * row.xx;
    all.y += weight * y * row.sum;
    all.xy += weight * y * row.x;
    all.yy += weight * y * y * row.sum;
  }
  return all;
}

Correlogram::Shift Correlogram::sharpness() const {
  const Moments m = moments({0, 0});
  return {m.sum - m.xx, m.sum - m.yy};
}

std::optional<Correlogram::Shift> Correlogram::peak() const {
  const std::vector<float> smooth = filtered(values_, reach_, centred_mask());
  const auto top = std::ranges::find(smooth, extremes<float>(smooth)[1]);
  if (top == smooth.end()) return std::nullopt;
  const int highest = static_cast<int>(top - smooth.begin());
  const int row = highest / reach_.width();
  Shift centre{static_cast<double>(highest % reach_.width() - reach_.x),
               static_cast<double>(row - reach_.y)};
  // The mask sits on the centroid of what it lets through. Newton's steps get there soonest.
  for (int step = 0; step < 12; ++step) {
    if (std::abs(centre[0]) > reach_.x - 1.5 ||
        std::abs(centre[1]) > std::max(0.0, reach_.y - 1.5)) {
      break;
    }
    const Moments m = moments(centre);
    const double xx = m.sum - m.xx;
    const double yy = m.sum - m.yy;
    const double determinant = xx * yy - m.xy * m.xy;
    if (!(m.sum > 0 && xx > 0 && determinant > 0)) break;
    const Shift move{(yy * m.x + m.xy * m.y) / determinant, (xx * m.y + m.xy * m.x) / determinant};
    for (int axis = 0; axis < 2; ++axis) centre[axis] += std::clamp(move[axis], -0.4, 0.4);
    if (std::abs(move[0]) + std::abs(move[1]) < 3e-3) return centre;
  }
  return std::nullopt;
}

}  // namespace undrift::correlation
