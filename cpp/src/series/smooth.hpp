// From noisy measurements of every frame to a trace, with no time window to choose.
#pragma once

#include <span>

#include "data/trace.hpp"
#include "runtime/job.hpp"
#include "series/measurements.hpp"
#include "series/motion.hpp"

namespace undrift {

/// Learns how the stage moves, finds its jumps, and returns the posterior of every frame.
/// `motion` is the starting point, and is left holding what was learned.
Trace smooth_measurements(std::span<const Measurements> axes, Motion& motion, const Job& job);

/// The same, from nothing.
Trace smooth_measurements(std::span<const Measurements> axes, const Job& job);

/// Joins the two sides of a seam, and counts the doubt about the join against each side's mean.
void close_seam(int seam, double share_before, int axis, Trace& trace);

}  // namespace undrift
