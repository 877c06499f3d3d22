#include "undrift/fiducials.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>

#include "runtime/numbers.hpp"
#include "spots/combine.hpp"
#include "spots/spots.hpp"
#include "undrift/estimate.hpp"
#include "verdict/conclude.hpp"

namespace undrift {
namespace {

void check(const Fiducials& method, const Options& options) {
  if (options.exclude_beads) {
    throw Error(
        "the method \"fiducials\" cannot exclude the beads; to leave out some of them, exclude "
        "their regions or give the positions of the others");
  }
  if (!(method.radius > 0) || !std::isfinite(method.radius)) {
    throw Error("radius is " + to_text(method.radius) + "; give a positive length in nm");
  }
  for (const auto& [x, y] : method.positions) {
    if (!std::isfinite(x) || !std::isfinite(y)) throw Error("a bead's position is not finite");
  }
}

SpotHints hints_for(const Fiducials& method, const Movie& movie) {
  SpotHints hints{{}, method.radius};
  for (const auto& [x, y] : method.positions) {
    hints.places.push_back({x - movie.origin[0], y - movie.origin[1]});
  }
  return hints;
}

// Moves the tracks at the given positions to the front, and returns their number.
std::size_t choose(std::vector<SpotTrack>& tracks, const SpotHints& hints, const Movie& movie) {
  if (hints.places.empty()) return tracks.size();
  auto rest = tracks.begin();
  for (const auto& place : hints.places) {
    const auto here = [&](const SpotTrack& track) { return track.passes(place, hints.radius); };
    if (std::ranges::none_of(tracks, here)) {
      throw Error("no bead was found within " + to_text(hints.radius) + " nm of (" +
                  to_text(place[0] + movie.origin[0]) + ", " + to_text(place[1] + movie.origin[1]) +
                  "); give its position in nm, or a larger radius");
    }
    rest = std::stable_partition(rest, tracks.end(), here);
  }
  return rest - tracks.begin();
}

// The molecules' own trace, if they have one that can be trusted.
std::optional<Trace> ask_molecules(const Localizations& locs, Options options) {
  options.exclude_beads = true;
  const Drift drift = estimate(locs, options);
  if (drift.verdict == Verdict::unreliable) return std::nullopt;
  Trace trace(drift.dims, static_cast<int>(drift.frames()));
  for (std::size_t i = 0; i < drift.values.size(); ++i) {
    trace.value[i % drift.dims][i / drift.dims] = drift.values[i];
    trace.variance[i % drift.dims][i / drift.dims] = square(drift.standard_error[i]);
  }
  return trace;
}

std::size_t count_of(const std::vector<Spot>& spots, Spot::Kind kind) {
  return std::ranges::count(spots, kind, &Spot::kind);
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string rejects(const std::vector<Spot>& spots) {
  const std::size_t hot = count_of(spots, Spot::Kind::hot_pixel);
  const std::size_t loose = count_of(spots, Spot::Kind::loose_bead);
  if (hot + loose == 0) return {};
  if (hot == 0) return counted(loose, "loose bead");
  return counted(hot, "hot pixel") + (loose > 0 ? " and " + counted(loose, "loose bead") : "");
}

SpotKinds judge_by_molecules(std::span<const SpotTrack> tracks, const Movie& movie,
                             const Trace& reference) {
  SpotKinds kinds = classify_spots(tracks, movie, &reference);
  if (count_of(kinds.spots, Spot::Kind::bead) == 0) {
    throw Error("no beads were found that move with the molecules, only " + rejects(kinds.spots) +
                "; use the method \"auto\", which needs none");
  }
  // Beads that stand still only serve if no other does.
  if (kinds.all_still) {
    for (Spot& spot : kinds.spots) spot.used = spot.kind == Spot::Kind::bead;
  }
  return kinds;
}

void explain(Drift& drift, const SpotKinds& kinds, const BeadSignal& signal, bool unchecked) {
  const std::size_t beads = count_of(kinds.spots, Spot::Kind::bead);
  const std::string left_out = rejects(kinds.spots);
  if (!left_out.empty()) {
    drift.reasons.push_back("The trace is from " + counted(beads, "bead") + ", without " +
                            left_out + ".");
  }
  if (signal.handovers > 0) {
    drift.reasons.push_back("The trace passes " + counted(signal.handovers, "time") +
                            " from one bead to another that was never seen beside it; the drift "
                            "in between is a guess, and the error bars allow for that.");
  } else if (!signal.compared && unchecked && !kinds.contested) {
    drift.reasons.emplace_back(
        "Nothing could confirm that a lone bead is stuck to the sample; the error bars assume "
        "it.");
  }
}

void distrust(Drift& drift, const std::string& why) {
  drift.verdict = Verdict::unreliable;
  drift.reasons.insert(drift.reasons.begin(),
                       why + " Give the positions of the beads that you trust.");
}

}  // namespace

Drift estimate(const Localizations& locs, const Fiducials& method, const Options& options) {
  check(method, options);
  Job job(options);
  Movie movie = load_movie(locs, options, job);
  job.report("following beads", 0);
  const SpotHints hints = hints_for(method, movie);
  std::vector<SpotTrack> tracks = separate_spots(movie, locs, job, hints);
  const std::span<const SpotTrack> chosen(tracks.data(), choose(tracks, hints, movie));
  if (chosen.empty()) {
    throw Error(
        "no beads were found: nothing stays lit for long enough. Give their positions if they "
        "bleach early, or use the method \"auto\", which needs none");
  }

  SpotKinds kinds = classify_spots(chosen, movie);
  const bool ask = !kinds.confirmed && !spots_alone(movie, tracks);
  const std::optional<Trace> reference = ask ? ask_molecules(locs, options) : std::nullopt;
  if (reference) kinds = judge_by_molecules(chosen, movie, *reference);

  job.report("smoothing", 0);
  BeadSignal signal = combine_beads(chosen, kinds.spots, movie);
  // Spots that stand still could be hot pixels, so they prove no more than the molecules do.
  if (reference && kinds.all_still) signal.lasting_variance = reference->variance;
  const Trace trace = smooth_beads(signal, job);
  if (spots_alone(movie, tracks)) {
    // The verdict weighs frames by their molecules, and a few strays must not stand for those.
    std::vector<Row> strays(movie.size());
    std::iota(strays.begin(), strays.end(), 0);
    movie.remove(strays);
  }
  // Beads are their own evidence, and need no structure in the molecules.
  Drift drift = pronounce(movie, {trace, {}}, options);
  explain(drift, kinds, signal, !reference);
  if (ask && !reference && kinds.all_still && method.positions.empty()) {
    distrust(drift,
             "No spot moves, and the molecules cannot tell whether the sample does, so the spots "
             "may be hot pixels.");
  } else if (kinds.contested) {
    distrust(drift,
             "The spots contradict each other, and no two that move agree, so beads cannot be told "
             "from loose beads or hot pixels.");
  }
  drift.spots = kinds.spots;
  for (const Spot& other :
       label_unused_spots(std::span(tracks).subspan(chosen.size()), movie, trace)) {
    drift.spots.push_back(other);
  }
  for (const Spot& spot : drift.spots) drift.left_out.spots -= spot.used ? spot.count : 0;
  return drift;
}

}  // namespace undrift
