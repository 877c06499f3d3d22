#include "verdict/unmatched.hpp"

#include <algorithm>
#include <cmath>

#include "likelihood/match.hpp"
#include "runtime/numbers.hpp"
#include "verdict/absence.hpp"

namespace undrift {
namespace {

// The usual share of blinks on the image is the median of three neighbouring parts, of this many.
constexpr int parts = 16;
// Beside the image, blinks are taken to find this much of that share by chance.
constexpr double chance_match = 1.0 / 3;
// In log-likelihood, for each end of a run. Chance gives both once in 160,000 frames.
constexpr double end_cost = 6;
constexpr std::size_t most_runs = 64;

// Adds, for each frame, the log-likelihood that its blinks of one kind lie beside the image rather
// than on it.
void add_mismatch(std::span<const std::array<FrameMatch, 2>> frames, int kind,
                  std::vector<double>& gain) {
  double total = 1e-9;
  for (const auto& frame : frames) total += frame[kind].blinks;
  std::array<FrameMatch, parts> sums{};
  std::vector<int> part(frames.size());
  double seen = 0;
  for (std::size_t t = 0; t < frames.size(); ++t) {
    part[t] = static_cast<int>(parts * seen / total);
    sums[part[t]] += frames[t][kind];
    seen += frames[t][kind].blinks;
  }
  std::array<std::array<double, 2>, parts> worth{};
  for (int k = 0; k < parts; ++k) {
    std::vector<double> shares;
    for (const FrameMatch& near : std::span(sums).subspan(std::clamp(k - 1, 0, parts - 3), 3)) {
      shares.push_back(near.share());
    }
    const double usual = median(shares);
    worth[k] = {std::log(chance_match), std::log((1 - chance_match * usual) / (1 - usual))};
  }
  for (std::size_t t = 0; t < frames.size(); ++t) {
    const auto [blinks, matched] = frames[t][kind];
    gain[t] += matched * worth[part[t]][0] + (blinks - matched) * worth[part[t]][1];
  }
}

}  // namespace

std::vector<Interval> find_unmatched_frames(const LinkedMovie& linked, const Refined& refined,
                                            std::span<const Interval> suspects, const Job& job) {
  std::vector<Interval> runs;
  for (const Interval epoch : linked.epochs()) {
    const auto frames = std::span(refined.matches).subspan(epoch.begin, epoch.size());
    std::vector<double> gain(frames.size());
    for (const int kind : {0, 1}) add_mismatch(frames, kind, gain);
    for (const Interval run : best_runs(gain, epoch.begin, end_cost)) runs.push_back(run);
  }
  // Where both tests object, that of the frames knows the ends better.
  for (const Interval suspect : suspects) {
    const auto overlaps = [&](Interval run) {
      return run.begin < suspect.end && suspect.begin < run.end;
    };
    int covered = 0;
    for (const Interval run : runs) covered += overlaps(run) ? run.size() : 0;
    if (3 * covered > suspect.size()) continue;
    std::erase_if(runs, overlaps);
    runs.push_back(suspect);
  }
  std::ranges::sort(runs, {}, &Interval::begin);
  if (runs.size() > most_runs) return runs;
  // Frames that are merely crowded with background still have a curvature.
  const Cloud& cloud = linked.cloud;
  const double usual = (refined.information[0].curvature + refined.information[1].curvature) /
                       static_cast<double>(cloud.size());
  std::erase_if(runs, [&](Interval run) {
    const std::span points(
        cloud.begin() + first_from(cloud, run.begin),
        cloud.begin() + std::max(first_from(cloud, run.begin), first_from(cloud, run.end)));
    const Information own =
        ReferenceImage::around(cloud, run, linked.movie.dims, refined.choice.kernel)
            .match(points, {}, job)
            .information;
    return own.significance() > evident && own.curvature > chance_share * usual * points.size();
  });
  return runs;
}

}  // namespace undrift
