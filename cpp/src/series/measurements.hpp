// Noisy measurements of the drift along one axis, one for each frame.
#pragma once

#include <span>
#include <vector>

#include "runtime/job.hpp"

namespace undrift {

/// value[t] = drift[t] + white noise of variance 1 / information[t] + loading[t] * n[t].
///
/// n is a unit-variance process with correlation `memory` between neighbouring frames. It stands
/// for the doubt about where the lit molecules truly are, which lasts as long as they are lit.
struct Measurements {
  std::vector<double> value;
  /// 1/nm²; 0 where nothing was seen.
  std::vector<double> information;

  /// Both empty if the noise is white.
  std::vector<double> loading;
  /// What a frame tells about slow motion, for which both kinds of noise count.
  std::vector<double> slow_information;
  double memory = 0;
  /// The frames at which n starts afresh, since no blink lasts into them; ascending.
  std::vector<int> restarts;

  [[nodiscard]] int frames() const { return static_cast<int>(value.size()); }
  [[nodiscard]] const std::vector<double>& slow() const {
    return slow_information.empty() ? information : slow_information;
  }
};

/// Job::for_each, for tasks that each run through `frames`. Threads pay only for a long series.
template <class Task>
void for_series(int frames, std::size_t count, const Job& job, const Task& task) {
  (frames > 1000 ? job : Job()).for_each(count, task);
}

/// One Newton step from `drift`, as measurements: drift + noise covariance * score.
/// `score` is the gradient of the log-likelihood. Its curvature is `information` for motion much
/// faster than `blink_frames`, and `slow_information` for motion much slower.
/// `slow_score` is the part of it that comes from where the blinks lie.
Measurements from_score(std::span<const double> drift, std::span<const double> score,
                        std::span<const double> slow_score, std::vector<double> information,
                        std::vector<double> slow_information, double blink_frames,
                        std::vector<int> restarts = {});

/// Averages over runs of `length` frames, with white noise.
Measurements coarsen(const Measurements& fine, int length);

}  // namespace undrift
