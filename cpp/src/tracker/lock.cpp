#include "tracker/lock.hpp"

#include <algorithm>
#include <cmath>

namespace undrift::tracking {
namespace {

// In standard errors. They are high since the kernel is the best of many, and every frame is
// tested.
constexpr double significant = 9;
constexpr double significant_in_each_direction = 3;
constexpr double sudden_shortfall = 5.5;
// Log-likelihood ratios: to doubt the place that is followed, and to settle a check either way.
constexpr double alarm = 16;
constexpr double decisive = 7;
// A confirmed place gets this many times the localizations that usually make the structure
// significant.
constexpr double patience = 10;
// Beliefs are skewed, so their scatter is never taken to be less than this.
constexpr double least_belief_scatter = 0.25;

Support weigh(const ScoreSums& frame, const ScoreSums& usual, double repeats) {
  if (frame.count == 0 || usual.count == 0) return {};
  const double belief = usual.belief / usual.count;
  const double scatter = std::sqrt(
      std::max(usual.belief_squares / usual.count - square(belief), square(least_belief_scatter)));
  const double missing = (frame.count * belief - frame.belief) / scatter;
  // Beside the structure the belief is at most half, and the curvature is 0.
  const double drop = belief / 2 / scatter;
  const Information lateral = usual.lateral();
  const double curvature = std::max(lateral.curvature, 0.0);
  const double halfway = frame.count * curvature / usual.count / 2;
  return {drop * (frame.count * drop / 2 - missing) / repeats,
          (frame.lateral().curvature - halfway) * curvature / square(lateral.curvature_error()),
          missing / std::sqrt(frame.count)};
}

}  // namespace

bool shows_structure(const ScoreSums& sums, int dims) {
  return sums.significance() > significant / 2 &&
         sums.least_lateral_significance() > significant_in_each_direction &&
         (dims == 2 || sums.along[2].significance() > significant_in_each_direction);
}

void Lock::enter(Phase phase) {
  phase_ = phase;
  support_ = {};
  checked_ = {};
}

void Lock::check(bool confirmed) {
  enter(Phase::checking);
  confirmed_ = confirmed;
}

void Lock::raise_alarm(int frame) {
  onset_ = frame;
  check(false);
}

void Lock::judge(int frame, const ScoreSums& sums, ScoreSums& usual, double repeats) {
  if (phase_ != Phase::following) belief_clean_ = curvature_clean_ = frame;
  if (phase_ == Phase::learning) {
    if (usual.significance() > significant) enter(Phase::following);
    return;
  }
  const Support now = weigh(sums, usual, repeats);
  support_.by_belief += now.by_belief;
  support_.by_curvature += now.by_curvature;
  const double least = std::min(support_.by_belief, support_.by_curvature);
  const bool sudden = now.shortfall > sudden_shortfall;
  if (phase_ == Phase::following) {
    // Page's cumulative sum: past success is no credit.
    support_ = {std::min(support_.by_belief, 0.0), std::min(support_.by_curvature, 0.0)};
    if (support_.by_belief == 0) belief_clean_ = frame;
    if (support_.by_curvature == 0) curvature_clean_ = frame;
    if (least < -alarm || sudden) {
      raise_alarm(std::min(std::max(belief_clean_, curvature_clean_) + 1, frame));
    }
    return;
  }
  checked_ += sums;
  if (least > decisive && !sudden) {
    enter(Phase::following);
  } else if (confirmed_ && checked_.significance() > significant) {
    usual = checked_;
    enter(Phase::following);
  } else {
    const double enough = usual.count * square(significant / std::max(usual.significance(), 1.0));
    const bool failed = !confirmed_ && least < -decisive;
    if (failed || checked_.count > patience * enough) enter(Phase::searching);
  }
}

}  // namespace undrift::tracking
