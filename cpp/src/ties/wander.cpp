#include "ties/wander.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "correlation/matrix.hpp"
#include "runtime/numbers.hpp"

namespace undrift::ties {
namespace {

using correlation::dot;
using correlation::Vector;

// A trace is averaged over this many runs of frames at most, and has half as many modes.
constexpr int most_runs = 128;
constexpr int least_runs = 32;
// The smooth course is a parabola and settling at these rates, per length of the trace. They follow
// any other rate to this share of its size.
constexpr std::array<double, 3> settling_rates{4, 12, 36};
constexpr double settling_misfit = 0.02;
// Rounds may settle alike, so the log-odds from that are never believed beyond this, which is not
// enough for a tie. A steady speed gives none.
constexpr double most_smooth_odds = 6;
constexpr int straight_modes = 2;
constexpr int smooth_modes = 3 + settling_rates.size();
// The power of a mode is the mean of this many to each side.
constexpr int neighbours = 3;

// Orthonormal: the smooth course, and then ever faster cosines.
std::vector<Vector> modes_of(int runs) {
  std::vector<Vector> modes;
  for (int k = 0; k < runs / 2; ++k) {
    Vector mode(runs);
    for (int i = 0; i < runs; ++i) {
      const double t = (i + 0.5) / runs;
      if (k < 3) {
        mode[i] = std::pow(t, k);
      } else if (k < smooth_modes) {
        mode[i] = std::exp(-settling_rates[k - 3] * t);
      } else {
        mode[i] = std::cos(std::numbers::pi * (k - 1) * t);
      }
    }
    for (const Vector& earlier : modes) {
      const double part = dot(mode, earlier);
      for (int i = 0; i < runs; ++i) mode[i] -= part * earlier[i];
    }
    const double length = std::sqrt(dot(mode, mode));
    for (double& value : mode) value /= length;
    modes.push_back(std::move(mode));
  }
  return modes;
}

// nm RMS in each mode.
Vector amplitudes(std::span<const double> values, std::size_t run_frames,
                  const std::vector<Vector>& modes) {
  const std::size_t runs = modes[0].size();
  Vector means(runs), all(modes.size());
  for (std::size_t i = 0; i < runs; ++i) {
    const auto run = values.subspan(i * run_frames, run_frames);
    means[i] = std::reduce(run.begin(), run.end()) / static_cast<double>(run.size());
  }
  for (std::size_t k = 0; k < modes.size(); ++k) all[k] = dot(means, modes[k]) / std::sqrt(runs);
  return all;
}

// What a smoother leaves unknown of a mode of this power, under this much noise.
double doubt(double power, double noise) { return power * noise / (power + noise + 1e-300); }

// The noise in each mode at which a smoother would have an error of `variance`.
double noise_for(const Vector& power, double variance) {
  double low = variance / static_cast<double>(power.size());
  double high = variance;
  for (int step = 0; step < 12; ++step) {
    const double noise = std::sqrt(low * high);
    double error = smooth_modes * noise;
    for (const double own : std::span(power).subspan(smooth_modes)) error += doubt(own, noise);
    (error < variance ? low : high) = noise;
  }
  return high;
}

}  // namespace

// Savage and Dickey's ratio: the density of the lead's modes given the other's trace, over that
// without it. If they are random, its mean is 1 whatever the other's errors truly are.
double shared_wander(Course lead, Course other, double variance) {
  // Runs of unequal lengths would turn a ramp into a ripple, the same in both traces.
  const std::size_t run_frames = (std::max<std::size_t>(lead[0].size(), 1) - 1) / most_runs + 1;
  const auto runs = static_cast<int>(lead[0].size() / run_frames);
  if (runs < least_runs) return 0;
  const std::vector<Vector> modes = modes_of(runs);
  const auto count = static_cast<int>(modes.size());
  const std::array led{amplitudes(lead[0], run_frames, modes),
                       amplitudes(lead[1], run_frames, modes)};
  const std::array own{amplitudes(other[0], run_frames, modes),
                       amplitudes(other[1], run_frames, modes)};
  const auto squared = [&](int k) { return (square(led[0][k]) + square(led[1][k])) / 2; };
  Vector power(count);
  for (int k = smooth_modes; k < count; ++k) {
    const int from = std::max(k - neighbours, smooth_modes);
    const int to = std::min(k + neighbours + 1, count);
    for (int near = from; near < to; ++near) power[k] += squared(near) / (to - from);
  }
  double settling = 0;
  for (int k = straight_modes; k < smooth_modes; ++k) settling += squared(k);
  const double noise = noise_for(power, variance);

  const auto log_odds_of = [&](int k, double prior, double floor) {
    const double unknown = doubt(prior, noise) + floor;
    double sum = 0;
    for (int axis = 0; axis < 2 && unknown > 0 && unknown < prior; ++axis) {
      sum += std::log(prior / unknown) + square(led[axis][k]) / prior -
             square(led[axis][k] - own[axis][k]) / unknown;
    }
    return sum / 2;
  };
  double log_odds = 0;
  for (int k = straight_modes; k < smooth_modes; ++k) {
    log_odds += log_odds_of(k, std::max(squared(k), power[smooth_modes]), 0);
  }
  log_odds = std::clamp(log_odds, 0.0, most_smooth_odds);
  for (int k = smooth_modes; k < count; ++k) {
    log_odds +=
        log_odds_of(k, power[k], settling * square(settling_misfit / (k + 1 - smooth_modes)));
  }
  return log_odds;
}

}  // namespace undrift::ties
