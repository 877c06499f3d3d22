// The gradient of the log-likelihood in each frame's drift, and its curvature.
//
// A localization counts twice: through its offset within its blink, and through its blink's place
// among the others.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "data/blinks.hpp"
#include "data/trace.hpp"
#include "likelihood/information.hpp"
#include "likelihood/jitter.hpp"
#include "likelihood/neighbourhood.hpp"
#include "likelihood/slow_modes.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// A turn of x and y onto the directions in which the structure tells the most and the least.
struct Turn {
  double cosine = 1;
  double sine = 0;

  template <class T>
  void apply(T& x, T& y) const {
    const T turned = static_cast<T>(cosine) * x + static_cast<T>(sine) * y;
    y = static_cast<T>(cosine) * y - static_cast<T>(sine) * x;
    x = turned;
  }
  void apply(Trace& trace) const;
  [[nodiscard]] Turn inverse() const { return {cosine, -sine}; }
};

/// Along one turned axis.
struct AxisScores {
  /// Per frame. `slow` comes from the blinks' places alone; see from_score().
  std::vector<double> score, slow_score, information, slow_information;
  /// PartSums::slow_noise(), relative to `slow_information`.
  Response slow_noise{};
  /// Of all the blinks.
  Information total;
  SharedJitter jitter;

  std::array<std::vector<double>*, 4> series() {
    return {&score, &slow_score, &information, &slow_information};
  }
};

/// One frame's blinks, each counted by its share in the frame, and how many lie on the image.
struct FrameMatch {
  float blinks = 0;
  /// The sums of their beliefs, and of the squares of those.
  float matched = 0;
  float squares = 0;

  void operator+=(const FrameMatch& other) {
    blinks += other.blinks;
    matched += other.matched;
    squares += other.squares;
  }
  [[nodiscard]] double share() const { return matched / (blinks + 1.0); }
};

/// For each frame: of the blinks of one row, which background mostly is, and of the others.
using FrameMatches = std::vector<std::array<FrameMatch, 2>>;

inline std::array<FrameMatch, 2> total(std::span<const std::array<FrameMatch, 2>> frames) {
  std::array<FrameMatch, 2> sums{};
  for (const auto& frame : frames) {
    for (const int kind : {0, 1}) sums[kind] += frame[kind];
  }
  return sums;
}

struct Scores {
  std::array<AxisScores, 3> axes;
  FrameMatches matches;
  Turn turn;
  /// The RMS distance in frames of a localization from the middle of its blink.
  double blink_frames = 0;

  /// Makes these frames dark.
  void forget(Interval frames);
};

struct Scene {
  const Movie& movie;
  const Links& links;
  const Phases& phases;
  /// Corrected by `trace`.
  const Cloud& cloud;
  const Trace& trace;
  /// The side of the tiles that make up the disjoint parts of the field.
  float tile_side;
  /// Only the blinks in one of this many bands across the field are matched to the image.
  std::size_t thinning = 1;
};

/// `freedom` is that of the trace, and sets the time scale on which the noise is measured; it is
/// 0 for a trace so rough that its error would pass for noise.
/// Without a `turn`, one is chosen.
Scores score_frames(const Scene& scene, const Neighbourhood& neighbourhood, const Kernel& kernel,
                    const std::optional<Turn>& turn, double freedom, const Job& job);

}  // namespace undrift
