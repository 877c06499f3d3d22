// From a table with times or visits to one in plain frames, and so to a Movie.
#include "data/timed.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "data/survey.hpp"
#include "data/visits.hpp"
#include "runtime/numbers.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

// The frames of the trace.
std::pair<std::int64_t, std::int64_t> frames_of(const Localizations& locs, const Options& options) {
  std::int64_t first = to_frame(locs.frame[0]);
  std::int64_t last = first;
  for (std::size_t row = 1; row < locs.count; ++row) {
    const std::int64_t frame = to_frame(locs.frame[row]);
    first = std::min(first, frame);
    last = std::max(last, frame);
  }
  return cover_frames(locs, options, first, last);
}

// The period of the trace, for a table without frames.
Period period_of(const Localizations& locs, const Options& options) {
  const Period own = check_times(locs);
  const Period stated{options.first_time.value_or(own.first), options.last_time.value_or(own.last)};
  if (!std::isfinite(stated.last - stated.first)) {
    throw Error("the first and the last time must be finite, not " + to_text(stated.first) +
                " and " + to_text(stated.last));
  }
  return {std::min(own.first, stated.first), std::max(own.last, stated.last)};
}

void append_times(const Localizations& locs, std::vector<double>& times) {
  times.resize(times.size() + locs.count);
  locs.time.read(0, locs.count, &times[times.size() - locs.count]);
}

std::vector<double> ticks_of(const Localizations& rows, const Clock& clock, double otherwise) {
  std::vector<double> ticks(rows.count);
  (clock.has_frames() ? rows.frame : rows.time).read(0, rows.count, ticks.data());
  double when = std::nan("");
  double tick = otherwise;
  for (double& own : ticks) {
    if (own != when && !std::isnan(own)) tick = static_cast<double>(clock.tick_at(when = own));
    own = tick;
  }
  return ticks;
}

}  // namespace

std::shared_ptr<const Clock> shared_clock(std::span<const Localizations> tables,
                                          std::span<const Options> options, const Job& job) {
  std::vector<double> times;
  Period whole = period_of(tables[0], options[0]);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const Period own = period_of(tables[i], options[i]);
    whole = {std::min(whole.first, own.first), std::max(whole.last, own.last)};
    append_times(Visits(tables[i], options[i], job).rows(), times);
  }
  return std::make_shared<Clock>(std::move(times), whole);
}

Movie load_movie(const Localizations& locs, const Options& options, Job& job,
                 std::shared_ptr<const Clock> shared) {
  job.report("preparing", 0);
  require_rows(locs);
  if (!locs.time.present() && !locs.blink.present()) return load_frames(locs, options, false, job);

  // The ends of the trace, as frames if there are any and otherwise as times.
  Period ends;
  std::shared_ptr<const Clock> clock = std::move(shared);
  Options in_ticks = options;
  if (locs.frame.present()) {
    const auto frames = frames_of(locs, options);
    std::tie(in_ticks.first_frame, in_ticks.last_frame) = frames;
    ends = {static_cast<double>(frames.first), static_cast<double>(frames.second)};
    if (locs.time.present()) {
      check_times(locs);
      clock = std::make_shared<Clock>(locs, frames.first, frames.second);
    }
  } else {
    ends = period_of(locs, options);
  }
  const Visits visits(locs, options, job);
  Localizations rows = visits.rows();
  if (!locs.frame.present() && !clock) {
    std::vector<double> times;
    append_times(rows, times);
    clock = std::make_shared<Clock>(std::move(times), ends);
  }
  std::vector<double> ticks;
  if (clock) {
    const std::int64_t first = clock->tick_at(ends.first);
    in_ticks.first_frame = first;
    in_ticks.last_frame = clock->tick_at(ends.last);
    ticks = ticks_of(rows, *clock, static_cast<double>(first));
    rows.frame = ticks.data();
  }
  Movie movie = load_frames(rows, in_ticks, visits.measures_precision(), job);
  movie.clock = std::move(clock);
  movie.left_out.bad_position += visits.left_out().bad_position;
  movie.left_out.excluded += visits.left_out().excluded;
  movie.left_out.travelling = visits.left_out().travelling;
  movie.table_rows = locs.count;
  return movie;
}

}  // namespace undrift
