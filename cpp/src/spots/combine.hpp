// From the beads that agree to a measurement of the drift in every frame.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "series/measurements.hpp"
#include "spots/spots.hpp"

namespace undrift {

struct BeadSignal {
  /// One for each axis, with white noise; the information is 0 where no bead was seen.
  std::vector<Measurements> axes;
  /// nm² for every frame and axis: the slow error, which no averaging over frames takes away. It
  /// comes from the beads' wander. Add it to the variance of a smoothed trace.
  std::array<std::vector<double>, 3> lasting_variance;
  /// nm² per axis: what the beads' steps have in common, and so the most that the stage jitters.
  std::array<double, 3> jitter_limit{};
  /// Whether beads were seen side by side. Only then is their noise told from the stage's jitter,
  /// and their wander measured rather than assumed.
  bool compared = false;
  /// The number of times that the trace passes from one bead to another with no overlap.
  int handovers = 0;
  /// The frames at which it does, ascending, unless a reference carries it across.
  std::vector<int> seams;
};

/// Combines the tracks whose spot is marked as used, of which there must be one or more.
///
/// Given a reference from the molecules, the values take its offset, so that they can be averaged
/// with the molecules' measurements. They also take its slow course, as far as the beads' wander
/// makes it the better guess: beads then add the fast motion without drowning the molecules.
BeadSignal combine_beads(std::span<const SpotTrack> tracks, std::span<const Spot> spots,
                         const Movie& movie, const Trace* reference = nullptr);

/// The beads' trace, with their lasting error in its variance.
Trace smooth_beads(const BeadSignal& signal, const Job& job);

}  // namespace undrift
