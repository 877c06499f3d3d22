#include "tracker/history.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "runtime/numbers.hpp"
#include "series/smooth.hpp"
#include "verdict/result.hpp"

namespace undrift::tracking {
namespace {

// A trace is only called ok if this share of the localizations had a part in it.
constexpr double least_followed = 0.8;

std::vector<Measurements> unpack(const History& history, int dims) {
  std::vector<Measurements> axes(dims);
  for (int axis = 0; axis < dims; ++axis) {
    Measurements& out = axes[axis];
    for (auto* series : {&out.value, &out.information, &out.loading, &out.slow_information}) {
      series->resize(history.frames);
    }
    out.memory = history.memory;
    const double lasting = history.lasting_share[axis / 2];
    const double slow_noise = 1 + 2 * lasting * out.memory / (1 - out.memory);
    const auto enter = [&](const History::Measured& seen) {
      const double information = seen.information[axis];
      out.value[seen.frame] = seen.value[axis];
      out.information[seen.frame] = information / (1 - lasting);
      out.loading[seen.frame] = information > 0 ? std::sqrt(lasting / information) : 0;
      out.slow_information[seen.frame] = information / slow_noise;
    };
    history.measured.for_each(enter);
    history.recoveries.for_each([&](const History::Recovery& recovery) {
      for (int frame = recovery.onset.frame; frame < recovery.found; ++frame) enter({frame});
      enter(recovery.onset);
    });
  }
  return axes;
}

// Commanded moves are no jumps, so they are added once those are listed.
void add_commanded(const History& history, Drift& drift) {
  History::Commanded held;
  const auto hold_until = [&](const History::Commanded& next) {
    for (int axis = 0; axis < drift.dims; ++axis) {
      for (std::size_t t = held.frame; std::cmp_less(t, next.frame); ++t) {
        drift.values[t * drift.dims + axis] += held.total[axis];
      }
    }
    held = next;
  };
  history.commanded.for_each(hold_until);
  hold_until({history.frames});
}

double rms_error(const History& history, const std::vector<double>& variance) {
  double sum = 0;
  double rows = 0;
  history.measured.for_each([&](const History::Measured& seen) {
    sum += seen.rows * variance[seen.frame];
    rows += seen.rows;
  });
  return std::sqrt(rows > 0 ? sum / rows : variance.front());
}

void judge(const History& history, Drift& drift) {
  if (!history.was_ever_reliable) {
    drift.reasons = {"The tracker has not found a structure to follow."};
    return;
  }
  const double followed =
      static_cast<double>(history.followed) / static_cast<double>(history.localizations);
  if (followed < least_followed) {
    drift.reasons = {"The tracker followed the sample for only " + to_text(100 * followed) +
                     "% of the localizations."};
    return;
  }
  drift.verdict = Verdict::ok;
  double worst = 0;  // in precisions
  for (int axis = 0; axis < drift.dims; ++axis) {
    worst = std::max(worst, drift.rms_standard_error[axis] / drift.precision[axis]);
  }
  if (worst >= tolerable_error) drift.verdict = Verdict::unreliable;
  if (worst > 1) {
    drift.reasons = {"The trace is uncertain by " + to_text(worst) +
                     " times the localization precision, so drift still limits the resolution."};
  }
}

}  // namespace

Drift smooth_history(const History& history, int dims) {
  Trace trace(dims, history.frames);
  if (history.was_ever_reliable) {
    Motion motion;
    for (int axis = 0; axis < dims; ++axis) motion.jitter_limit[axis] = 2 * history.jitter[axis];
    trace = smooth_measurements(unpack(history, dims), motion, Job());
  } else {
    for (auto& variance : trace.variance) std::ranges::fill(variance, square(limits::extent_nm));
  }
  Drift drift = to_drift(trace, history.first_frame, history.precision);
  add_commanded(history, drift);
  for (int axis = 0; axis < dims; ++axis) {
    drift.rms_standard_error[axis] = rms_error(history, trace.variance[axis]);
  }
  drift.left_out = history.left_out;
  judge(history, drift);
  return drift;
}

}  // namespace undrift::tracking
