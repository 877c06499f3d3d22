// Traces measured over a movie's rows, and parts of a movie to measure them on.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "data/movie.hpp"
#include "data/trace.hpp"

namespace undrift {

/// Of one axis of a trace, over the localizations; over the frames if only beads were there.
struct Size {
  double mean = 0;
  /// The variance of the trace, and the mean variance of its error.
  double motion = 0;
  double error = 0;
};

std::array<Size, 3> measure(const Movie& movie, const Trace& trace);

/// The RMS distance in x and y between two traces, without their offset.
double lateral_distance(const Movie& movie, const Trace& a, const Trace& b);

/// The same from standing still.
double lateral_motion(const Movie& movie, const Trace& trace);

/// The share of the rows that lie in some runs of frames, which must not overlap.
double share_of_rows(const Movie& movie, std::span<const Interval> runs);

/// For each frame, the squared distance between two traces of one axis, without their offset and
/// averaged over about a hundredth of the movie.
std::vector<double> squared_distance(const Movie& movie, std::span<const double> a,
                                     std::span<const double> b);

/// A band across the field's longer side, which moves with `trace` and holds the rows from the
/// share `from` to the share `to`. Bands that do not overlap share no molecule.
Movie band_of(const Movie& movie, const Trace& trace, double from, double to);

Movie without_z(const Movie& movie);

/// Some of its frames, counted from their first.
Movie part_of(const Movie& movie, Interval frames);

}  // namespace undrift
