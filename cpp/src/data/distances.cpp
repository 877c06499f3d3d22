#include "data/distances.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace undrift {
namespace {

// The leading bits of a float give eight bins to each octave. The first bin also takes all below.
constexpr int spare_bits = 20;
constexpr int per_octave = 8;
constexpr int bins = 48 * per_octave;
constexpr int first_bits = (std::bit_cast<int>(1.0F) >> spare_bits) - bins;

int bin_of(double share) {
  const int bits = std::bit_cast<int>(static_cast<float>(share)) >> spare_bits;
  return std::clamp(bits - first_bits, 0, bins);
}

}  // namespace

Distances::Distances(double most) : most_(most), counts_(bins + 1) {}

void Distances::add(float squared) { ++counts_[bin_of(squared / most_)]; }

void Distances::operator+=(const Distances& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
}

double Distances::edge(int bin) const {
  return most_ * std::bit_cast<float>((first_bits + bin) << spare_bits);
}

double Distances::count_within(double squared) const {
  return std::accumulate(counts_.begin(), counts_.begin() + bin_of(squared / most_), 0.0);
}

// EM for a Gaussian peak, in a window that follows its width. The background is level, or rises
// towards the neighbouring sites.
double Distances::fit_peak(const Distances& control, double variance, double reach) const {
  std::array<double, 3> share{0.6, 0.2, 0.2};
  for (int iteration = 0; iteration < 300; ++iteration) {
    const double window = std::min(reach * variance, most_);
    const double tail = std::exp(-window / (2 * variance));
    std::array<double, 3> weight{};
    double moment = 0;
    for (int bin = 0; edge(bin) < window; ++bin) {
      if (counts_[bin] == control.counts_[bin]) continue;
      const double high = std::min(edge(bin + 1), window);
      const double count =
          (counts_[bin] - control.counts_[bin]) * (high - edge(bin)) / (edge(bin + 1) - edge(bin));
      const double squared = (edge(bin) + high) / 2;
      const std::array<double, 3> density{
          share[0] * std::exp(-squared / (2 * variance)) / (2 * variance * (1 - tail)),
          share[1] / window, share[2] * 2 * squared / (window * window)};
      const double scale = count / (density[0] + density[1] + density[2]);
      for (int part = 0; part < 3; ++part) weight[part] += scale * density[part];
      moment += scale * density[0] * squared;
    }
    if (weight[0] < 1 || moment <= 0) break;
    // A few pairs do not make a background, or it would take the tail of every sparse peak.
    constexpr double least_background = 1.5;
    share[0] = 1;
    for (const int part : {1, 2}) {
      share[part] = std::max((weight[part] - least_background) / weight[0], 1e-3);
    }
    const double unseen = tail / (1 - tail) * window;
    const double before = std::exchange(variance, (moment / weight[0] + unseen) / 2);
    if (iteration > 10 && std::abs(variance / before - 1) < 3e-4) break;
  }
  return variance;
}

std::vector<Distances::Peak> Distances::peaks_beyond(const Distances& control) const {
  // A disc is set against the ring from 2 to 6 times its area.
  constexpr double ring_area = 4;
  constexpr double least_standard_errors = 5;
  std::vector<double> own_below(counts_.size()), control_below(counts_.size());
  std::exclusive_scan(counts_.begin(), counts_.end(), own_below.begin(), 0.0);
  std::exclusive_scan(control.counts_.begin(), control.counts_.end(), control_below.begin(), 0.0);
  std::vector<Peak> peaks;
  for (int bin = per_octave; 6 * edge(bin) <= most_; bin += per_octave / 2) {
    const double squared = edge(bin);
    const auto disc_and_ring = [&](const std::vector<double>& below) {
      const auto within = [&](double times) { return below[bin_of(times * squared / most_)]; };
      return std::pair(within(1), within(6) - within(2));
    };
    const auto [disc, ring] = disc_and_ring(own_below);
    if (disc < 6) continue;
    const auto [control_disc, control_ring] = disc_and_ring(control_below);
    const double level = std::max(ring - control_ring, 0.0) / ring_area;
    const double excess = disc - control_disc - level;
    const double chance = (disc + ring) / ring_area + 2 * control_disc;
    if (excess > level && excess > least_standard_errors * std::sqrt(chance)) {
      peaks.push_back({squared / 2, excess / std::sqrt(chance + disc)});
    }
  }
  return peaks;
}

}  // namespace undrift
