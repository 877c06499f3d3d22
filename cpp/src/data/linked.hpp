// A movie with its blinks, as the likelihood works on it.
#pragma once

#include <span>
#include <vector>

#include "data/blinks.hpp"
#include "data/field.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// The frames at which one set of channels ends and another begins, ascending.
std::vector<int> seams_of(const Movie& movie);

std::vector<Interval> runs_between(std::span<const int> seams, int frames);

/// `movie` must outlive it, and must not be empty.
struct LinkedMovie {
  /// Unless it `may_link`, every row is a blink.
  LinkedMovie(const Movie& rows, const Job& job, bool may_link = true);

  /// Fills `cloud` with the blinks, corrected by `trace`, or as the camera saw them.
  void locate(const Trace& trace, const Job& job) {
    locate_blinks(movie, links, trace, cloud, job);
  }
  void locate_raw(const Job& job) { locate(Trace(movie.dims, movie.frames()), job); }

  /// The runs of frames between the seams.
  [[nodiscard]] std::vector<Interval> epochs() const { return runs_between(seams, movie.frames()); }

  const Movie& movie;
  Field field;
  std::vector<int> seams;
  Links links;
  Cloud cloud;
};

/// Moves each blink by `times` the trace at its frame.
void shift_along(Cloud& cloud, const Trace& trace, double times);

}  // namespace undrift
