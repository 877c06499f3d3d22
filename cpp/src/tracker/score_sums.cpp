#include "tracker/score_sums.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/numbers.hpp"

namespace undrift::tracking {
namespace {

// In standard errors: the sums reach back until the curvature is known to 3%.
constexpr double enough_significance = 30;
constexpr double shortest_memory = 1'000;  // localizations
constexpr double longest_memory = 100'000;

}  // namespace

void ScoreSums::add(const Score& score, const Score& earlier) {
  // A blink's terms add up to about the square of its summed curvature.
  const auto variance = [](double own, double before) { return own * (own + 2 * before); };
  const auto& own = score.curvature;
  const auto& before = earlier.curvature;
  const std::array<double, 2> variances{variance(own[0] + own[1], before[0] + before[1]) / 2,
                                        variance(own[2], before[2])};
  ++count;
  for (int axis = 0; axis < 3; ++axis) {
    Information& sums = along[axis];
    sums += {own[axis], variances[axis / 2], square(score.gradient[axis])};
    // The earlier terms of the blink may have faded, or lie in other sums.
    sums.curvature_variance = std::max(sums.curvature_variance, 0.0);
  }
  cross_curvature += own[3];
  for (int part = 0; part < 2; ++part) stiffness[part] += score.stiffness[part];
  belief += score.belief;
  belief_squares += square(score.belief);
}

void ScoreSums::operator+=(const ScoreSums& other) {
  count += other.count;
  for (int axis = 0; axis < 3; ++axis) along[axis] += other.along[axis];
  cross_curvature += other.cross_curvature;
  for (int part = 0; part < 2; ++part) stiffness[part] += other.stiffness[part];
  belief += other.belief;
  belief_squares += other.belief_squares;
}

void ScoreSums::operator*=(double factor) {
  for (Information& sums : along) sums *= factor;
  for (double* sum :
       {&count, &cross_curvature, &stiffness[0], &stiffness[1], &belief, &belief_squares}) {
    *sum *= factor;
  }
}

void ScoreSums::forget(double outgrown) {
  const double least =
      stiffness[1] > 0 ? std::min(significance(), along[2].significance()) : significance();
  const double needed = count * square(enough_significance / std::max(least, 1.0));
  const double kept = std::clamp(needed, shortest_memory, longest_memory);
  *this *= std::min(kept / (count + Information::tiny), outgrown);
}

ScoreSums ScoreSums::repeated(double length) const {
  ScoreSums all = *this;
  all *= length;
  for (Information& sums : all.along) sums.curvature_variance *= length;
  return all;
}

Information ScoreSums::lateral() const {
  Information both = along[0];
  both += along[1];
  return both;
}

double ScoreSums::least_lateral_significance() const {
  const Information both = lateral();
  const double spread = std::hypot(along[0].curvature - along[1].curvature, 2 * cross_curvature);
  return (both.curvature - spread) / (std::sqrt(2.0) * both.curvature_error());
}

double ScoreSums::slant() const {
  const double product = std::max(along[0].curvature * along[1].curvature, Information::tiny);
  return 1 / std::max(1 - square(cross_curvature) / product, 0.01);
}

}  // namespace undrift::tracking
