#include "series/jump_frame.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/numbers.hpp"

namespace undrift {

JumpFrame::JumpFrame(int first, std::span<const double> gain_if_before)
    : first_(first), log_likelihood_(gain_if_before.size() + 1) {
  std::partial_sum(gain_if_before.begin(), gain_if_before.end(), log_likelihood_.begin() + 1);
  const double most = std::ranges::max(log_likelihood_);
  for (double& value : log_likelihood_) value -= most;
}

Interval JumpFrame::best() const {
  const auto all = log_likelihood_.begin();
  const auto begin = std::ranges::max_element(log_likelihood_);
  const auto end = std::find_if(begin, log_likelihood_.end(), [](double v) { return v < 0; });
  return {first_ + static_cast<int>(begin - all), first_ + static_cast<int>(end - all)};
}

Interval JumpFrame::plausible() const {
  const auto likely = [](double value) { return value >= -6; };
  const auto& all = log_likelihood_;
  const auto begin = std::ranges::find_if(all, likely) - all.begin();
  const auto end = all.rend() - std::find_if(all.rbegin(), all.rend(), likely);
  return {first_ + static_cast<int>(begin), first_ + static_cast<int>(end)};
}

void JumpFrame::add_doubt(int jump, Trace& trace) const {
  double total = 0;
  for (const double value : log_likelihood_) total += std::exp(value);
  double jumped = 0;
  for (int t = first_; t + 1 < first_ + std::ssize(log_likelihood_); ++t) {
    jumped += std::exp(log_likelihood_[t - first_]) / total;
    const double wrong = t < jump ? jumped : std::max(1 - jumped, 0.0);
    for (int axis = 0; axis < 3 && !trace.value[axis].empty(); ++axis) {
      const std::vector<double>& value = trace.value[axis];
      trace.variance[axis][t] += wrong * square(value[jump] - value[jump - 1]);
    }
  }
}

Interval room_of_jump(std::span<const int> jumps, std::size_t i, int frames) {
  return {i > 0 ? (jumps[i - 1] + jumps[i]) / 2 + 1 : 1,
          i + 1 < jumps.size() ? (jumps[i] + jumps[i + 1]) / 2 : frames - 1};
}

}  // namespace undrift
