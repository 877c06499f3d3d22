// Finds the frame of each jump, however large, by trying the blinks around it on both sides.
#pragma once

#include <span>
#include <vector>

#include "data/blinks.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// `cloud` is corrected by `trace`, whose jumps may be some way off. Returns whether any moved.
bool place_jumps(const Movie& movie, const Cloud& cloud, const Kernel& kernel, Trace& trace,
                 const Job& job);

/// Takes out each jump without which the blinks after it fit those before it about as well. Among
/// all the shifts that a search tries, some fit a few blinks by chance. Returns whether any went.
bool verify_jumps(const Cloud& cloud, const Kernel& kernel, Trace& trace, const Job& job);

/// The jumps whose blinks would fit about as well at another size, up to twice `range` nm from
/// their own. On a regular structure, such a jump may be no more than a slip by a period.
std::vector<int> find_ambiguous_jumps(const Cloud& cloud, const Kernel& kernel, const Trace& trace,
                                      double range, const Job& job);

/// Joins the trace across some of its jumps.
void remove_jumps(std::span<const int> jumps, Trace& trace);

}  // namespace undrift
