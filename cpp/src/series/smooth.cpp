#include "series/smooth.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/numbers.hpp"
#include "series/jumps.hpp"

namespace undrift {
namespace {

constexpr int most_revisions = 6;
constexpr double restless = 4;

}  // namespace

void close_seam(int seam, double share_before, int axis, Trace& trace) {
  std::vector<double>&value = trace.value[axis], &variance = trace.variance[axis];
  const double offset = value[seam] - value[seam - 1];
  const double doubt = variance[seam] + variance[seam - 1];
  for (int t = 0; t < trace.frames(); ++t) {
    if (t >= seam) value[t] -= offset;
    variance[t] += doubt * square(t < seam ? 1 - share_before : share_before);
  }
}

Trace smooth_measurements(std::span<const Measurements> axes, Motion& motion, const Job& job) {
  std::vector<Smoothed> fits;
  const auto fit_all = [&] {
    fits.clear();
    fits = kalman_smooth(axes, motion.prior(), job);
  };
  if (motion.resolution == 0) suspect_gaps(axes, motion);
  for (int revision = 0;; ++revision) {
    learn_motion(axes, motion, job);
    if (revision == 0 && std::ranges::max(motion.activity) > restless) {
      // A burst of activity may be hiding a jump, which a steady stage would show.
      const std::vector<double> activity = std::exchange(motion.activity, {});
      fit_all();
      if (add_jumps(axes, fits, motion)) continue;
      motion.activity = activity;
    }
    fit_all();
    if (revision == most_revisions || !revise_jumps(axes, fits, motion)) break;
    motion.activity.clear();
  }

  Trace trace;
  trace.jumps = motion.jumps;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::vector<double>& weight = axes[axis].slow();
    Smoothed& fit = fits[axis];
    // The doubt about the offset is common to all frames, and no error of the trace.
    const double of_offset = 1 / std::reduce(weight.begin(), weight.end(), 1e-300);
    for (double& variance : fit.variance) variance = std::max(variance - of_offset, variance / 2);
    trace.value[axis] = std::move(fit.value);
    trace.variance[axis] = std::move(fit.variance);
    for (const int seam : motion.seams) {
      close_seam(seam, std::reduce(weight.begin(), weight.begin() + seam) * of_offset,
                 static_cast<int>(axis), trace);
    }
  }
  add_jump_doubt(axes, motion.capture, trace);
  return trace;
}

Trace smooth_measurements(std::span<const Measurements> axes, const Job& job) {
  Motion motion;
  return smooth_measurements(axes, motion, job);
}

}  // namespace undrift
