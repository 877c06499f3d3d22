// The result of every method. Lengths are nm, and corrected = raw - drift.
//
// A Drift owns its data. Its const members may be called from several threads at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "undrift/deformation.hpp"
#include "undrift/export.hpp"
#include "undrift/localizations.hpp"
#include "undrift/options.hpp"

namespace undrift {

enum class Verdict {
  ok,          ///< the trace is supported by the data, within its standard error
  no_drift,    ///< the trace is zero; the standard error bounds what could have been missed
  unreliable,  ///< the best trace that was found, but do not apply it unseen
};

/// "ok", "no-drift" or "unreliable".
UNDRIFT_API const char* to_string(Verdict verdict) noexcept;

/// A sudden move of the sample.
struct Jump {
  std::int64_t frame = 0;  ///< the first frame after it
  std::array<double, 3> size{};
  std::optional<double> time{};  ///< in seconds, halfway between the two frames
};

/// Something that was seen in a large share of the frames.
struct Spot {
  enum class Kind {
    bead,        ///< moves with the sample
    loose_bead,  ///< moves on its own
    hot_pixel,   ///< stays with the camera
  };
  Kind kind = Kind::bead;
  std::array<double, 3> position{};  ///< its mean, before correction
  std::size_t count = 0;             ///< of its localizations
  bool used = false;                 ///< whether it informed the trace
};

/// Something that stays with the camera while the sample drifts, and was kept from pulling on the
/// trace.
struct CameraMark {
  enum class Kind {
    noisy_pixels,   ///< places that give localizations now and then, all through the movie
    false_fits,     ///< fits to noise, at the centres of the camera's pixels
    pixel_locking,  ///< true fits that were pulled toward the centres of their pixels
    rim,            ///< the edge of regions that were picked before correction
  };
  Kind kind = Kind::noisy_pixels;
  /// Of the localizations: those that it made or crowded. For a rim, of the drift that it may hide.
  double share = 0;
  /// Of the pixel grid, where the mark lies on it; otherwise 0.
  double pitch = 0;
  /// x and y of the noisy pixels, the busiest first; a thousand at most.
  std::vector<std::array<double, 2>> places;
};

/// Numbers of localizations that did not inform the trace, by cause.
struct LeftOut {
  std::size_t bad_position = 0;   ///< not finite, or far outside the field
  std::size_t bad_precision = 0;  ///< zero, negative or not finite
  std::size_t excluded = 0;       ///< inside one of Options::exclude
  std::size_t spots = 0;          ///< belonging to a spot that was not used
  std::size_t edge = 0;           ///< near the edge of the field, which does not drift
  std::size_t travelling = 0;     ///< of a `blink` that moves, as a tracked molecule does
};

/// A change of scale, direction or shape in x and y: p goes to centre + matrix (p - centre).
struct LinearMap {
  /// Row by row.
  std::array<std::array<double, 2>, 2> matrix{{{1, 0}, {0, 1}}};
  std::array<double, 2> centre{};

  [[nodiscard]] bool is_identity() const { return matrix == LinearMap().matrix; }
  [[nodiscard]] std::array<double, 2> operator()(double x, double y) const {
    return {centre[0] + matrix[0][0] * (x - centre[0]) + matrix[0][1] * (y - centre[1]),
            centre[1] + matrix[1][0] * (x - centre[0]) + matrix[1][1] * (y - centre[1])};
  }
};

/// Evidence on where one file, or one run of channels, lies against another.
struct Tie {
  enum class Kind {
    sites,      ///< the same molecules or binding sites were seen again
    beads,      ///< the same constellation of beads
    structure,  ///< different molecules of the same structures; it never ties z
    together,   ///< the same trace in the same frames; the register is that of the cameras
  };
  Kind kind = Kind::sites;
  /// The earlier and the later: files by their index, runs of channels by their first frame.
  std::array<std::int64_t, 2> between{};
  /// The later's drift at its first frame less the earlier's at its last, as this tie alone has it.
  /// For files that were imaged together, the difference within one frame. z is 0 unless `ties_z`.
  std::array<double, 3> shift{};
  /// Of the register that it gives the two images.
  std::array<double, 3> standard_error{};
  /// How far the solution of all ties together lies from this one.
  std::array<double, 3> residual{};
  /// How far the match stands above chance, in standard deviations of a normal variable.
  double evidence = 0;
  /// What it rests on: beads, frames for `together`, and otherwise blinks that found a partner.
  std::size_t count = 0;
  bool ties_z = false;
  /// False if a better kind of tie, or the other ties together, overruled it.
  bool used = false;
};

struct UNDRIFT_API Drift {
  /// `apply` holds the end values for this many frames beyond the trace.
  static constexpr std::int64_t margin_frames = 100;

  int dims = 2;
  std::int64_t first_frame = 0;
  /// frames() x dims, row by row: one row for every frame from the first to the last.
  std::vector<double> values;
  /// Same shape. One standard deviation, about the trace's mean over the localizations.
  std::vector<double> standard_error;

  Verdict verdict = Verdict::unreliable;
  std::vector<std::string> reasons;
  std::vector<Jump> jumps;
  std::vector<Spot> spots;
  LeftOut left_out;
  /// The typical localization precision for each axis, as the verdict used it.
  std::array<double, 3> precision{};
  /// The RMS of `standard_error` over the localizations: the figure that the verdict quotes.
  std::array<double, 3> rms_standard_error{};
  /// The data cannot show drift in z, so z is left as it is and the verdict is about x and y.
  bool blind_z = false;
  std::vector<CameraMark> camera_marks;
  /// Between runs of channels that were imaged in turn.
  std::vector<Tie> channel_ties;
  /// What is taken out besides `values`, which are the translation at its centre.
  Deformation deformation;
  /// RMS per axis: motion of the sample's parts against each other that was seen but not removed.
  /// It is in `standard_error`.
  std::array<double, 3> unremoved_motion{};
  /// Parts of the raw field that move on their own, and are not corrected for that.
  std::vector<Region> loose_regions;
  /// Follows the subtraction: corrected = map(raw - drift - deformation). The identity, except
  /// after `align`.
  LinearMap map;
  /// The ascending seconds of the rows of `values`, if the table had `time`; otherwise empty.
  std::vector<double> times;
  /// False if the table had only `time`. The estimator has then chosen `times`, and a frame, here
  /// and in every member, is the index of a row of `values`.
  bool has_frames = true;

  [[nodiscard]] std::size_t frames() const noexcept { return values.size() / dims; }

  /// The drift at a frame; the end values are held outside the trace. z is 0 in 2D.
  [[nodiscard]] std::array<double, 3> at(std::int64_t frame) const;

  /// The frame, with its fraction, at a time in seconds. It is linear between `times`, except that
  /// it steps at a jump, and is held outside them. Throws Error if there are no `times`.
  [[nodiscard]] double frame_at(double seconds) const;

  /// The drift at a time: linear between the frames on either side of `frame_at`.
  [[nodiscard]] std::array<double, 3> at_time(double seconds) const;

  /// Writes the corrected positions to `corrected`: locs.count rows of 2 values, or 3 if the table
  /// has z. Rows are matched by frame where both sides have frames, and otherwise by time. Throws
  /// Error, with nothing written, if the two share neither, or if a row lies far outside the trace:
  /// by more than margin_frames, or by more than both a step of `times` and 2% of their span.
  void apply(const Localizations& locs, std::span<double> corrected) const;
};

}  // namespace undrift
