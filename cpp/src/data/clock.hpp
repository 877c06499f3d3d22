// Seconds as ticks: steps of about equal length, which the methods take for frames.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/movie.hpp"
#include "data/times.hpp"
#include "undrift/drift.hpp"
#include "undrift/localizations.hpp"

namespace undrift {

/// A pause is a run of empty ticks, so the stage's prior widens by its length. Pauses that would
/// outnumber the other ticks are shortened, which keeps the cost that of the rows.
class Clock {
 public:
  /// For rows without frames, at the given `times`, and over all of `whole`. If those are a
  /// camera's, each of its frames is a tick. Otherwise the ticks are as many as the rows can tell
  /// apart. They count from 0.
  Clock(std::vector<double> times, Period whole);

  /// For a table with frames and times, and the frames from `first` to `last`. Each is a tick, and
  /// they count from `first`. Throws Error unless the times rise with the frames.
  Clock(const Localizations& locs, std::int64_t first, std::int64_t last);

  [[nodiscard]] bool has_frames() const { return !frame_ticks_.empty(); }
  /// Whether the ticks are just the table's frames.
  [[nodiscard]] bool ticks_are_frames() const { return frame_ticks_.size() == times_.size(); }

  /// Of a frame if there are frames, and otherwise the nearest to a time.
  [[nodiscard]] std::int64_t tick_at(double when) const;
  /// The number, in a Drift that has been labelled, of the first frame from a tick on.
  [[nodiscard]] std::int64_t frame_at(std::int64_t tick) const;
  [[nodiscard]] double time_at(std::int64_t tick) const { return times_[tick - first_]; }

  /// Turns a drift in ticks into one in the table's own frames and seconds.
  void label(Drift& drift) const;

 private:
  /// A time that falls on a tick, and the ticks from it to the next knot: those that the time
  /// between them calls for, and the fewest that may remain of them.
  struct Knot {
    double time = 0;
    double ticks = 1;
    double fewest = 1;
  };
  struct Shortened {
    std::int64_t begin = 0, end = 0;
    double factor = 1;
  };

  /// Returns the index in `times_` of each knot.
  std::vector<std::int64_t> lay_out(std::span<const Knot> knots);
  void widen_pauses(Drift& drift) const;
  void keep_frames(Drift& drift) const;

  std::int64_t first_ = 0;
  std::vector<double> times_;
  /// The index in `times_` of every frame.
  std::vector<std::int64_t> frame_ticks_;
  std::vector<Shortened> shortened_;
};

/// Does nothing without a clock.
inline void label(const Movie& movie, Drift& drift) {
  if (movie.clock) movie.clock->label(drift);
}

/// "12.5 s".
std::string seconds_text(double seconds);

/// For a reason, with `frame` counted as the movie's `first_frame` is: "frame 120", or "12.5 s".
std::string moment_text(const Movie& movie, std::int64_t frame);
/// "frames 120 and 180", or "12.5 s and 18 s".
std::string moments_text(const Movie& movie, std::int64_t first, std::int64_t last);

}  // namespace undrift
