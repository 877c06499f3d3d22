#include "data/times.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "data/clock.hpp"
#include "data/survey.hpp"
#include "runtime/numbers.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// Thirty million years. Beyond it a double cannot tell seconds apart for long.
constexpr double latest_time = 1e15;
// A pause of up to a day never makes a row a stray.
constexpr double harmless_gap = 86'400;

std::string name_row(std::size_t row) { return "row " + std::to_string(row) + " (counted from 0)"; }

// Consecutive rows in which the clock does not fall back.
struct Run {
  std::size_t begin = 0;
  double count = 0;
  Period period{infinity, -infinity};
  std::array<double, 2> mean{};
  double squares = 0;

  void add(double time, const std::array<double, 2>& place) {
    period = {std::min(period.first, time), std::max(period.last, time)};
    ++count;
    for (int axis = 0; axis < 2; ++axis) {
      const double off = place[axis] - mean[axis];
      mean[axis] += off / count;
      squares += off * (place[axis] - mean[axis]);
    }
  }

  // A table may also list one part of the field after another, or its runs out of order.
  [[nodiscard]] bool repeats(const Run& other) const {
    const double shared =
        std::min(period.last, other.period.last) - std::max(period.first, other.period.first);
    const double shorter =
        std::min(period.last - period.first, other.period.last - other.period.first);
    const double apart = square(mean[0] - other.mean[0]) + square(mean[1] - other.mean[1]);
    return shared > shorter / 2 && apart < std::min(squares / count, other.squares / other.count);
  }
};

// Rows may come in any order. Only long runs that cover one field at the same times are a restart.
void refuse_restart(const Localizations& locs, Period whole) {
  constexpr double least_fall = 0.02;
  constexpr double least_rows = 100;
  constexpr std::size_t most_runs = 100;
  std::vector<Run> runs(1);
  double before = -infinity;
  for (std::size_t row = 0; row < locs.count; ++row) {
    const double time = locs.time[row];
    const std::array place{locs.position[0][row], locs.position[1][row]};
    if (!std::isfinite(time + place[0] + place[1])) continue;
    if (before - time > least_fall * (whole.last - whole.first)) runs.push_back({row});
    if (runs.size() > most_runs) return;
    runs.back().add(time, place);
    before = time;
  }
  for (std::size_t i = 1; i < runs.size(); ++i) {
    const Run& earlier = runs[i - 1];
    const std::size_t row = runs[i].begin;
    if (locs.channel.present() && locs.channel[row] != locs.channel[row - 1]) continue;
    if (std::min(earlier.count, runs[i].count) < least_rows || !runs[i].repeats(earlier)) continue;
    throw Error("the clock restarts at " + name_row(row) + ", from " +
                seconds_text(earlier.period.last) + " back to " + seconds_text(locs.time[row]) +
                ". Give separate runs to align, each as a table; if these rows were recorded at "
                "the same time, sort them by time");
  }
}

}  // namespace

void require_time(const Localizations& locs, std::size_t row) {
  const double time = locs.time[row];
  if (std::abs(time) < latest_time) return;
  if (std::isnan(time) && !std::isfinite(locs.position[0][row] + locs.position[1][row])) return;
  throw Error(name_row(row) + " has the time " + to_text(time) +
              "; times must be finite, and in seconds. Mend or remove such rows");
}

Period check_times(const Localizations& locs) {
  Period whole{infinity, -infinity};
  for (std::size_t row = 0; row < locs.count; ++row) {
    const double time = locs.time[row];
    if (!(std::abs(time) < latest_time)) require_time(locs, row);
    whole = {std::fmin(whole.first, time), std::fmax(whole.last, time)};
  }
  if (whole.first > whole.last) throw Error("no localization has a finite time");
  if (const auto stray = find_stray(locs.time, locs.count, whole.last - whole.first, harmless_gap,
                                    [](double) { return false; })) {
    throw Error(name_row(stray->row) + " has the time " + seconds_text(stray->value) +
                ", far beyond " + seconds_text(stray->nearest) +
                ", which is the nearest of the run; mend or remove this stray row");
  }
  if (locs.frame.present()) return whole;
  if (whole.first == whole.last && locs.count > 1) {
    throw Error(
        "every localization has the time " + seconds_text(whole.first) +
        "; is that the right column, and does it hold the time of day as well as the date?");
  }
  refuse_restart(locs, whole);
  return whole;
}

}  // namespace undrift
