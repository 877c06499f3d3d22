#include "tracker/reacquisition.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace undrift::tracking {
namespace {

constexpr std::array<float, 3> reaches{200, 800, 3200};  // nm
constexpr int most_bins = 96;                            // along one axis
// The blinks in a round double each time that all reaches have been tried.
constexpr std::size_t first_round_size = 24;
constexpr std::size_t most_doublings = 4;
// In cells and blinks of the map.
constexpr std::size_t work_per_frame = 60'000;

}  // namespace

void Reacquisition::Histogram::open(const Vector& around, float new_reach, float finest) {
  centre = around;
  reach = new_reach;
  side = static_cast<int>(std::clamp<float>(2 * reach / finest, 5, most_bins));
  votes.assign(static_cast<std::size_t>(side) * side, 0);
}

std::size_t Reacquisition::Histogram::vote(const Point& blink, const Map& map) {
  const Point at = blink.less(centre);
  const float per_bin = 1 / bin();
  const auto end = static_cast<float>(side);
  return map.for_each_near(at, reach, [&](float x, float y, float) {
    const float column = (at.position[0] - x + reach) * per_bin;
    const float row = (at.position[1] - y + reach) * per_bin;
    if (column >= 0 && column < end && row >= 0 && row < end) {
      ++votes[static_cast<int>(row) * side + static_cast<int>(column)];
    }
  });
}

Vector Reacquisition::Histogram::peak() const {
  const auto along = [&](int i) { return votes[i - 1] + 2 * votes[i] + votes[i + 1]; };
  float most = 0;
  Vector best = centre;
  for (int row = 1; row + 1 < side; ++row) {
    for (int column = 1; column + 1 < side; ++column) {
      const int i = row * side + column;
      const float smoothed = along(i - side) + 2 * along(i) + along(i + side);
      if (smoothed <= most) continue;
      most = smoothed;
      best = {centre[0] - reach + (column + 0.5) * bin(), centre[1] - reach + (row + 0.5) * bin()};
    }
  }
  return best;
}

Reacquisition::Reacquisition() {
  histogram_.votes.resize(std::size_t{most_bins} * most_bins);
  blinks_.reserve(first_round_size << most_doublings);
}

void Reacquisition::restart() {
  blinks_.clear();
  voted_ = round_ = 0;
}

std::size_t Reacquisition::round_size() const {
  return first_round_size << std::min(round_ / reaches.size(), most_doublings);
}

void Reacquisition::add(const Point& blink) {
  if (blinks_.size() < round_size()) blinks_.push_back(blink);
}

double Reacquisition::axial_offset(const Map& map, const Vector& lateral, float width,
                                   float depth) const {
  constexpr int bins = 256;
  constexpr float middle = bins / 2.0F;
  std::array<float, bins> votes{};
  const float near = 2 * width;
  for (const Point& blink : blinks_) {
    const Point at = blink.less(lateral);
    map.for_each_near(at, near, [&](float x, float y, float z) {
      const float bin = (at.position[2] - z) / depth + middle;
      const bool close = std::abs(at.position[0] - x) < near && std::abs(at.position[1] - y) < near;
      if (close && bin >= 0 && bin < bins) ++votes[static_cast<int>(bin)];
    });
  }
  float most = 0;
  double best = 0;
  for (int i = 2; i + 2 < bins; ++i) {
    const float smoothed =
        votes[i - 2] + 2 * votes[i - 1] + 3 * votes[i] + 2 * votes[i + 1] + votes[i + 2];
    if (smoothed <= most) continue;
    most = smoothed;
    best = (i + 0.5 - middle) * depth;
  }
  return best;
}

std::optional<Reacquisition::Candidate> Reacquisition::advance(const Map& map, float width,
                                                               float depth) {
  const std::size_t stage = round_ % reaches.size();
  if (voted_ == 0) {
    histogram_.open({}, std::min(std::max(reaches[stage], 4 * width), map.widest_radius()), width);
  }
  for (std::size_t work = 0; voted_ < blinks_.size() && work < work_per_frame; ++voted_) {
    work += histogram_.vote(blinks_[voted_], map);
  }
  if (voted_ < round_size()) return std::nullopt;

  if (histogram_.bin() > 1.5F * width) {
    histogram_.open(histogram_.peak(), 2.5F * histogram_.bin(), width);
    for (const Point& blink : blinks_) histogram_.vote(blink, map);
  }
  Candidate candidate{histogram_.peak()};
  if (depth > 0) candidate.offset[2] = axial_offset(map, candidate.offset, width, depth);
  const auto apart = [&](int axis) {
    return std::abs(candidate.offset[axis] - last_offset_[axis]);
  };
  candidate.confirmed =
      stage > 0 && std::max(apart(0), apart(1)) < 2 * width && apart(2) <= 3 * depth;
  last_offset_ = candidate.offset;
  blinks_.clear();
  voted_ = 0;
  ++round_;
  return candidate;
}

}  // namespace undrift::tracking
