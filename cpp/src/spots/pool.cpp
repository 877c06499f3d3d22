#include "spots/pool.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/numbers.hpp"

namespace undrift {
namespace {

constexpr std::size_t runs_per_track = 32;

struct Mean {
  double weight = 0;
  double sum = 0;

  void add(double value, double variance) {
    weight += 1 / variance;
    sum += value / variance;
  }
  [[nodiscard]] double value() const { return weight > 0 ? sum / weight : 0; }
};

}  // namespace

Runs::Runs(std::size_t count) : run_frames_(count / runs_per_track + 1) {}

void Runs::add(int frame, double difference, double noise, double lasting) {
  if (!Movie::is_known(noise) || !Movie::is_known(lasting)) return;
  if (sums_.empty() || sums_.back().frames == run_frames_) sums_.emplace_back();
  Sum& sum = sums_.back();
  sum.weight += 1 / noise;
  sum.frame += frame / noise;
  sum.value += difference / noise;
  sum.lasting += lasting / noise;
  ++sum.frames;
}

std::vector<Run> Runs::means() const {
  std::vector<Run> runs;
  runs.reserve(sums_.size());
  for (const auto& [weight, frame, value, lasting, frames] : sums_) {
    runs.push_back({frame / weight, value / weight, (1 + lasting) / weight, frames});
  }
  return runs;
}

Disagreement Runs::disagreement() const {
  const std::vector<Run> runs = means();
  if (runs.size() < 2) return {};
  // Runs that are far less certain than most, as where a reference has a gap, count for less.
  std::vector<double> variances;
  variances.reserve(runs.size());
  for (const Run& run : runs) variances.push_back(run.variance);
  const double typical = median(variances);
  Mean offset;
  for (const Run& run : runs) offset.add(run.value, run.variance + typical);
  Mean seen;
  Mean noise;
  std::size_t frames = 0;
  for (const Run& run : runs) {
    seen.add(square(run.value - offset.value()), run.variance + typical);
    noise.add(run.variance, run.variance + typical);
    frames += run.frames;
  }
  return {seen.value(), noise.value(), frames};
}

Pool::Pool(std::vector<const SpotTrack*> tracks, int axis, int frames, Weights weights,
           std::span<const double> guide)
    : tracks_(std::move(tracks)),
      axis_(axis),
      weights_(weights),
      offsets_(tracks_.size()),
      cells_(frames) {
  std::vector<std::size_t> order(tracks_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return tracks_[i]->frame.front(); });
  for (const std::size_t member : order) {
    place(member, guide);
    add(member, 1);
  }
  // Placing in turn is already least squares for two tracks, and close to it for more.
  for (int sweep = 0; sweep < 2 && tracks_.size() > 2; ++sweep) {
    for (const std::size_t member : order) refine(member);
  }
}

Pool::Cell Pool::cell_of(std::size_t member, std::size_t i) const {
  const double variance = tracks_[member]->variance[axis_][i];
  if (!Movie::is_known(variance)) return {};
  const double weight = weights_ == Weights::equal ? 1 : 1 / variance;
  const double value = tracks_[member]->position[axis_][i] - offsets_[member];
  return {weight, weight * value, weight * weight * variance, weight * weight, 1};
}

void Pool::add(std::size_t member, int sign) {
  for (std::size_t i = 0; i < tracks_[member]->size(); ++i) {
    const Cell own = cell_of(member, i);
    Cell& all = cells_[tracks_[member]->frame[i]];
    all.weight += sign * own.weight;
    all.sum += sign * own.sum;
    all.noise += sign * own.noise;
    all.squares += sign * own.squares;
    all.count += sign * own.count;
  }
}

void Pool::place(std::size_t member, std::span<const double> guide) {
  const SpotTrack& track = *tracks_[member];
  const std::vector<float>& position = track.position[axis_];
  const std::vector<float>& noise = track.variance[axis_];
  // The frame before serves for channels that take turns.
  for (const int lag : {0, 1}) {
    Mean offset;
    std::size_t shared = 0;
    for (std::size_t i = 0; i < track.size(); ++i) {
      const int frame = track.frame[i] - lag;
      if (frame < 0 || !seen(frame) || !Movie::is_known(noise[i])) continue;
      offset.add(position[i] - mean(frame), noise[i] + variance(frame));
      ++shared;
    }
    offsets_[member] = offset.value();
    if (shared >= std::min<std::size_t>(handover_frames, track.size() / 2 + 1)) return;
  }
  const auto guided = [&](int frame) { return guide.empty() ? 0 : guide[frame]; };
  // A guide's own errors average out over many frames.
  const std::size_t wanted = guide.empty() ? std::size_t{handover_frames} : cells_.size();
  Mean before;
  std::size_t met = 0;
  for (int frame = track.frame.front(); frame >= 0 && met < wanted; --frame) {
    if (!seen(frame)) continue;
    if (met++ == 0) handovers_.push_back(track.frame.front());
    before.add(mean(frame) - guided(frame), variance(frame));
  }
  Mean after;
  for (std::size_t i = 0; i < std::min(wanted, track.size()); ++i) {
    after.add(position[i] - guided(track.frame[i]), noise[i]);
  }
  offsets_[member] = after.value() - before.value();
}

void Pool::refine(std::size_t member) {
  Mean shift;
  compare(member, [&](int, double difference, double noise) { shift.add(difference, noise); });
  add(member, -1);
  offsets_[member] += shift.value();
  add(member, 1);
}

Disagreement Pool::against_rest(std::size_t member) const {
  Runs runs(tracks_[member]->size());
  compare(member, [&](int frame, double value, double noise) { runs.add(frame, value, noise); });
  return runs.disagreement();
}

}  // namespace undrift
