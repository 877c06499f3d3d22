// A new start for stretches of frames that match nothing where a trace puts them.
#pragma once

#include <span>
#include <vector>

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// Moves each of the `stretches` of `trace` to where it matches the frames around it, as in an
/// excursion or after a slip. Those that match nowhere are bridged by a straight line, and
/// returned.
std::vector<Interval> rematch(LinkedMovie& linked, std::span<const Interval> stretches,
                              const Kernel& kernel, Trace& trace, const Job& job);

}  // namespace undrift
