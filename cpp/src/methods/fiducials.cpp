#include "undrift/fiducials.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "data/clock.hpp"
#include "methods/beads.hpp"
#include "methods/camera.hpp"
#include "methods/deformation.hpp"
#include "runtime/numbers.hpp"
#include "spots/spots.hpp"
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
std::optional<std::size_t> choose(std::vector<SpotTrack>& tracks, const SpotHints& hints,
                                  const Movie& movie) {
  if (hints.places.empty()) return std::nullopt;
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

}  // namespace

Drift estimate(const Localizations& locs, const Fiducials& method, const Options& options) {
  require_rigid(options);
  check(method, options);
  Job job(options);
  Movie movie = load_movie(locs, options, job);
  job.report("following beads", 0);
  const SpotHints hints = hints_for(method, movie);
  std::vector<SpotTrack> tracks = separate_spots(movie, job, hints);
  const std::optional<std::size_t> given = choose(tracks, hints, movie);
  if (tracks.empty()) {
    throw Error(
        "no beads were found: nothing stays lit for long enough. Give their positions if they "
        "bleach early, or use the method \"auto\", which needs none");
  }

  const auto ask_molecules = [&]() -> std::optional<Trace> {
    Finding found = follow_sample(movie, job);
    return decide(movie, found) == Verdict::unreliable ? std::nullopt
                                                       : std::optional(std::move(found.trace));
  };
  Drift drift = follow_beads(movie, tracks, given, ask_molecules, options, job);
  label(movie, drift);
  return drift;
}

}  // namespace undrift
