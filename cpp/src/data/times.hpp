// What a table's times must be before a clock is set by them.
#pragma once

#include <cstddef>

#include "undrift/localizations.hpp"

namespace undrift {

/// The first and the last of some times, in seconds.
struct Period {
  double first = 0;
  double last = 0;
};

/// Throws Error unless the time of `row` is finite, or the row has no position either.
void require_time(const Localizations& locs, std::size_t row);

/// The period of all rows. Throws Error for a time that is not finite or lies far from all others,
/// and for a table without frames whose clock stands still or restarts.
Period check_times(const Localizations& locs);

}  // namespace undrift
