#include "verdict/absence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "runtime/numbers.hpp"

namespace undrift {
namespace {

// The usual level is the upper quartile of the means of this many parts.
constexpr int parts = 8;
// The log-likelihood that each end of a run must earn.
constexpr double absence_end_cost = evident * evident / 4;

double sum(std::span<const double> values, Interval run) {
  return std::reduce(values.begin() + run.begin, values.begin() + run.end);
}

double usual(std::span<const double> values, Interval range) {
  std::vector<double> means;
  const int count = std::min(parts, range.size());
  for (int part = 0; part < count; ++part) {
    const Interval run{range.begin + range.size() * part / count,
                       range.begin + range.size() * (part + 1) / count};
    means.push_back(sum(values, run) / run.size());
  }
  return quantile(means, 0.75);
}

}  // namespace

std::vector<Interval> best_runs(const std::vector<double>& gain, int first, double end_cost) {
  struct Path {
    double gain = 0;
    std::vector<Interval> runs;
  };
  Path outside;
  Path inside{-1e300, {}};
  const auto leave = [&] {
    if (inside.gain - end_cost > outside.gain) outside = {inside.gain - end_cost, inside.runs};
  };
  for (int i = 0; i < std::ssize(gain); ++i) {
    leave();
    if (gain[i] > 0 && outside.gain - end_cost > inside.gain) {
      inside = {outside.gain - end_cost, outside.runs};
      inside.runs.push_back({first + i, first + i});
    }
    inside.gain += gain[i];
    if (!inside.runs.empty()) ++inside.runs.back().end;
  }
  leave();
  return outside.runs;
}

std::vector<Interval> find_absences(std::span<const double> signal,
                                    std::span<const double> variance, Interval range) {
  if (range.size() < 2) return {};
  const double level = usual(signal, range);
  if (!(level > 0)) return {};
  const double least_variance = usual(variance, range);
  // The log-likelihood of no signal, against one that is only just not weak.
  const double rival = 2 * weak_share * level;
  std::vector<double> gain;
  for (int i = range.begin; i < range.end; ++i) {
    gain.push_back(rival * (rival / 2 - signal[i]) / std::max(variance[i], least_variance));
  }
  std::vector<Interval> found;
  for (const Interval run : best_runs(gain, range.begin, absence_end_cost)) {
    const double least =
        std::max(evident * std::sqrt(sum(variance, run)), chance_share * level * run.size());
    if (sum(signal, run) < least) {
      found.push_back(run);
    } else if (run.size() < range.size()) {
      // Weak but there, as in a bleached sample, so it is held to its own level.
      for (const Interval inner : find_absences(signal, variance, run)) found.push_back(inner);
    }
  }
  return found;
}

}  // namespace undrift
