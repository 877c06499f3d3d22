// A new start for stretches of frames that match nothing where a trace puts them.
#pragma once

#include <optional>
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

/// A start with one more jump, if the frames on one side of some cut match those on the other far
/// better at another place. Where blinks are few, each side can hold itself in a wrong one.
std::optional<Trace> find_missed_jump(LinkedMovie& linked, Trace trace, const Kernel& kernel,
                                      const Job& job);

}  // namespace undrift
