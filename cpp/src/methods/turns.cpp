#include "methods/turns.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/compare.hpp"
#include "data/linked.hpp"
#include "runtime/numbers.hpp"
#include "ties/layout.hpp"
#include "ties/pairs.hpp"

namespace undrift {
namespace {

using ties::Dataset;

std::vector<SpotTrack> within(std::span<const SpotTrack> tracks, Interval frames) {
  std::vector<SpotTrack> parts;
  for (const SpotTrack& track : tracks) {
    const auto begin = std::ranges::lower_bound(track.frame, frames.begin) - track.frame.begin();
    const auto end = std::ranges::lower_bound(track.frame, frames.end) - track.frame.begin();
    if (end - begin < Dataset::least_bead_rows) continue;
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

// The molecules put a seam after any frames in which none was lit. A bead of the new channel may
// have been seen in those.
void start_with_beads(const Movie& movie, std::span<const SpotTrack> tracks, int& seam) {
  for (const SpotTrack& track : tracks) {
    const int first = track.frame.front();
    if (first < seam && seam <= track.frame.back() &&
        movie.frame_start[first] == movie.frame_start[seam])
      seam = first;
  }
}

bool is_tied(std::span<const ties::Pose> poses, std::size_t run, int axis) {
  return std::cmp_less(poses[run].paths[axis].first, run);
}

// The mean square, per axis, of the steps that ties have measured at the seams. A seam or an axis
// that nothing ties may have been knocked as hard.
double knock_variance(std::span<const ties::Pose> poses) {
  double squares = 0;
  double count = 0;
  for (std::size_t k = 1; k < poses.size(); ++k) {
    for (int axis = 0; axis < 2 && is_tied(poses, k, 0); ++axis) {
      squares += square(poses[k].shift[axis] - poses[k - 1].shift[axis]);
      ++count;
    }
  }
  return squares / std::max(count, 1.0);
}

// For each frame: the variance of its run's place, against the mean of all runs.
std::vector<double> doubt_of(const Movie& movie, std::span<const Interval> runs,
                             std::span<const ties::Pose> poses, int axis) {
  const double knock = knock_variance(poses);
  std::vector<double> shares, variances;
  double of_mean = 0;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const ties::Path& path = poses[k].paths[axis];
    const double untied = k == 0 ? 0 : variances.back() + knock;
    variances.push_back(is_tied(poses, k, axis) ? variances[path.first] + path.variance : untied);
    shares.push_back(share_of_rows(movie, runs.subspan(k, 1)));
    of_mean += square(shares[k]) * variances[k];
  }
  std::vector<double> doubt;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    doubt.resize(runs[k].end, of_mean + (1 - 2 * shares[k]) * variances[k]);
  }
  return doubt;
}

}  // namespace

Turns tie_turns(const Movie& movie, std::span<const SpotTrack> tracks, Finding& finding, Job& job) {
  if (finding.seams.empty() || finding.objections.any()) return {};
  for (int& seam : finding.seams) start_with_beads(movie, tracks, seam);
  Trace& trace = finding.trace;
  const std::vector<Interval> runs = runs_between(finding.seams, movie.frames());
  const Cloud cloud = ties::sample_blinks(movie, trace, runs.size(), job);
  std::vector<Dataset> datasets;
  for (const Interval run : runs) {
    Dataset& own = datasets.emplace_back(movie, cloud, trace, run, movie.origin);
    own.shows_z &= !finding.blind_z;
    const std::vector<SpotTrack> parts = within(tracks, run);
    own.add_beads(movie, parts, classify_spots(parts, movie, &trace).spots, movie.origin);
  }
  // A trace is a translation. What a richer map would explain is in the ties' errors.
  const ties::MapRange shift_only{MapKind::shift, MapKind::shift};
  ties::Layout layout = lay_out(datasets, find_ties(datasets, std::nullopt, shift_only, job));
  if (layout.ties.empty()) return {};

  Turns turns;
  for (int axis = 0; axis < finding.judged_axes(); ++axis) {
    const std::vector<double> doubt = doubt_of(movie, runs, layout.poses, axis);
    bool loose_z = false;
    for (std::size_t k = 0; k < runs.size(); ++k) {
      loose_z |= axis == 2 && is_tied(layout.poses, k, 0) && !is_tied(layout.poses, k, 2);
      for (int t = runs[k].begin; t < runs[k].end; ++t) {
        trace.value[axis][t] += layout.poses[k].shift[axis];
      }
    }
    for (int t = 0; t < trace.frames(); ++t) {
      if (loose_z) {
        turns.mean_focus_variance +=
            doubt[t] * share_of_rows(movie, std::array{Interval{t, t + 1}});
      } else {
        trace.variance[axis][t] += doubt[t];
      }
    }
    if (loose_z) turns.focus_variance = doubt;
  }
  finding.seams.clear();
  for (std::size_t k = 1; k < runs.size(); ++k) {
    const int seam = runs[k].begin;
    if (!is_tied(layout.poses, k, 0)) finding.seams.push_back(seam);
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
    for (std::int64_t& end : tie.between) end = datasets[end].first_frame;
  }
  turns.ties = std::move(layout.ties);
  return turns;
}

}  // namespace undrift
