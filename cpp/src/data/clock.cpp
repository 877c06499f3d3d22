#include "data/clock.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "runtime/numbers.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// Without a camera's frames there is a tick for each row, within these bounds.
constexpr double fewest_ticks = 100;
constexpr double most_ticks = 20'000;
// For each other tick: the most that one pause gets, and that all do. The methods judge a trace
// over lags that are shares of the whole, which a longer pause would leave without pairs.
constexpr double ticks_per_pause = 0.125;
constexpr double ticks_of_pauses = 8;
// Unless one pause alone may have more.
constexpr double most_pause_ticks = 400'000;
// Chance leaves no gap between rows that is this many times the ninth decile of the gaps.
constexpr double pause_gaps = 10;

std::vector<double> gaps_of(std::span<const double> times) {
  std::vector<double> gaps(times.size() - 1);
  for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = times[i + 1] - times[i];
  return gaps;
}

// A camera's period, if the gaps between the distinct times are mostly that or a few of it.
std::optional<double> camera_period(std::vector<double> gaps, double running) {
  constexpr double most_jitter = 1.4;
  constexpr double most_frames_per_time = 10;
  const double shortest = quantile(gaps, 0.1);
  if (quantile(gaps, 0.4) > most_jitter * shortest) return std::nullopt;
  std::erase_if(gaps, [&](double gap) { return gap > most_jitter * shortest; });
  const double period = median(gaps);
  const double most = std::min(most_frames_per_time * static_cast<double>(gaps.size()),
                               static_cast<double>(limits::frames) / 4);
  return running / period < most ? std::optional(period) : std::nullopt;
}

// The length to which the longest must be cut for all to sum to `budget`.
double longest_within(std::vector<double> lengths, double budget) {
  std::ranges::sort(lengths);
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const double share = budget / static_cast<double>(lengths.size() - i);
    if (lengths[i] > share) return share;
    budget -= lengths[i];
  }
  return infinity;
}

// Down to four binary digits, so that two cameras give one pause the same length.
double rounded(double ticks) {
  int exponent = 0;
  const double digits = std::floor(16 * std::frexp(ticks, &exponent));
  return std::round(std::ldexp(digits / 16, exponent));
}

// The times of the rows of one frame.
struct Exposure {
  std::int64_t frame = 0;
  Period period{infinity, -infinity};

  [[nodiscard]] double time() const { return std::midpoint(period.first, period.last); }
};

// Of the frames that have rows.
std::vector<Exposure> exposures_of(const Localizations& locs, std::int64_t first,
                                   std::int64_t last) {
  std::vector<Exposure> all(last - first + 1);
  for (std::size_t row = 0; row < locs.count; ++row) {
    const auto frame = static_cast<std::int64_t>(locs.frame[row]);
    const Period so_far = all[frame - first].period;
    const double time = locs.time[row];
    all[frame - first] = {frame, {std::fmin(so_far.first, time), std::fmax(so_far.last, time)}};
  }
  std::erase_if(all, [](const Exposure& one) { return one.period.first > one.period.last; });
  return all;
}

// Over several frames at a time if the clock is coarser than the frames. 0 if it stands still.
double frame_period(std::span<const Exposure> seen) {
  // Such a clock gives one of its steps or two. More is a pause.
  constexpr double most_steps = 2.5;
  for (std::size_t step = 1; step < seen.size(); step *= 2) {
    std::vector<double> periods;
    for (std::size_t i = 0; i + step < seen.size(); i += step) {
      periods.push_back((seen[i + step].time() - seen[i].time()) /
                        static_cast<double>(seen[i + step].frame - seen[i].frame));
    }
    if (quantile(periods, 0.1) <= 0 && 2 * step < seen.size()) continue;
    const double typical = median(periods);
    if (typical <= 0) return typical;
    std::erase_if(periods, [&](double one) { return one < 0 || one > most_steps * typical; });
    return std::reduce(periods.begin(), periods.end()) / static_cast<double>(periods.size());
  }
  return 0;
}

// The step in which the clock advances: the period, unless it is coarser.
double resolution(std::span<const Exposure> seen, double period) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < seen.size(); ++i) {
    const double step = seen[i].time() - seen[i - 1].time();
    if (step > 0) steps.push_back(step / static_cast<double>(seen[i].frame - seen[i - 1].frame));
  }
  return steps.empty() ? period : std::max(median(steps), period);
}

void require_rising(std::span<const Exposure> seen, double slack) {
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const auto frame = [&] { return "frame " + std::to_string(seen[i].frame); };
    if (seen[i].period.last - seen[i].period.first > slack) {
      throw Error(frame() + " has rows from " + seconds_text(seen[i].period.first) + " to " +
                  seconds_text(seen[i].period.last) +
                  ". If the frames restart while the clock runs on, give the time without them");
    }
    if (i > 0 && seen[i - 1].time() - seen[i].time() > slack) {
      throw Error("the clock restarts at " + frame() + ", from " +
                  seconds_text(seen[i - 1].time()) + " back to " + seconds_text(seen[i].time()) +
                  ". Give the frames without the time, or give separate runs to align");
    }
  }
}

void count_from_zero(Drift& drift) {
  const std::int64_t first = std::exchange(drift.first_frame, 0);
  for (Jump& jump : drift.jumps) jump.frame -= first;
  for (double& knot : drift.deformation.frames) knot -= static_cast<double>(first);
  for (Tie& tie : drift.channel_ties) {
    for (std::int64_t& end : tie.between) end -= first;
  }
}

}  // namespace

Clock::Clock(std::vector<double> times, Period whole) {
  const auto rows = static_cast<double>(times.size());
  std::erase_if(times, [](double time) { return std::isnan(time); });
  times.insert(times.begin(), whole.first);
  times.push_back(whole.last);
  if (!std::ranges::is_sorted(times)) std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  if (times.size() == 1) {
    times_ = std::move(times);
    return;
  }
  const std::vector<double> gaps = gaps_of(times);
  std::vector<double> sorted = gaps;
  double pause = pause_gaps * quantile(sorted, 0.9);
  // Rows may come in bursts, and the gaps between those are no pauses.
  const auto most_pauses = static_cast<std::size_t>(fewest_ticks);
  if (gaps.size() > most_pauses) {
    std::ranges::nth_element(sorted, sorted.end() - most_pauses);
    pause = std::max(pause, pause_gaps * *(sorted.end() - most_pauses));
  }
  double running = 0;
  for (const double gap : gaps) running += gap > pause ? 0 : gap;

  const std::optional<double> period = camera_period(gaps, running);
  const double finest = 1e-14 * std::max({std::abs(times.front()), std::abs(times.back()), 1.0});
  const double tick =
      std::max(period.value_or(running / std::clamp(rows, fewest_ticks, most_ticks)), finest);
  std::vector<Knot> knots{{times[0]}};
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    const bool pauses = gaps[i] > pause;
    if (!period && !pauses && i + 1 < gaps.size() && gaps[i + 1] <= pause) continue;
    Knot& from = knots.back();
    from.ticks = std::max(std::round((times[i + 1] - from.time) / tick), 1.0);
    from.fewest = pauses ? 1 : from.ticks;
    knots.push_back({times[i + 1]});
  }
  lay_out(knots);
}

Clock::Clock(const Localizations& locs, std::int64_t first, std::int64_t last) : first_(first) {
  // In steps of the clock: what jitter may add to a gap, and how far two cameras' clocks may
  // differ.
  constexpr double least_pause = 3;
  constexpr double most_slack = 20;
  std::vector<Exposure> seen = exposures_of(locs, first, last);
  const double period = seen.size() > 1 ? frame_period(seen) : 1;
  const double step = resolution(seen, std::abs(period));
  if (seen.size() > 1) require_rising(seen, most_slack * step);
  if (!(period > 0))
    throw Error("the time does not rise with the frames; is that the right column?");

  // The frames that stand on knots: each time is taken once, and the ends are extrapolated.
  std::vector<std::int64_t> frames;
  std::vector<Knot> knots;
  const auto add = [&](std::int64_t frame, double time) {
    if (!knots.empty()) {
      Knot& from = knots.back();
      if (frame == frames.back() || time <= from.time) return;
      from.fewest = static_cast<double>(frame - frames.back());
      const double idle = time - from.time - from.fewest * period;
      from.ticks = from.fewest + (idle > least_pause * step ? rounded(idle / period) : 0);
    }
    frames.push_back(frame);
    knots.push_back({time});
  };
  add(first, seen[0].time() - static_cast<double>(seen[0].frame - first) * period);
  for (const Exposure& one : seen) add(one.frame, one.time());
  const double end = knots.back().time + static_cast<double>(last - frames.back()) * period;
  add(last, std::max(end, std::nextafter(knots.back().time, infinity)));

  const std::vector<std::int64_t> at = lay_out(knots);
  for (std::size_t k = 0; k + 1 < at.size(); ++k) {
    const std::int64_t count = frames[k + 1] - frames[k];
    for (std::int64_t i = 0; i < count; ++i) {
      frame_ticks_.push_back(at[k] + (at[k + 1] - at[k]) * i / count);
    }
  }
  frame_ticks_.push_back(at.back());
}

std::vector<std::int64_t> Clock::lay_out(std::span<const Knot> knots) {
  std::vector<double> pauses;
  double needed = 0;
  for (const Knot& knot : knots.first(knots.size() - 1)) {
    needed += knot.fewest;
    if (knot.ticks > knot.fewest) pauses.push_back(knot.ticks - knot.fewest);
  }
  const double room = std::max(static_cast<double>(limits::frames) - 1 - needed, 0.0);
  const double one = ticks_per_pause * needed;
  const double all = std::min({ticks_of_pauses * needed, std::max(most_pause_ticks, one), room});
  const double longest = std::min(longest_within(pauses, all), one);
  std::vector<std::int64_t> at{0};
  for (std::size_t k = 0; k + 1 < knots.size(); ++k) {
    const Knot& knot = knots[k];
    const bool cut = knot.ticks - knot.fewest > longest;
    const double ticks = cut ? knot.fewest + rounded(std::floor(longest)) : knot.ticks;
    const auto count = static_cast<std::int64_t>(ticks);
    for (std::int64_t i = 0; i < count; ++i) {
      times_.push_back(std::lerp(knot.time, knots[k + 1].time, static_cast<double>(i) / ticks));
    }
    if (cut) shortened_.push_back({at.back(), at.back() + count, knot.ticks / ticks});
    at.push_back(at.back() + count);
  }
  times_.push_back(knots.back().time);
  // Ticks can be finer than a double tells apart.
  for (std::size_t i = 1; i < times_.size(); ++i) {
    times_[i] = std::max(times_[i], std::nextafter(times_[i - 1], infinity));
  }
  return at;
}

std::int64_t Clock::tick_at(double when) const {
  if (has_frames()) return first_ + frame_ticks_[static_cast<std::int64_t>(when) - first_];
  const auto next = std::lower_bound(times_.begin(), times_.end() - 1, when);
  const bool earlier = next != times_.begin() && when - *(next - 1) < *next - when;
  return next - times_.begin() - (earlier ? 1 : 0);
}

std::int64_t Clock::frame_at(std::int64_t tick) const {
  if (!has_frames()) return tick;
  return first_ + (std::ranges::lower_bound(frame_ticks_, tick - first_) - frame_ticks_.begin());
}

// Within a pause, the variance beyond that of its ends grows with its length.
void Clock::widen_pauses(Drift& drift) const {
  const std::int64_t offset = drift.first_frame - first_;
  for (const Shortened& pause : shortened_) {
    const std::int64_t begin = pause.begin - offset;
    const std::int64_t end = pause.end - offset;
    if (begin < 0 || end >= static_cast<std::int64_t>(drift.frames())) continue;
    for (int axis = 0; axis < drift.dims; ++axis) {
      const auto error = [&](std::int64_t row) -> double& {
        return drift.standard_error[row * drift.dims + axis];
      };
      for (std::int64_t row = begin + 1; row < end; ++row) {
        const double share = static_cast<double>(row - begin) / static_cast<double>(end - begin);
        const double ends = std::lerp(square(error(begin)), square(error(end)), share);
        const double beyond = std::max(square(error(row)) - ends, 0.0);
        error(row) = std::sqrt(square(error(row)) + (pause.factor - 1) * beyond);
      }
    }
  }
}

void Clock::keep_frames(Drift& drift) const {
  const auto keep = [&](std::vector<double>& rows, int width) {
    for (std::size_t i = 0; i < frame_ticks_.size() * width; ++i) {
      rows[i] = rows[frame_ticks_[i / width] * width + i % width];
    }
    rows.resize(frame_ticks_.size() * width);
  };
  keep(drift.values, drift.dims);
  keep(drift.standard_error, drift.dims);
  keep(drift.times, 1);
  std::vector<Jump> jumps;
  for (Jump jump : drift.jumps) {
    jump.frame = frame_at(jump.frame);
    if (jumps.empty() || jumps.back().frame != jump.frame) {
      jumps.push_back(jump);
    } else {
      for (int axis = 0; axis < 3; ++axis) jumps.back().size[axis] += jump.size[axis];
    }
  }
  drift.jumps = std::move(jumps);
  for (Tie& tie : drift.channel_ties) {
    for (std::int64_t& end : tie.between) end = frame_at(end);
  }
  for (double& knot : drift.deformation.frames) {
    const double tick = knot - static_cast<double>(first_);
    const auto next = std::lower_bound(frame_ticks_.begin() + 1, frame_ticks_.end() - 1, tick);
    const auto before = static_cast<double>(*(next - 1));
    knot = static_cast<double>(first_ + (next - 1 - frame_ticks_.begin())) +
           (tick - before) / (static_cast<double>(*next) - before);
  }
}

void Clock::label(Drift& drift) const {
  widen_pauses(drift);
  const auto begin = times_.begin() + (drift.first_frame - first_);
  drift.times.assign(begin, begin + static_cast<std::ptrdiff_t>(drift.frames()));
  drift.has_frames = has_frames();
  if (has_frames() && !ticks_are_frames()) keep_frames(drift);
  if (!has_frames()) count_from_zero(drift);
  for (Jump& jump : drift.jumps) {
    const std::int64_t row = jump.frame - drift.first_frame;
    jump.time = std::midpoint(drift.times[row - 1], drift.times[row]);
  }
}

std::string seconds_text(double seconds) { return to_text(seconds) + " s"; }

std::string moment_text(const Movie& movie, std::int64_t frame) {
  if (movie.clock && !movie.clock->has_frames()) return seconds_text(movie.clock->time_at(frame));
  return "frame " + std::to_string(movie.clock ? movie.clock->frame_at(frame) : frame);
}

std::string moments_text(const Movie& movie, std::int64_t first, std::int64_t last) {
  if (movie.clock && !movie.clock->has_frames())
    return moment_text(movie, first) + " and " + moment_text(movie, last);
  const auto number = [&](std::int64_t frame) {
    return std::to_string(movie.clock ? movie.clock->frame_at(frame) : frame);
  };
  return "frames " + number(first) + " and " + number(last);
}

}  // namespace undrift
