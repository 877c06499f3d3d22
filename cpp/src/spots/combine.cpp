#include "spots/combine.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "runtime/numbers.hpp"
#include "series/smooth.hpp"
#include "spots/pool.hpp"

namespace undrift {
namespace {

// RMS nm, for a bead that has no other beside it.
constexpr double assumed_wander = 2;

// What the beads' differences from each other say; the stage's motion cancels in them.
struct Mutual {
  double noise_scale;  // of the tracks' own variances, which count the stage's jitter as noise
  double wander;       // nm² of one bead
};

std::optional<Mutual> measure_mutual(const Pool& pool, std::size_t members) {
  double steps = 0;
  double ratios = 0;
  double frames = 0;
  double wander = 0;
  for (std::size_t member = 0; member < members; ++member) {
    std::optional<std::array<double, 2>> before;
    double others = 0;
    pool.compare(member, [&](int frame, double difference, double variance) {
      others += 1.0 / (pool.count(frame) - 1);
      if (before) {
        // Capped at five standard deviations, against passing molecules.
        ratios += std::min(square(difference - (*before)[0]) / (variance + (*before)[1]), 25.0);
        ++steps;
      }
      before = {difference, variance};
    });
    const Disagreement apart = pool.against_rest(member);
    if (apart.frames == 0) continue;
    const auto shared = static_cast<double>(apart.frames);
    wander += shared * apart.excess() / (1 + others / shared);
    frames += shared;
  }
  if (steps < 16 || frames == 0) return std::nullopt;
  return Mutual{std::max(ratios / steps, 1e-3), wander / frames};
}

// Takes the slow difference from the reference out of the beads' values, by the share of it that
// is their own error.
void lean_on_reference(Measurements& beads, std::vector<double>& lasting,
                       const std::vector<double>& value, const std::vector<double>& variance) {
  const auto seen = [](double information) { return information > 0; };
  Runs runs(std::ranges::count_if(beads.information, seen));
  for (int frame = 0; frame < beads.frames(); ++frame) {
    if (!seen(beads.information[frame])) continue;
    runs.add(frame, beads.value[frame] - value[frame], 1 / beads.information[frame],
             variance[frame]);
  }
  const std::vector<Run> means = runs.means();
  if (means.empty()) return;
  // Beads can also wander together, as when a cell creeps over the glass that they are stuck to.
  const double together = runs.disagreement().excess();
  double offset = 0;
  double weight = 0;
  for (const Run& run : means) {
    offset += run.value / (run.variance + together);
    weight += 1 / (run.variance + together);
  }
  offset /= weight;
  std::size_t next = 0;
  for (int frame = 0; frame < beads.frames(); ++frame) {
    while (next < means.size() && means[next].frame <= frame) ++next;
    const Run& from = means[next > 0 ? next - 1 : 0];
    const Run& to = means[std::min(next, means.size() - 1)];
    const double along = &from == &to ? 0 : (frame - from.frame) / (to.frame - from.frame);
    const double own = std::max(lasting[frame], together);
    const double gain = own / (own + std::lerp(from.variance, to.variance, along));
    beads.value[frame] -= offset + gain * (std::lerp(from.value, to.value, along) - offset);
    lasting[frame] = (1 - gain) * own;
  }
}

}  // namespace

BeadSignal combine_beads(std::span<const SpotTrack> tracks, std::span<const Spot> spots,
                         const Movie& movie, const Trace* reference) {
  std::vector<const SpotTrack*> beads;
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    if (spots[i].used) beads.push_back(&tracks[i]);
  }
  BeadSignal signal;
  for (int axis = 0; axis < movie.dims; ++axis) {
    const Pool pool(beads, axis, movie.frames(), Pool::Weights::by_precision,
                    reference ? reference->value[axis] : std::span<const double>());
    const std::optional<Mutual> measured = measure_mutual(pool, beads.size());
    const double assumed = std::min(assumed_wander, 2 * movie.precision[axis]);
    const Mutual mutual = measured.value_or(Mutual{1, square(assumed)});
    if (axis == 0) {
      signal.compared = measured.has_value();
      signal.handovers = static_cast<int>(pool.handovers().size());
    }
    for (const SpotTrack* bead : beads) {
      // Twice the estimate, so that the limit does not do the smoother's fitting for it.
      const double common = 2 * (1 - mutual.noise_scale) * median(bead->variance[axis]);
      signal.jitter_limit[axis] += std::max(common, 0.0) / static_cast<double>(beads.size());
    }
    Measurements& out = signal.axes.emplace_back();
    out.value.assign(movie.frames(), 0);
    out.information.assign(movie.frames(), 0);
    std::vector<double>& lasting = signal.lasting_variance[axis];
    lasting.assign(movie.frames(), mutual.wander);
    for (int frame = 0; frame < movie.frames(); ++frame) {
      if (!pool.seen(frame)) continue;
      out.value[frame] = pool.mean(frame);
      out.information[frame] = 1 / (mutual.noise_scale * pool.variance(frame));
      lasting[frame] *= pool.concentration(frame);
    }
    if (reference) {
      lean_on_reference(out, lasting, reference->value[axis], reference->variance[axis]);
    } else {
      for (const int frame : pool.handovers()) {
        if (frame > 0) signal.seams.push_back(frame);
      }
    }
  }
  std::ranges::sort(signal.seams);
  signal.seams.erase(std::unique(signal.seams.begin(), signal.seams.end()), signal.seams.end());
  return signal;
}

Trace smooth_beads(const BeadSignal& signal, const Job& job) {
  Motion motion;
  motion.jitter_limit = signal.jitter_limit;
  motion.seams = signal.seams;
  Trace trace = smooth_measurements(signal.axes, motion, job);
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (int frame = 0; frame < trace.frames(); ++frame) {
      trace.variance[axis][frame] += signal.lasting_variance[axis][frame];
    }
  }
  return trace;
}

}  // namespace undrift
