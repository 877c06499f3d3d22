// Jumps in the measurements of every frame, tested against the learned motion of the stage.
#pragma once

#include <span>
#include <vector>

#include "data/trace.hpp"
#include "series/kalman.hpp"
#include "series/measurements.hpp"
#include "series/motion.hpp"

namespace undrift {

/// Adds the jumps that `fits` lack. Returns whether there were any.
bool add_jumps(std::span<const Measurements> axes, std::span<const Smoothed> fits, Motion& motion);

/// Drops the jumps that `fits` do not support, moves those that fit better at another frame, and
/// adds those that are missing. Returns whether anything changed.
bool revise_jumps(std::span<const Measurements> axes, std::span<const Smoothed> fits,
                  Motion& motion);

/// Supposes a jump in each long gap, where one would otherwise be learned as smooth motion.
void suspect_gaps(std::span<const Measurements> axes, Motion& motion);

/// Widens the variance of the frames that may lie on the other side of a jump.
void add_jump_doubt(std::span<const Measurements> axes, double capture, Trace& trace);

}  // namespace undrift
