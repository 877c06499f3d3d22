// One set of points against the image that another makes.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "data/blinks.hpp"
#include "data/trace.hpp"
#include "likelihood/information.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

using Shift = std::array<double, 3>;

/// In log-likelihood: what a jump must gain to be believed, among all that could have been found.
constexpr double least_jump_gain = 12;

/// Of the corrected blinks under their own image, with each pair counted once.
double log_likelihood(const Cloud& cloud, int dims, const Kernel& kernel, const Job& job);

/// What some blinks gain in that if they are corrected by `trace` too.
double gain_from(const Trace& trace, Cloud cloud, const Kernel& kernel, const Job& job);

struct Match {
  double log_likelihood = 0;
  /// Over x and y. The curvature is 0 on average unless the points lie on the image.
  Information information;
};

class ReferenceImage {
 public:
  /// `blinks` are a part of the `whole` number for which `kernel` was chosen.
  ReferenceImage(Cloud blinks, int dims, const Kernel& kernel, std::size_t whole);

  /// The image of the blinks of `cloud` that are nearest in time to `frames`, but not in them.
  static ReferenceImage around(const Cloud& cloud, Interval frames, int dims, const Kernel& kernel);

  /// What each point sees of the image, once `shift` is subtracted from it.
  [[nodiscard]] std::vector<View> views(std::span<const Blink> points, const Shift& shift,
                                        const Job& job) const;

  /// Of each point.
  [[nodiscard]] std::vector<float> log_likelihoods(std::span<const Blink> points,
                                                   const Shift& shift, const Job& job) const;
  /// Of all of them together.
  [[nodiscard]] Match match(std::span<const Blink> points, const Shift& shift,
                            const Job& job) const;

  /// The shift within `range` nm that puts the points on the image best, to about a kernel's width.
  [[nodiscard]] Shift best_shift(std::span<const Blink> points, double range) const;

 private:
  // The shifted points, and after them the image's blinks that they may see.
  [[nodiscard]] Cloud among(std::span<const Blink> points, const Shift& shift) const;

  Cloud blinks_;
  int dims_;
  Kernel kernel_;
};

}  // namespace undrift
