#include "series/jumps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/numbers.hpp"
#include "series/jump_frame.hpp"

namespace undrift {
namespace {

// Chi-squared of a step, summed over the axes. Chance gives the first once in 10^9 tries.
constexpr double found_gain = 45;
constexpr double kept_gain = 30;
// A jump's frame is sought until the fit is this much worse, in log-likelihood.
constexpr double hopeless_loss = 20;

bool lit(std::span<const Measurements> axes, int t) { return axes[0].information[t] > 0; }

// Weighs the frames around jump `i`. `value(axis, t)` is the fit, and `scale` tempers the gains.
template <class Value>
JumpFrame place(std::span<const Measurements> axes, const Value& value,
                const std::vector<int>& jumps, std::size_t i, double scale = 1) {
  const int jump = jumps[i];
  const auto gain_if_moved = [&](int t, double direction) {
    double gain = 0;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const double weight = axes[axis].slow()[t];
      if (weight <= 0) continue;
      const double shift = direction * (value(axis, jump) - value(axis, jump - 1));
      gain += weight * shift * (axes[axis].value[t] - value(axis, t) - shift / 2);
    }
    return scale * gain;
  };
  const Interval room = room_of_jump(jumps, i, axes[0].frames());
  std::vector<double> gain_if_before;
  int first = jump;
  double loss = 0;
  while (first > room.begin && loss < hopeless_loss) {
    loss += gain_if_before.emplace_back(-gain_if_moved(--first, 1));
  }
  std::ranges::reverse(gain_if_before);
  loss = 0;
  for (int t = jump; t < room.end && loss < hopeless_loss; ++t) {
    loss -= gain_if_before.emplace_back(gain_if_moved(t, -1));
  }
  return {first, gain_if_before};
}

double support(std::span<const Smoothed> fits, const Motion& motion, int jump) {
  double gain = 0;
  for (std::size_t axis = 0; axis < fits.size(); ++axis) {
    const Smoothed& fit = fits[axis];
    const Roughness& roughness = motion.roughness[axis];
    const double walk = roughness.walk * motion.activity[jump / motion.resolution];
    gain += square(fit.value[jump] - fit.value[jump - 1]) /
            (fit.variance[jump] + fit.variance[jump - 1] + walk + 2 * roughness.jitter);
  }
  return gain;
}

// One missing jump raises the gain far around it, so each stretch of high gain yields only one.
std::vector<int> missing_jumps(std::span<const Measurements> axes, std::span<const Smoothed> fits) {
  std::vector<std::pair<double, int>> peaks;
  bool in_stretch = false;
  for (int t = 1; t < axes[0].frames(); ++t) {
    if (!lit(axes, t)) continue;
    double gain = 0;
    for (const Smoothed& fit : fits) gain += fit.step_gain[t];
    if (gain > found_gain && !in_stretch) peaks.emplace_back(0, t);
    in_stretch = gain > (in_stretch ? found_gain / 4 : found_gain);
    if (in_stretch && gain > peaks.back().first) peaks.back() = {gain, t};
  }
  std::vector<int> found;
  if (peaks.empty()) return found;
  // A jump's side lobes stay well under this share of its own gain.
  const double least = std::ranges::max(peaks).first / 4;
  for (const auto& [gain, frame] : peaks) {
    if (gain >= least) found.push_back(frame);
  }
  return found;
}

// Returns whether they changed.
bool set_jumps(Motion& motion, std::vector<int> jumps) {
  std::ranges::sort(jumps);
  jumps.erase(std::unique(jumps.begin(), jumps.end()), jumps.end());
  std::erase_if(jumps, [&](int frame) { return std::ranges::binary_search(motion.seams, frame); });
  return std::exchange(motion.jumps, jumps) != jumps;
}

}  // namespace

void suspect_gaps(std::span<const Measurements> axes, Motion& motion) {
  const int frames = axes[0].frames();
  std::vector<int> jumps = motion.jumps;
  for (int t = 0, last_lit = frames; t < frames; ++t) {
    if (!lit(axes, t)) continue;
    if (t - last_lit > std::max(frames / 50, 20)) jumps.push_back(t);
    last_lit = t;
  }
  set_jumps(motion, jumps);
}

bool add_jumps(std::span<const Measurements> axes, std::span<const Smoothed> fits, Motion& motion) {
  std::vector<int> jumps = missing_jumps(axes, fits);
  jumps.insert(jumps.end(), motion.jumps.begin(), motion.jumps.end());
  return set_jumps(motion, jumps);
}

bool revise_jumps(std::span<const Measurements> axes, std::span<const Smoothed> fits,
                  Motion& motion) {
  const auto value = [&](std::size_t axis, int t) { return fits[axis].value[t]; };
  std::vector<int> jumps;
  for (std::size_t i = 0; i < motion.jumps.size(); ++i) {
    if (support(fits, motion, motion.jumps[i]) < kept_gain) continue;
    int frame = place(axes, value, motion.jumps, i).best().begin;
    while (frame < axes[0].frames() && !lit(axes, frame)) ++frame;
    if (frame < axes[0].frames()) jumps.push_back(frame);
  }
  return set_jumps(motion, jumps) || add_jumps(axes, fits, motion);
}

void add_jump_doubt(std::span<const Measurements> axes, double capture, Trace& trace) {
  const auto value = [&](std::size_t axis, int t) { return trace.value[axis][t]; };
  for (std::size_t i = 0; i < trace.jumps.size(); ++i) {
    const int jump = trace.jumps[i];
    double size = 0;
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      size += square(value(axis, jump) - value(axis, jump - 1));
    place(axes, value, trace.jumps, i, std::min(square(capture) / size, 1.0))
        .add_doubt(jump, trace);
  }
}

}  // namespace undrift
