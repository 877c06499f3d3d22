#include "series/measurements.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/numbers.hpp"

namespace undrift {

// With blinks of random length the curvature at frequency w is
// fast * (share + (w b)^2) / (1 + (w b)^2), where share = slow / fast and b = blink_frames.
// Its inverse is the spectrum of white noise plus a process of memory b / sqrt(share).
// Offsets within blinks take the white part alone: that step can never overshoot, whatever the
// lengths of the blinks are.
Measurements from_score(std::span<const double> drift, std::span<const double> score,
                        std::span<const double> slow_score, std::vector<double> information,
                        std::vector<double> slow_information, double blink_frames,
                        std::vector<int> restarts) {
  const std::size_t frames = drift.size();
  const double share = std::reduce(slow_information.begin(), slow_information.end()) /
                       std::reduce(information.begin(), information.end(), 1e-300);
  Measurements out;
  out.memory = std::min(std::exp(-std::sqrt(share) / (blink_frames + 1e-9)), 0.999);
  out.loading.assign(frames, 0);
  out.restarts = std::move(restarts);
  const auto nearby = [&](std::span<const double> values) {
    std::vector<double> sums;
    sums.reserve(frames);
    for (std::size_t k = 0; k <= out.restarts.size(); ++k) {
      const std::size_t end = k < out.restarts.size() ? out.restarts[k] : frames;
      const std::vector<double> run =
          exponential_sums(values.first(end).subspan(sums.size()), out.memory);
      sums.insert(sums.end(), run.begin(), run.end());
    }
    return sums;
  };
  const std::vector<double> fast = nearby(information);
  const std::vector<double> slow = nearby(slow_information);
  std::vector<double> loaded(frames);
  for (std::size_t t = 0; t < frames; ++t) {
    if (information[t] <= 0) continue;
    const double least = std::max(0.01 * share, 1e-9) * fast[t];
    out.loading[t] = std::sqrt(std::max(1 / std::max(slow[t], least) - 1 / fast[t], 0.0));
    loaded[t] = out.loading[t] * slow_score[t];
  }
  out.value = nearby(loaded);
  for (std::size_t t = 0; t < frames; ++t) {
    const double white = information[t] > 0 ? score[t] / information[t] : 0;
    out.value[t] = drift[t] + white + out.loading[t] * out.value[t];
  }
  out.information = std::move(information);
  out.slow_information = std::move(slow_information);
  return out;
}

Measurements coarsen(const Measurements& fine, int length) {
  Measurements out;
  const std::vector<double>& weight = fine.slow();
  for (int from = 0; from < fine.frames(); from += length) {
    double sum = 0;
    double information = 0;
    for (int t = from; t < std::min(fine.frames(), from + length); ++t) {
      if (weight[t] <= 0) continue;
      sum += weight[t] * fine.value[t];
      information += weight[t];
    }
    out.value.push_back(information > 0 ? sum / information : 0);
    out.information.push_back(information);
  }
  return out;
}

}  // namespace undrift
