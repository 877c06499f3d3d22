// Tells beads, loose beads and hot pixels apart.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/numbers.hpp"
#include "spots/pool.hpp"
#include "spots/spots.hpp"

namespace undrift {
namespace {

// Noise alone does not make the runs' variance this many times what is expected of it.
constexpr double beyond_noise = 2.5;
// RMS nm by which stuck beads wander: the least that counts as motion, what is always allowed, and
// what never is.
constexpr double least_wander = 1;
constexpr double usual_wander = 4;
constexpr double most_wander = 12;

using PerAxis = std::array<Disagreement, 3>;

PerAxis compare(const SpotTrack& track, int dims, const Trace* trace) {
  PerAxis result;
  for (int axis = 0; axis < dims; ++axis) {
    Runs runs(track.size());
    for (std::size_t i = 0; i < track.size(); ++i) {
      const int frame = track.frame[i];
      runs.add(frame, track.position[axis][i] - (trace ? trace->value[axis][frame] : 0),
               track.variance[axis][i], trace ? trace->variance[axis][frame] : 0);
    }
    result[axis] = runs.disagreement();
  }
  return result;
}

bool significant(const PerAxis& axes) {
  return std::ranges::any_of(axes, [](auto axis) { return axis.seen > beyond_noise * axis.noise; });
}

// RMS nm along the worst axis, beyond anything that noise could give. z counts by its precision.
double strays_by(const PerAxis& axes, const Movie& movie) {
  double worst = 0;
  for (int axis = 0; axis < movie.dims; ++axis) {
    const double scale = std::min(1.0, movie.precision[0] / movie.precision[axis]);
    worst = std::max(worst, (axes[axis].seen - beyond_noise * axes[axis].noise) * square(scale));
  }
  return std::sqrt(worst);
}

// A tolerance in nm, kept in proportion where the table is in other units. It grows with the
// motion, of which distortion across the field lets beads differ by a percent or two.
double tolerance(double nm, double motion, const Movie& movie) {
  return nm * std::min(1.0, 2 * movie.precision[0]) + 0.02 * motion;
}

Spot describe(const SpotTrack& track, const Movie& movie) {
  Spot spot;
  spot.count = track.size();
  for (int axis = 0; axis < movie.dims; ++axis) {
    const double sum = std::reduce(track.position[axis].begin(), track.position[axis].end(), 0.0);
    spot.position[axis] = movie.origin[axis] + sum / static_cast<double>(track.size());
  }
  return spot;
}

void judge_by_reference(Spot& spot, const SpotTrack& track, const Movie& movie,
                        const Trace& reference) {
  const PerAxis motion = compare(track, movie.dims, nullptr);
  const PerAxis apart = compare(track, movie.dims, &reference);
  const double moves = strays_by(motion, movie);
  const double strays = strays_by(apart, movie);
  // A hot pixel's fit is pulled a little by whatever passes beneath it.
  if (significant(apart) && moves <= strays / 3) {
    spot.kind = Spot::Kind::hot_pixel;
  } else if (strays > tolerance(usual_wander, moves, movie)) {
    spot.kind = Spot::Kind::loose_bead;
  } else {
    spot.used = moves > std::max(strays, tolerance(least_wander, 0, movie));
  }
}

std::vector<double> strays_from_rest(std::span<const SpotTrack> tracks,
                                     const std::vector<std::size_t>& members, const Movie& movie) {
  std::vector<const SpotTrack*> chosen;
  chosen.reserve(members.size());
  for (const std::size_t i : members) chosen.push_back(&tracks[i]);
  std::vector<PerAxis> apart(members.size());
  for (int axis = 0; axis < movie.dims; ++axis) {
    // With weights by precision, a bright loose bead would make the others look loose.
    const Pool pool(chosen, axis, movie.frames(), Pool::Weights::equal);
    for (std::size_t k = 0; k < members.size(); ++k) apart[k][axis] = pool.against_rest(k);
  }
  std::vector<double> strays;
  strays.reserve(apart.size());
  for (const PerAxis& axes : apart) {
    strays.push_back(axes[0].frames > 0 ? strays_by(axes, movie) : -1);
  }
  return strays;
}

// Drops the members that stray most until the rest agree. Returns whether any could be compared.
bool keep_agreeing(std::vector<std::size_t>& members, std::span<const SpotTrack> tracks,
                   const std::vector<double>& moves, const Movie& movie) {
  while (members.size() > 1) {
    const std::vector<double> strays = strays_from_rest(tracks, members, movie);
    const double worst = std::ranges::max(strays);
    if (worst < 0) return false;
    // One loose bead of three makes each of the others stray by half as much.
    const double wander =
        std::clamp((members.size() == 3 ? 1.8 : 3) * median(strays), usual_wander, most_wander);
    std::vector<std::size_t> kept;
    for (std::size_t k = 0; k < members.size(); ++k) {
      const double allowed = tolerance(wander, moves[members[k]], movie);
      if (strays[k] <= allowed || strays[k] < 0.8 * worst) kept.push_back(members[k]);
    }
    if (kept.size() == members.size()) return true;
    if (kept.size() < 2) {
      // No majority is in sight, so only one goes: a loose bead adds its own motion to the stage's.
      kept = members;
      const auto blame = [&](std::size_t k) {
        return members.size() > 2 ? strays[k] : moves[members[k]];
      };
      std::size_t blamed = 0;
      for (std::size_t k = 1; k < members.size(); ++k) {
        if (blame(k) > blame(blamed)) blamed = k;
      }
      kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(blamed));
    }
    members = kept;
  }
  return false;
}

void judge_by_each_other(SpotKinds& kinds, std::span<const SpotTrack> tracks, const Movie& movie) {
  std::vector<double> moves;
  for (const SpotTrack& track : tracks) {
    moves.push_back(strays_by(compare(track, movie.dims, nullptr), movie));
  }
  // Still spots get no vote: hot pixels would always agree with each other.
  std::vector<std::size_t> moving;
  std::vector<std::size_t> still;
  const double least_motion = tolerance(least_wander, std::ranges::max(moves), movie);
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    (moves[i] > least_motion ? moving : still).push_back(i);
  }
  std::vector<std::size_t> beads = moving;
  const bool agree = keep_agreeing(beads, tracks, moves, movie);
  const auto clearly = [&](std::size_t i) {
    // Molecules beneath a flickering spot can make it seem to move.
    const std::size_t span = tracks[i].frame.back() - tracks[i].frame.front();
    const bool flickers = 4 * tracks[i].size() < 3 * span;
    return moves[i] > tolerance(flickers ? most_wander : usual_wander, 0, movie);
  };
  kinds.confirmed = agree && std::ranges::count_if(beads, clearly) > 1;
  for (const std::size_t i : moving) kinds.spots[i].kind = Spot::Kind::loose_bead;
  for (const std::size_t i : beads) kinds.spots[i].kind = Spot::Kind::bead;
  for (const std::size_t i : beads) kinds.spots[i].used = true;
  kinds.conflicting = !agree && beads.size() < moving.size();
  kinds.all_still = std::ranges::none_of(beads, clearly);
  if (still.empty()) return;

  Trace consensus(movie.dims, movie.frames());
  std::vector<const SpotTrack*> chosen;
  chosen.reserve(beads.size());
  for (const std::size_t i : beads) chosen.push_back(&tracks[i]);
  for (int axis = 0; axis < movie.dims; ++axis) {
    const Pool pool(chosen, axis, movie.frames(), Pool::Weights::by_precision);
    for (int frame = 0; frame < movie.frames(); ++frame) {
      consensus.value[axis][frame] = pool.seen(frame) ? pool.mean(frame) : 0;
      consensus.variance[axis][frame] = pool.seen(frame) ? 0 : Movie::unknown_variance;
    }
  }
  for (const std::size_t i : still) {
    const double strays = strays_by(compare(tracks[i], movie.dims, &consensus), movie);
    // One bead's wander on a still stage does not make hot pixels of the others.
    const bool stays = strays > tolerance(agree ? least_wander : usual_wander, 0, movie);
    kinds.spots[i].kind = stays ? Spot::Kind::hot_pixel : Spot::Kind::bead;
    kinds.spots[i].used = !stays;
    kinds.conflicting = kinds.conflicting || (stays && !agree);
  }
}

}  // namespace

SpotKinds classify_spots(std::span<const SpotTrack> tracks, const Movie& movie,
                         const Trace* reference) {
  SpotKinds kinds;
  for (const SpotTrack& track : tracks) {
    Spot& spot = kinds.spots.emplace_back(describe(track, movie));
    if (reference) judge_by_reference(spot, track, movie, *reference);
  }
  if (reference) kinds.all_still = std::ranges::none_of(kinds.spots, &Spot::used);
  if (!reference && !tracks.empty()) judge_by_each_other(kinds, tracks, movie);
  return kinds;
}

std::vector<Spot> label_unused_spots(std::span<const SpotTrack> tracks, const Movie& movie,
                                     const Trace& trace) {
  std::vector<Spot> spots = classify_spots(tracks, movie, &trace).spots;
  for (Spot& spot : spots) spot.used = false;
  return spots;
}

}  // namespace undrift
