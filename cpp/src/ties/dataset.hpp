// A dataset is one file, or one run of channels, reduced to what a tie needs.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "data/blinks.hpp"
#include "data/field.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "likelihood/match.hpp"
#include "spots/spots.hpp"
#include "undrift/align.hpp"
#include "undrift/drift.hpp"

namespace undrift::ties {

using Point = std::array<double, 2>;
using Matrix2 = std::array<Point, 2>;

inline Point times(const Matrix2& matrix, double x, double y) {
  return {matrix[0][0] * x + matrix[0][1] * y, matrix[1][0] * x + matrix[1][1] * y};
}

inline Matrix2 times(const Matrix2& a, const Matrix2& b) {
  const Point left = times(a, b[0][0], b[1][0]);
  const Point right = times(a, b[0][1], b[1][1]);
  return {{{left[0], right[0]}, {left[1], right[1]}}};
}

inline double determinant(const Matrix2& m) { return m[0][0] * m[1][1] - m[0][1] * m[1][0]; }

inline Matrix2 inverse(const Matrix2& m) {
  const double per = 1 / determinant(m);
  return {{{per * m[1][1], -per * m[0][1]}, {-per * m[1][0], per * m[0][0]}}};
}

struct Bead {
  Shift position{};
  /// nm², from how its corrected position varies over the file.
  Shift variance{};
  /// It was not seen to move, and so may be a hot pixel.
  bool still = false;
  /// Where the camera saw it on average.
  Point raw{};
  int tracks = 1;
};

/// The blinks for this many `datasets` of a movie, corrected by `trace`. Of a large movie, only
/// some of the frames are linked.
Cloud sample_blinks(const Movie& movie, const Trace& trace, std::size_t datasets, const Job& job);

/// Positions are corrected by `trace`, and count from an origin that all datasets share.
struct Dataset {
  /// A spot with fewer localizations is no use as a bead.
  static constexpr int least_bead_rows = 24;

  /// Of `frames` of a movie. `cloud` is from `sample_blinks` with the trace `whole`. `origin` is
  /// the shared one.
  Dataset(const Movie& movie, const Cloud& cloud, const Trace& whole, Interval frames,
          const Shift& origin);

  /// Adds those of the tracks that are beads, by `spots`, with what they show of its frames.
  void add_beads(const Movie& movie, std::span<const SpotTrack> tracks, std::span<const Spot> spots,
                 const Shift& origin);

  /// Multiplies every position, and the trace, by the map's matrix, and notes its shift.
  void take_map(const ColourMap& given, const Shift& origin);

  /// Corrects by a better trace, which is trusted.
  void retrace(Trace better);

  /// nm²: of the trace, over the blinks, or over the frames if there are none.
  [[nodiscard]] Shift mean_variance() const;

  [[nodiscard]] Point centre() const {
    return {(field.low[0] + field.high[0]) / 2.0, (field.low[1] + field.high[1]) / 2.0};
  }

  /// In the order of time, and thinned evenly in a large file. Their times count from its start.
  Cloud blinks;
  std::vector<Bead> beads;
  Trace trace;
  /// The table's number for the first frame of `trace`.
  std::int64_t first_frame = 0;
  /// About what was in view, in the corrected coordinates.
  Field field;
  Kernel narrowest;
  Shift precision{};
  /// nm²: the typical variance of the trace in x and y.
  double trace_variance = 0;
  /// An untrusted trace gives no image to tie.
  bool trusted = true;
  bool shows_z = false;
  bool has_map = false;
  /// How far its camera is known to be shifted against the first file's, and the variance of that.
  Shift camera{}, camera_variance{};
};

}  // namespace undrift::ties
