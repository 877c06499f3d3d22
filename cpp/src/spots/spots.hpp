// Spots: whatever is lit in a large share of the frames over a long stretch. Beads, loose beads and
// hot pixels would each outweigh thousands of molecules, so every method sets them aside first.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"
#include "undrift/drift.hpp"

namespace undrift {

/// One spot's localizations, at most one a frame. The vectors are of one length; in 2D those of z
/// are empty.
struct SpotTrack {
  /// Ascending, counted as in the Movie.
  std::vector<int> frame;
  /// nm from the Movie's origin.
  std::array<std::vector<float>, 3> position;
  /// nm² of each localization: the stated ratios, on the scale of the track's own steps.
  /// Movie::unknown_variance marks one that says nothing.
  std::array<std::vector<float>, 3> variance;

  [[nodiscard]] std::size_t size() const { return frame.size(); }
  /// Whether it ever comes within `radius` of a place, in x and y.
  [[nodiscard]] bool passes(std::array<double, 2> place, double radius) const;
};

/// Places, in nm from the Movie's origin, where the caller knows of a bead. The longest steady
/// track within `radius` of each counts as a spot, even if it lasts for little of the movie.
struct SpotHints {
  std::vector<std::array<double, 2>> places;
  double radius = 0;
};

/// Finds the spots and removes their rows, which may leave the movie empty.
std::vector<SpotTrack> take_spots(Movie& movie, const Job& job, const SpotHints& hints = {});

/// take_spots, which also measures the precision again, from the molecules alone, and counts every
/// row that it took in `left_out.spots`.
std::vector<SpotTrack> separate_spots(Movie& movie, const Job& job, const SpotHints& hints = {});

/// Throws Error if no row is left beside the spots.
void require_molecules(std::size_t others);

/// Whether what is left beside the spots is too little to be a sample.
bool spots_alone(const Movie& molecules, std::span<const SpotTrack> tracks);

/// What each of some tracks is.
struct SpotKinds {
  /// One for each track. `used` marks the beads that may inform a trace.
  std::vector<Spot> spots;
  /// Without a reference: the tracks contradict each other, and no two that move agree.
  bool conflicting = false;
  /// Without a reference: two or more move together by more than beads wander, which only the
  /// sample's drift explains.
  bool confirmed = false;
  /// No bead is seen to move, so those that count as beads could also be hot pixels.
  bool all_still = false;
};

/// Compares the tracks with a trace from the molecules, or with each other if there is none.
/// A spot that stands still is a hot pixel only if the sample is seen to move. Otherwise it is a
/// bead, but beside a reference it is not marked as used, since it could pin a slow drift.
SpotKinds classify_spots(std::span<const SpotTrack> tracks, const Movie& movie,
                         const Trace* reference = nullptr);

/// The report of a method that did not use the tracks, once it has a trace to judge them by.
std::vector<Spot> label_unused_spots(std::span<const SpotTrack> tracks, const Movie& movie,
                                     const Trace& trace);

/// load_movie and separate_spots, for the marker-free methods. The spots' kinds come from comparing
/// them with each other. If the table holds little but spots, the beads among them stay in the
/// movie and are marked as used, unless Options::exclude_beads is set. The movie is never empty.
Movie load_molecules(const Localizations& locs, const Options& options, Job& job,
                     std::vector<Spot>& spots);

/// The same, and hands over the tracks for label_unused_spots: none if the beads stayed.
Movie load_molecules(const Localizations& locs, const Options& options, Job& job,
                     std::vector<Spot>& spots, std::vector<SpotTrack>& tracks);

}  // namespace undrift
