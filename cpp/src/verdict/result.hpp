// The one maker of a Drift.
#pragma once

#include <array>
#include <cstdint>

#include "data/trace.hpp"
#include "undrift/drift.hpp"
#include "undrift/options.hpp"

namespace undrift {

/// In precisions: the largest RMS error of an "ok" trace.
constexpr double tolerable_error = 3;

/// The trace, its error bars and its jumps, with no verdict yet. Jumps of under one `precision` are
/// not listed; a precision of 0 lists them all.
Drift to_drift(const Trace& trace, std::int64_t first_frame,
               const std::array<double, 3>& precision = {}, Zero zero = Zero::first);

}  // namespace undrift
