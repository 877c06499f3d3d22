// Finds the runs of a noisy series in which a signal that is there elsewhere is absent.
#pragma once

#include <span>
#include <vector>

#include "data/trace.hpp"

namespace undrift {

/// A signal is absent if it is under `weak_share` of the usual one and not evident by itself, or
/// under `chance_share` in any case. To be evident is to stand out by that many standard errors.
constexpr double weak_share = 0.25;
constexpr double chance_share = 0.05;
constexpr double evident = 4;

/// Viterbi's algorithm: the runs whose summed `gain` most exceeds the cost of their ends. They
/// count from `first`.
std::vector<Interval> best_runs(const std::vector<double>& gain, int first, double end_cost);

/// The runs within `range`, ascending. `variance` is that of `signal`.
std::vector<Interval> find_absences(std::span<const double> signal,
                                    std::span<const double> variance, Interval range);

}  // namespace undrift
