#include "methods/turns.hpp"

#include <algorithm>
#include <cmath>

#include "data/compare.hpp"
#include "data/linked.hpp"
#include "runtime/numbers.hpp"
#include "ties/layout.hpp"
#include "ties/pairs.hpp"

namespace undrift {
namespace {

using ties::Portrait;

std::vector<SpotTrack> within(std::span<const SpotTrack> tracks, Interval frames) {
  std::vector<SpotTrack> parts;
  for (const SpotTrack& track : tracks) {
    const auto begin = std::ranges::lower_bound(track.frame, frames.begin) - track.frame.begin();
    const auto end = std::ranges::lower_bound(track.frame, frames.end) - track.frame.begin();
    if (end - begin < Portrait::least_bead_rows) continue;
    const auto cut = [&]<class Values>(const Values& all) {
      return all.empty() ? Values() : Values(all.begin() + begin, all.begin() + end);
    };
    SpotTrack& part = parts.emplace_back();
    part.frame = cut(track.frame);
    std::ranges::transform(track.position, part.position.begin(), cut);
    std::ranges::transform(track.variance, part.variance.begin(), cut);
  }
  return parts;
}

// The error of each run's place counts against the mean of all runs.
void move_runs(const Movie& movie, std::span<const Interval> runs,
               std::span<const ties::Pose> poses, int axis, Trace& trace) {
  std::vector<double> shares, variances;
  double of_mean = 0;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const ties::Path& path = poses[k].paths[axis];
    double variance =
        path.variance + (path.first < static_cast<int>(k) ? variances[path.first] : 0);
    if (k > 0 && path.first == static_cast<int>(k)) {
      // What knocked the stage sideways may have knocked it as far along an axis that is not tied.
      const auto step = [&](int along) {
        return poses[k].shift[along] - poses[k - 1].shift[along];
      };
      variance = variances.back() + (square(step(0)) + square(step(1))) / 2;
    }
    variances.push_back(variance);
    shares.push_back(share_of_rows(movie, runs.subspan(k, 1)));
    of_mean += square(shares[k]) * variance;
  }
  for (std::size_t k = 0; k < runs.size(); ++k) {
    for (int t = runs[k].begin; t < runs[k].end; ++t) {
      trace.value[axis][t] += poses[k].shift[axis];
      trace.variance[axis][t] += of_mean + (1 - 2 * shares[k]) * variances[k];
    }
  }
}

}  // namespace

std::vector<Tie> tie_turns(const Movie& movie, std::span<const SpotTrack> tracks, Finding& finding,
                           Job& job) {
  if (finding.seams.empty() || finding.objections.any()) return {};
  Trace& trace = finding.trace;
  LinkedMovie linked(movie, job);
  linked.seams = finding.seams;
  linked.locate(trace, job);
  const std::vector<Interval> runs = linked.epochs();
  std::vector<Portrait> portraits;
  for (const Interval run : runs) {
    Portrait& own = portraits.emplace_back(movie, linked.cloud, trace, run, movie.origin);
    own.shows_z &= !finding.blind_z;
    const std::vector<SpotTrack> parts = within(tracks, run);
    own.add_beads(movie, parts, classify_spots(parts, movie, &trace).spots, movie.origin);
  }
  // A trace is a translation. What a richer map would explain is in the ties' errors.
  const ties::MapRange shift_only{MapKind::shift, MapKind::shift};
  ties::Layout layout = lay_out(portraits, find_ties(portraits, std::nullopt, shift_only, job));
  if (layout.ties.empty()) return {};

  for (int axis = 0; axis < finding.judged_axes(); ++axis) {
    move_runs(movie, runs, layout.poses, axis, trace);
  }
  finding.seams.clear();
  for (std::size_t k = 1; k < runs.size(); ++k) {
    const int seam = runs[k].begin;
    if (layout.poses[k].paths[0].first == static_cast<int>(k)) finding.seams.push_back(seam);
    const auto step = [&](int axis) {
      return trace.value[axis][seam] - trace.value[axis][seam - 1];
    };
    const auto at = std::ranges::lower_bound(trace.jumps, seam);
    if (std::hypot(step(0), step(1)) > movie.precision[0] &&
        (at == trace.jumps.end() || *at != seam)) {
      trace.jumps.insert(at, seam);
    }
  }
  for (Tie& tie : layout.ties) {
    for (std::int64_t& end : tie.between) end = portraits[end].first_frame;
  }
  return std::move(layout.ties);
}

}  // namespace undrift
