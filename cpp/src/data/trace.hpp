// A drift estimate as the methods hand it to each other.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

namespace undrift {

/// From `begin` up to `end`.
struct Interval {
  int begin = 0;
  int end = 0;

  [[nodiscard]] int size() const { return end - begin; }
  [[nodiscard]] bool holds(int at) const { return at >= begin && at < end; }
};

/// One value for every frame of a Movie and every axis, in nm and with any offset.
struct Trace {
  std::array<std::vector<double>, 3> value;
  /// nm², about the trace's mean over the localizations.
  std::array<std::vector<double>, 3> variance;
  /// The first frame after each jump, ascending.
  std::vector<int> jumps;

  Trace() = default;
  Trace(int dims, int frames) {
    for (int axis = 0; axis < dims; ++axis) {
      value[axis].assign(frames, 0);
      variance[axis].assign(frames, 0);
    }
  }

  [[nodiscard]] int dims() const { return value[2].empty() ? 2 : 3; }
  [[nodiscard]] int frames() const { return static_cast<int>(value[0].size()); }

  /// Goes on with the frames of `next`, as they are.
  void append(const Trace& next) {
    for (const int jump : next.jumps) jumps.push_back(frames() + jump);
    for (int axis = 0; axis < 3; ++axis) {
      value[axis].insert(value[axis].end(), next.value[axis].begin(), next.value[axis].end());
      variance[axis].insert(variance[axis].end(), next.variance[axis].begin(),
                            next.variance[axis].end());
    }
  }

  /// Some of its frames, counted from their first.
  [[nodiscard]] Trace part(Interval run) const {
    Trace own;
    for (int axis = 0; axis < dims(); ++axis) {
      own.value[axis].assign(value[axis].begin() + run.begin, value[axis].begin() + run.end);
      own.variance[axis].assign(variance[axis].begin() + run.begin,
                                variance[axis].begin() + run.end);
    }
    for (const int jump : jumps) {
      if (jump > run.begin && jump < run.end) own.jumps.push_back(jump - run.begin);
    }
    return own;
  }

  /// Two methods, or two views, may place one jump this far apart.
  [[nodiscard]] int same_jump_frames() const { return frames() / 200 + 1; }
  /// Whether it has a jump that another method might have placed at `frame`.
  [[nodiscard]] bool jumps_near(int frame) const {
    const auto same = [&](int own) { return std::abs(own - frame) <= same_jump_frames(); };
    return std::ranges::any_of(jumps, same);
  }
};

}  // namespace undrift
