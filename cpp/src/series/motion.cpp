#include "series/motion.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <numeric>

namespace undrift {
namespace {

constexpr int first_runs = 256;
constexpr int refinement = 4;
// Runs are short enough once the trace spends fewer degrees of freedom than this on each.
constexpr double resolved_freedom = 0.12;
// A flat prior on each standard deviation. It keeps motion that the data cannot rule out.
constexpr double benefit_of_doubt = 1;
// The plain update goes at most half of the way, so it is safe to go further.
constexpr double haste = 1.5;
// How hard x and y are drawn to the same roughness, in degrees of freedom.
constexpr double lateral_tie = 2;
// A long series is weighed in stretches of at least this many runs and degrees of freedom.
constexpr double stretch_runs = 1500;
constexpr double stretch_freedom = 100;
// The activity is averaged over this many degrees of freedom to each side, and drawn to 1 by this.
constexpr double activity_reach = 5;
constexpr double activity_prior = 24;

// The measurements in runs of `length` frames.
class Level {
 public:
  Level(std::span<const Measurements> axes, int length, const std::vector<int>& breaks,
        const Job& job)
      : axes_(axes), length_(length) {
    for (const int frame : breaks) breaks_.push_back(frame / length);
    if (length == 1) return;
    coarse_.resize(axes.size());
    for_series(axes[0].frames(), axes.size(), job, [&](std::size_t axis) {
      coarse_[axis] = coarsen(axes[axis], length);
      for (const int run : breaks_) coarse_[axis].information[run] = 0;
    });
    axes_ = coarse_;
  }

  [[nodiscard]] int runs() const { return axes_[0].frames(); }

  [[nodiscard]] std::vector<MotionEvidence> weigh(const Motion& motion, const Job& job) const {
    MotionPrior prior{motion.roughness, motion.activity, 1, breaks_};
    for (Roughness& roughness : prior.roughness) roughness = roughness.over(length_);
    const double stretches = std::min(runs() / stretch_runs, motion.freedom / stretch_freedom);
    const auto count = std::bit_floor(static_cast<unsigned>(std::max(stretches, 1.0)));
    return weigh_motion(axes_, prior, static_cast<int>(count), job);
  }

 private:
  std::span<const Measurements> axes_;
  std::vector<Measurements> coarse_;
  std::vector<int> breaks_;
  int length_;
};

// MacKay's fixed-point update of a variance.
double updated(double variance, const Evidence& evidence, double partner) {
  const double pull = lateral_tie * (partner - variance) / (partner + variance);
  const double ratio = (evidence.seen + benefit_of_doubt + std::max(pull, 0.0)) /
                       (std::max(evidence.expected, 1e-9) + std::max(-pull, 0.0));
  return variance * std::pow(std::clamp(ratio, 0.05, 20.0), haste);
}

// Without data the doubt would grow for ever. No stage is rougher than its measurements scatter.
Roughness ceiling(const Measurements& axis) {
  double information = 1e-300;
  double sum = 0;
  double squares = 0;
  for (int t = 0; t < axis.frames(); ++t) {
    const double weight = axis.slow()[t];
    if (weight <= 0) continue;
    information += weight;
    sum += weight * axis.value[t];
    squares += weight * axis.value[t] * axis.value[t] + 1;
  }
  const double scatter = std::clamp((squares - sum * sum / information) / information, 1e-30, 1e14);
  const double frames = axis.frames();
  return {1e3 * scatter / frames, 1e8 * scatter / (frames * frames * frames), 0};
}

void update_roughness(const std::vector<MotionEvidence>& fits,
                      const std::vector<Roughness>& ceilings, Motion& motion) {
  const std::array<Roughness, 3> before = motion.roughness;
  motion.freedom = 0;
  for (std::size_t axis = 0; axis < fits.size(); ++axis) {
    const MotionEvidence& fit = fits[axis];
    const Roughness& partner = before[axis < 2 && fits.size() > 1 ? 1 - axis : axis];
    Roughness& own = motion.roughness[axis];
    own.walk = std::min(updated(own.walk, fit.walk, partner.walk), ceilings[axis].walk);
    own.bend = std::min(updated(own.bend, fit.bend, partner.bend), ceilings[axis].bend);
    // Runs of frames hardly show it, and it would take many passes to grow back.
    if (motion.resolution == 1 && fit.jitter.expected > 0)
      own.jitter *= fit.jitter.seen / fit.jitter.expected;
    own.jitter = std::min(own.jitter, motion.jitter_limit[axis]);
    motion.freedom = std::max(motion.freedom, fit.walk.expected + fit.bend.expected);
    motion.whole_freedom[axis] = fit.walk.expected + fit.bend.expected + fit.jitter.expected;
  }
}

void update_activity(const std::vector<MotionEvidence>& fits, Motion& motion) {
  const std::size_t runs = fits[0].seen.size();
  motion.activity.resize(runs, 1);
  std::vector<Evidence> local(runs);
  for (const MotionEvidence& fit : fits) {
    for (std::size_t t = 0; t < runs; ++t) {
      local[t].seen += motion.activity[t] * fit.seen[t];
      local[t].expected += fit.expected[t];
    }
  }
  std::vector<Evidence> around(runs);
  Evidence carried;
  const auto carry = [&](std::size_t t) {
    const double decay = 1 / (1 + std::max(local[t].expected, 0.0) / activity_reach);
    carried = {decay * carried.seen + local[t].seen, decay * carried.expected + local[t].expected};
  };
  for (std::size_t t = 0; t < runs; ++t) {
    carry(t);
    around[t] = carried;
  }
  carried = {};
  for (std::size_t t = runs; t-- > 0;) {
    motion.activity[t] = (around[t].seen + carried.seen + activity_prior) /
                         (std::max(around[t].expected + carried.expected, 0.0) + activity_prior);
    carry(t);
  }
}

}  // namespace

std::vector<int> Motion::breaks() const {
  std::vector<int> all;
  std::ranges::merge(jumps, seams, std::back_inserter(all));
  return all;
}

void learn_motion(std::span<const Measurements> axes, Motion& motion, const Job& job) {
  std::vector<Roughness> ceilings(axes.size());
  for_series(axes[0].frames(), axes.size(), job,
             [&](std::size_t axis) { ceilings[axis] = ceiling(axes[axis]); });
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Roughness most = ceilings[axis];
    Roughness& own = motion.roughness[axis];
    if (own.walk == 0) own = {most.walk * 1e-4, most.bend * 1e-6, 0};
    if (own.jitter == 0) own.jitter = motion.jitter_limit[axis] / 2;
  }
  const bool jitters = std::ranges::max(motion.jitter_limit) > 0;
  // Each call follows a small change of the measurements, so one iteration keeps up with it.
  int iterations = motion.activity.empty() ? 2 : 1;
  // The first measurements carry the kinks of a rough start, and made the stage look rougher.
  if (motion.resolution > 0 && !jitters &&
      2 * refinement * motion.freedom * motion.resolution < resolved_freedom * axes[0].frames()) {
    motion.resolution = 0;
    motion.activity.clear();
  }
  if (motion.resolution == 0) {
    motion.resolution = (axes[0].frames() + first_runs - 1) / first_runs;
    iterations = 12;
  }
  for (;; iterations = 2) {
    const Level level(axes, motion.resolution, motion.breaks(), job);
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const std::vector<MotionEvidence> fits = level.weigh(motion, job);
      update_roughness(fits, ceilings, motion);
      if (iteration >= iterations - 2) update_activity(fits, motion);
      job.poll();
    }
    if (motion.resolution == 1) return;
    if (!jitters && motion.freedom < resolved_freedom * level.runs()) return;
    motion.resolution = (motion.resolution + refinement - 1) / refinement;
    motion.activity.clear();
  }
}

}  // namespace undrift
