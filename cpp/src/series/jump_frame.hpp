// At which frame a jump happened, and how sure that is.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "data/trace.hpp"

namespace undrift {

/// The log-likelihood of each of some frames as the first after a jump.
class JumpFrame {
 public:
  /// `gain_if_before[i]` is how much better frame `first + i` fits before the jump than after it.
  /// The candidates are those frames and the one after them.
  JumpFrame(int first, std::span<const double> gain_if_before);

  /// The likeliest frame, and those just after it that are as likely because nothing was seen.
  [[nodiscard]] Interval best() const;
  /// From the first to the last frame that is at least a 400th as likely as the best.
  [[nodiscard]] Interval plausible() const;

  /// Widens the variance of the frames that may lie on the other side of the trace's `jump`.
  void add_doubt(int jump, Trace& trace) const;

 private:
  int first_;
  std::vector<double> log_likelihood_;
};

/// The frames that jump `i` may move across: up to halfway to its neighbours.
Interval room_of_jump(std::span<const int> jumps, std::size_t i, int frames);

}  // namespace undrift
