// Blinks: the localizations that one molecule gives while it is lit.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/buffer.hpp"
#include "runtime/job.hpp"
#include "runtime/short_float.hpp"

namespace undrift {

/// When a row continues a blink, in a whole movie and in the tracker alike.
struct LinkRule {
  /// Frames from one row of a blink to the next, and in a whole blink.
  static constexpr int longest_step = 3;
  static constexpr int longest_blink = 50;
  /// In precisions. A link is sought in the four cells nearest to a row.
  static constexpr float cell_side = 12;

  /// The chi-squared that 1 in 400 true links exceeds.
  static constexpr float gate(int dims) { return dims == 2 ? 12.0F : 14.3F; }
};

struct Blink {
  /// The weighted mean, less the drift.
  std::array<float, 3> position;
  /// Of that mean: lateral, axial.
  std::array<ShortFloat, 2> variance;
  /// The weighted mean time, where frame t lasts from t to t + 1.
  float time;
  /// Blinks in different layers never see each other. It starts as the channel.
  std::uint16_t layer;
  /// Whether it is too near an edge to have all its neighbours.
  bool at_edge;
  /// Whether it has more than one row.
  bool linked;

  [[nodiscard]] int frame() const { return static_cast<int>(time); }
};

using Cloud = Buffer<Blink>;

/// The index of the first blink from `frame` on. Blinks are in the order in which they start, which
/// is near enough to that of their times.
std::ptrdiff_t first_from(const Cloud& cloud, int frame);

/// Which rows of a movie belong together. No blink crosses a cut, so that the pieces between the
/// cuts can be worked on at once.
struct Links {
  /// Frames, from 0 to the movie's length.
  std::vector<int> cuts;
  /// The blinks of each piece, in the order in which they start, begin at this index.
  std::vector<Row> first_blink;
  /// For each row, its blink's index within its piece. Empty if every row is a blink.
  Buffer<Row> blink;

  /// The index in the cloud of the blink of a row of `piece`.
  [[nodiscard]] Row blink_of(Row row, std::size_t piece) const {
    return blink.empty() ? row : first_blink[piece] + blink[row];
  }
  [[nodiscard]] std::size_t pieces() const { return cuts.size() - 1; }
  [[nodiscard]] std::size_t blinks() const { return first_blink.back(); }
};

/// Links rows that lie within their precision of each other in nearly consecutive frames, but not
/// across the ascending frames `jumps`. With `link` false, every row is a blink. The pieces
/// that the new links share with `earlier` ones are taken from those.
Links link_blinks(const Movie& movie, std::span<const int> jumps, bool link, const Job& job,
                  Links earlier = {});

/// Fills `cloud` with the blinks, corrected by `trace`.
void locate_blinks(const Movie& movie, const Links& links, const Trace& trace, Cloud& cloud,
                   const Job& job);

}  // namespace undrift
