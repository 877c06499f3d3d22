// One frame's step: score it against the map, filter the measurement, and add it to the map.
//
// All drifts here are less the commanded moves, and frames count from the first that was pushed.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tracker/camera.hpp"
#include "tracker/history.hpp"
#include "tracker/kernel_choice.hpp"
#include "tracker/lock.hpp"
#include "tracker/map.hpp"
#include "tracker/noise.hpp"
#include "tracker/open_blinks.hpp"
#include "tracker/point.hpp"
#include "tracker/reacquisition.hpp"
#include "tracker/score_sums.hpp"
#include "tracker/stage_filter.hpp"

namespace undrift::tracking {

class Follower {
 public:
  explicit Follower(int dims) : dims_(dims), map_(dims), blinks_(dims) {}

  /// Whether the map was made for about this lateral precision.
  [[nodiscard]] bool fits(double precision) const;
  /// Starts a new map, for this lateral precision, at the present drift.
  void restart(double precision);
  /// Lateral, axial.
  void set_precision(const std::array<double, 2>& precision) { precision_ = precision; }

  /// A commanded move is only carried out to within this variance.
  void allow_for(const Vector& variance);

  /// Moves the estimate on to a frame, before its step.
  void predict(int frame);
  /// `points` are raw, and may be none. Returns the number of them at the edge of the field.
  std::size_t step(int frame, std::span<const Point> points, const Vector& commanded,
                   History& history);

  [[nodiscard]] const Estimate& estimate() const { return estimate_; }
  /// False while the sample may be lost.
  [[nodiscard]] bool has_sample() const { return lock_.trusted(); }
  /// Of the field.
  [[nodiscard]] float area() const { return bounds_.area(); }
  /// Why the estimate cannot be relied on, or null.
  [[nodiscard]] const char* objection(bool was_ever_reliable) const;

 private:
  using Filters = std::array<StageFilter, 3>;

  struct Frame {
    int number;
    std::span<const Point> points;
    Vector commanded;
    Kernel kernel;

    [[nodiscard]] Point corrected(std::size_t row, const Vector& drift) const {
      return points[row].less(commanded).less(drift);
    }
  };

  void score(const Frame& frame, const Vector& drift);
  /// One Newton step from the drift at which the frame was scored, for each half of the field.
  [[nodiscard]] Halves newton_step(const Frame& frame, int axis, double drift) const;
  std::array<Halves, 3> measure(const Frame& frame);
  ScoreSums link(const Frame& frame, const Vector& drift);
  void observe(const Frame& frame, const std::array<Halves, 3>& measured, History& history);
  void learn(const Frame& frame, const ScoreSums& sums, History& history);
  void date_jump(const Frame& frame, History& history) const;
  void follow(const Frame& frame, History& history);
  void search(const Frame& frame, History& history);
  void start_check(int frame);
  void try_place(const Vector& offset, const Kernel& kernel);
  [[nodiscard]] double width(const Kernel& kernel, int axis) const;
  [[nodiscard]] bool is_dark(int frame) const;

  int dims_;
  std::array<double, 2> precision_{1, 1};
  double map_precision_ = 0;
  Map map_;
  Bounds bounds_;
  OpenBlinks blinks_;
  KernelChoice kernels_;
  /// Of the recent localizations, under the chosen kernel.
  ScoreSums usual_;
  LastingNoise lasting_;
  std::array<RecentJitter, 3> jitter_;
  Lock lock_;
  Reacquisition reacquisition_;

  Filters filters_;
  Estimate estimate_;
  /// The filters when the sample was last followed.
  Filters sure_filters_;

  /// The map's clock, which stands still in the dark and while the sample is lost.
  float time_ = 0;
  int frame_ = 0;
  int last_lit_ = 0;
  /// The localizations in the frame just before that continued a blink.
  std::size_t continued_ = 0;
  /// The recent mean of the frames from one lit frame to the next.
  double frame_step_ = 1;

  /// For each point of the present frame.
  std::vector<Score> scores_;
  std::vector<bool> at_edge_;
  /// The rows that start a blink.
  std::vector<std::size_t> fresh_;
};

}  // namespace undrift::tracking
