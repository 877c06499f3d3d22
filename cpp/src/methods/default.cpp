#include "methods/default.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "data/clock.hpp"
#include "data/precision.hpp"
#include "methods/beads.hpp"
#include "methods/camera.hpp"
#include "methods/deformation.hpp"
#include "methods/turns.hpp"
#include "runtime/numbers.hpp"
#include "spots/combine.hpp"
#include "spots/spots.hpp"
#include "undrift/estimate.hpp"
#include "verdict/conclude.hpp"
#include "verdict/tied.hpp"

namespace undrift {
namespace {

// Inverse-variance weights. The beads take their slow course from the molecules, so the two errors
// are not independent, and add as if they were one.
void blend(const Trace& beads, Trace& trace) {
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (int t = 0; t < trace.frames(); ++t) {
      double& variance = trace.variance[axis][t];
      const double share = variance / (variance + beads.variance[axis][t]);
      trace.value[axis][t] += share * (beads.value[axis][t] - trace.value[axis][t]);
      variance = square(std::lerp(std::sqrt(variance), std::sqrt(beads.variance[axis][t]), share));
    }
  }
  // Where both see a jump, the beads know its frame best.
  std::erase_if(trace.jumps, [&](int own) { return beads.jumps_near(own); });
  trace.jumps.insert(trace.jumps.end(), beads.jumps.begin(), beads.jumps.end());
  std::ranges::sort(trace.jumps);
}

// Beads that are in the sample go with it, and the others then show as loose.
void straighten(const Deformation& deformation, std::span<SpotTrack> tracks) {
  if (deformation.model == Model::rigid) return;
  for (SpotTrack& track : tracks) {
    for (std::size_t i = 0; i < track.size(); ++i) {
      const std::array<double, 3> moved =
          deformation.at(track.frame[i], track.position[0][i], track.position[1][i]);
      for (int axis = 0; axis < 3 && !track.position[axis].empty(); ++axis)
        track.position[axis][i] -= static_cast<float>(moved[axis]);
    }
  }
}

Drift with_spots(const Movie& movie, std::span<const SpotTrack> tracks, Finding finding,
                 const Options& options, const Job& job) {
  const bool trusted = !finding.objections.any();
  std::vector<Spot> spots = classify_spots(tracks, movie, trusted ? &finding.trace : nullptr).spots;
  std::size_t used_rows = 0;
  std::size_t strays = 0;
  for (Spot& spot : spots) {
    spot.used = spot.used && trusted && !options.exclude_beads;
    used_rows += spot.used ? spot.count : 0;
    strays += spot.kind == Spot::Kind::bead ? 0 : 1;
  }
  if (used_rows > 0) {
    blend(smooth_beads(combine_beads(tracks, spots, movie, &finding.trace), job), finding.trace);
    finding.blind_z = finding.blind_z && z_is_unknown(movie, finding.trace);
  }
  Drift drift = pronounce(movie, std::move(finding), options);
  drift.spots = std::move(spots);
  drift.left_out.spots -= used_rows;
  if (strays > 0) {
    drift.reasons.push_back("Hot pixels or loose beads (" + std::to_string(strays) +
                            ") do not move with the sample and were left out.");
  }
  return drift;
}

}  // namespace

Drift follow_all(Movie& movie, std::span<SpotTrack> tracks, const Options& options, Job& job) {
  release_stated(movie);
  const auto molecules = [&] {
    Finding finding = follow_deformation(movie, follow_sample(movie, job), options.model, job);
    straighten(finding.deformation, tracks);
    const Turns turns =
        tie_turns(movie, tracks.first(options.exclude_beads ? 0 : tracks.size()), finding, job);
    Drift drift = tracks.empty() ? pronounce(movie, std::move(finding), options)
                                 : with_spots(movie, tracks, std::move(finding), options, job);
    explain_turns(movie, turns, drift);
    return drift;
  };
  if (tracks.empty()) return molecules();
  const auto beads_alone = [&] {
    return follow_beads(movie, tracks, {}, [] { return std::nullopt; }, options, job);
  };
  if (spots_alone(movie, tracks) && !options.exclude_beads) return beads_alone();
  require_molecules(movie.size());
  Drift drift = molecules();
  if (drift.verdict != Verdict::unreliable || options.exclude_beads) return drift;
  Drift from_beads = beads_alone();
  return from_beads.verdict == Verdict::unreliable ? drift : from_beads;
}

Drift estimate(const Localizations& locs, const Options& options) {
  Job job(options);
  Movie movie = load_movie(locs, options, job);
  std::vector<SpotTrack> tracks = separate_spots(movie, job);
  Drift drift = follow_all(movie, tracks, options, job);
  label(movie, drift);
  return drift;
}

}  // namespace undrift
