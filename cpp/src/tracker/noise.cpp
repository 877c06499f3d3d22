#include "tracker/noise.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/numbers.hpp"

namespace undrift::tracking {
namespace {

constexpr double remembered_localizations = 20'000;
constexpr double remembered_frames = 1'000;
// The log-likelihood ratio at which so few continued blinks mean a jump.
constexpr double break_evidence = 12;

}  // namespace

void LastingNoise::add(const Score& score, const Score& earlier, bool continues) {
  // Stray localizations never last, but neither do they add to the noise.
  const double weight = score.belief + 0.01;
  weight_ += weight;
  continued_ += continues ? weight : 0;
  for (int axis = 0; axis < 3; ++axis) {
    squares_[axis / 2] += square(score.gradient[axis]);
    products_[axis / 2] += score.gradient[axis] * earlier.gradient[axis];
  }
  if (++count_ < remembered_localizations) return;
  for (double* sum :
       {&count_, &weight_, &continued_, &squares_[0], &squares_[1], &products_[0], &products_[1]}) {
    *sum /= 2;
  }
}

double LastingNoise::memory() const { return std::clamp(continued_ / (weight_ + 0.1), 0.01, 0.99); }

// Over all lags, the covariances add up to share * memory / (1 - memory) of the variance.
double LastingNoise::share(int part) const {
  const double covariance = products_[part] / (squares_[part] + 1e-100);
  return std::clamp(covariance * (1 - memory()) / memory(), 0.0, 0.9);
}

bool LastingNoise::blinks_broke(std::size_t count, std::size_t continued,
                                std::size_t before) const {
  const double usual = memory();
  const double lit = std::min(static_cast<double>(count), static_cast<double>(before) / usual);
  const double seen = (static_cast<double>(continued) + 1e-9) / (lit + 1e-9);
  if (seen > usual / 3) return false;
  const double divergence =
      seen * std::log(seen / usual) + (1 - seen) * std::log((1 - seen) / (1 - usual));
  return lit * divergence > break_evidence;
}

// A score about the predicted drift would not do, since both halves share the prediction's error.
void RecentJitter::add(int frame, const Halves& halves) {
  const Halves before = std::exchange(before_, halves);
  if (frame != std::exchange(frame_before_, frame) + 1) return;
  double weight = 1;
  double product = 1;
  for (int side = 0; side < 2; ++side) {
    const double now = halves[side].information;
    const double then = before[side].information;
    if (now <= 0 || then <= 0) return;
    weight *= now * then / (now + then);
    product *= halves[side].value - before[side].value;
  }
  jitter_.fade(1 - 1 / remembered_frames);
  jitter_.add_changes(weight * product, 2 * weight);
}

}  // namespace undrift::tracking
