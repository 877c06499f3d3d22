// Several tracks laid over each other, and how far one strays from another path.
#pragma once

#include <span>
#include <vector>

#include "spots/spots.hpp"

namespace undrift {

/// How much a track differs from some path along one axis, once their offset is taken out. The
/// differences are averaged over runs of frames, so that slow disagreement shows under the noise.
struct Disagreement {
  /// nm²: the variance of the runs' means, and the part of it that noise accounts for.
  double seen = 0;
  double noise = 0;
  /// The number of frames compared; with none, nothing is known.
  std::size_t frames = 0;

  [[nodiscard]] double excess() const { return seen > noise ? seen - noise : 0; }
};

/// The mean difference over a run of frames.
struct Run {
  double frame = 0;
  double value = 0;
  double variance = 0;
  std::size_t frames = 0;
};

/// Collects the differences of up to `count` frames, which must ascend, into runs.
class Runs {
 public:
  explicit Runs(std::size_t count);

  /// `noise` is independent from frame to frame, and `lasting` is a variance that is not.
  void add(int frame, double difference, double noise, double lasting = 0);

  [[nodiscard]] std::vector<Run> means() const;
  [[nodiscard]] Disagreement disagreement() const;

 private:
  struct Sum {
    double weight = 0;
    double frame = 0;
    double value = 0;
    double lasting = 0;
    std::size_t frames = 0;
  };
  std::size_t run_frames_;
  std::vector<Sum> sums_;
};

/// The weighted mean of some tracks along one axis. Each track has an offset of its own, fitted
/// where it overlaps the others, so that one that appears or bleaches makes no step.
class Pool {
 public:
  enum class Weights { equal, by_precision };

  /// At a handover, so many frames on either side are taken to be level with each other.
  static constexpr int handover_frames = 16;

  /// Across a handover the mean follows `guide`, which has a value for each frame, or stays level
  /// if that is empty.
  Pool(std::vector<const SpotTrack*> tracks, int axis, int frames, Weights weights,
       std::span<const double> guide = {});

  [[nodiscard]] bool seen(int frame) const { return cells_[frame].count > 0; }
  [[nodiscard]] int count(int frame) const { return cells_[frame].count; }
  [[nodiscard]] double mean(int frame) const { return cells_[frame].sum / cells_[frame].weight; }
  [[nodiscard]] double variance(int frame) const {
    return cells_[frame].noise / (cells_[frame].weight * cells_[frame].weight);
  }
  /// The share of one track's own slow error that stays in the mean: 1 / count for equal weights.
  [[nodiscard]] double concentration(int frame) const {
    return cells_[frame].squares / (cells_[frame].weight * cells_[frame].weight);
  }
  /// The first frame of each track that overlaps no earlier one.
  [[nodiscard]] const std::vector<int>& handovers() const { return handovers_; }

  /// Calls visit(frame, difference, its variance) wherever a track can be set against the rest.
  template <class Visit>
  void compare(std::size_t member, const Visit& visit) const {
    const SpotTrack& track = *tracks_[member];
    for (std::size_t i = 0; i < track.size(); ++i) {
      const Cell own = cell_of(member, i);
      const Cell& all = cells_[track.frame[i]];
      if (own.count == 0 || all.count < 2) continue;
      const double weight = all.weight - own.weight;
      visit(track.frame[i], own.sum / own.weight - (all.sum - own.sum) / weight,
            track.variance[axis_][i] + (all.noise - own.noise) / (weight * weight));
    }
  }

  [[nodiscard]] Disagreement against_rest(std::size_t member) const;

 private:
  struct Cell {
    double weight = 0;
    double sum = 0;
    double noise = 0;
    double squares = 0;
    int count = 0;
  };

  [[nodiscard]] Cell cell_of(std::size_t member, std::size_t i) const;
  void add(std::size_t member, int sign);
  void place(std::size_t member, std::span<const double> guide);
  void refine(std::size_t member);

  std::vector<const SpotTrack*> tracks_;
  int axis_;
  Weights weights_;
  std::vector<double> offsets_;
  std::vector<Cell> cells_;
  std::vector<int> handovers_;
};

}  // namespace undrift
