// Finds the frame of each jump, however large, by trying the blinks around it on both sides.
#pragma once

#include "data/blinks.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// In log-likelihood: what a jump must gain to be believed, among all that could have been found.
constexpr double least_jump_gain = 12;

/// A jump that was put a little off is often patched by a second one. Makes one of any two within
/// `frames` of each other, and returns whether there were such.
bool merge_jumps(Trace& trace, int frames);

/// `cloud` is corrected by `trace`, whose jumps may be some way off. Returns whether any moved.
bool place_jumps(const Movie& movie, const Cloud& cloud, const Kernel& kernel, Trace& trace,
                 const Job& job);

/// Takes out each jump without which the blinks after it fit those before it about as well. Among
/// all the shifts that a search tries, some fit a few blinks by chance. Returns whether any went.
bool verify_jumps(const Cloud& cloud, const Kernel& kernel, Trace& trace, const Job& job);

}  // namespace undrift
