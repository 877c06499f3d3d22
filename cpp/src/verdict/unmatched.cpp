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
// This many blinks are put beside the image, to see how much of that share they find by chance.
constexpr std::size_t probes = 2000;
// In log-likelihood, for each end of a run. Chance gives both once in 160,000 frames.
constexpr double end_cost = 6;
constexpr std::size_t most_runs = 64;

// For each kind of blink: its belief beside the image, over that on it.
std::array<double, 2> chance_matches(const Refined& refined, const Job& job) {
  const Kernel& kernel = refined.choice.kernel;
  const Cloud& sample = refined.choice.sample;
  Cloud points, others;
  const std::size_t step = std::max<std::size_t>(sample.size() / probes, 4);
  for (std::size_t i = 0; i < sample.size(); ++i)
    (i % step == 0 ? points : others).push_back(sample[i]);
  const ReferenceImage image(std::move(others), refined.trace.dims(), kernel, sample.size());
  std::array<FrameMatch, 2> beside{};
  const std::vector<float> fits =
      image.log_likelihoods(points, {3 * kernel.radius(), 2 * kernel.radius(), 0}, job);
  for (std::size_t i = 0; i < points.size(); ++i) {
    beside[points[i].linked ? 1 : 0] +=
        {1, -std::expm1(-fits[i] * (kernel.flatten ? 4.0F : 1.0F)), 0};
  }
  const std::array<FrameMatch, 2> on = total(refined.matches);
  const auto ratio = [&](int kind) {
    return std::clamp(beside[kind].share() / (on[kind].share() + 1e-9), 0.15, 0.8);
  };
  return {ratio(0), ratio(1)};
}

// Adds, for each frame, the log-likelihood that its blinks of one kind lie beside the image rather
// than on it.
void add_mismatch(std::span<const std::array<FrameMatch, 2>> frames, int kind, double chance_match,
                  std::vector<double>& gain) {
  const FrameMatch whole = total(frames)[kind];
  std::array<FrameMatch, parts> sums{};
  std::vector<int> part(frames.size());
  double seen = 0;
  for (std::size_t t = 0; t < frames.size(); ++t) {
    part[t] = std::min(static_cast<int>(parts * seen / (whole.blinks + 1)), parts - 1);
    sums[part[t]] += frames[t][kind];
    seen += frames[t][kind].blinks;
  }
  // Beliefs count as if each were 0 or this, which keeps their mean and their variance.
  const double full = (whole.squares + 1.0) / (whole.matched + 1.0);
  std::array<std::array<double, 2>, parts> worth{};
  for (int k = 0; k < parts; ++k) {
    std::vector<double> shares;
    for (const FrameMatch& near : std::span(sums).subspan(std::clamp(k - 1, 0, parts - 3), 3)) {
      shares.push_back(near.share());
    }
    const double usual = std::min(median(shares) / full, 0.98);
    worth[k] = {std::log(chance_match), std::log((1 - chance_match * usual) / (1 - usual))};
  }
  for (std::size_t t = 0; t < frames.size(); ++t) {
    const double blinks = frames[t][kind].blinks;
    const double matched = frames[t][kind].matched / full;
    gain[t] += matched * worth[part[t]][0] + (blinks - matched) * worth[part[t]][1];
  }
}

}  // namespace

std::vector<Interval> find_unmatched_frames(const LinkedMovie& linked, const Refined& refined,
                                            std::span<const Interval> suspects, const Job& job) {
  const std::array<double, 2> chance = chance_matches(refined, job);
  std::vector<Interval> runs;
  for (const Interval epoch : linked.epochs()) {
    const auto frames = std::span(refined.matches).subspan(epoch.begin, epoch.size());
    std::vector<double> gain(frames.size());
    for (const int kind : {0, 1}) add_mismatch(frames, kind, chance[kind], gain);
    for (const Interval run : best_runs(gain, epoch.begin, end_cost)) runs.push_back(run);
  }
  // A suspect's ends are rough, so it only counts for what the frames' own test left well open.
  for (Interval suspect : suspects) {
    const auto overlaps = [&](Interval run) {
      return run.begin < suspect.end && suspect.begin < run.end;
    };
    int open = suspect.size();
    for (const Interval run : runs) open -= overlaps(run) ? run.size() : 0;
    if (open < suspect.size() && open < 3 * refined.trace.same_jump_frames()) continue;
    for (const Interval run : runs) {
      if (overlaps(run))
        suspect = {std::min(suspect.begin, run.begin), std::max(suspect.end, run.end)};
    }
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
