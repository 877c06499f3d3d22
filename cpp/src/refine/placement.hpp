// Finds the frame of each jump, however large, by trying the blinks around it on both sides.
#pragma once

#include <optional>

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

/// The first jump whose blinks would fit about as well at another size, up to `range` nm from its
/// own.
std::optional<int> find_ambiguous_jump(const Cloud& cloud, const Kernel& kernel, const Trace& trace,
                                       double range, const Job& job);

}  // namespace undrift
