// The search without the places that are busiest, which the camera's marks would be.
#pragma once

#include <optional>

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"
#include "verdict/finding.hpp"

namespace undrift {

/// Another trace than `first`, if the other blinks show one. Objects to a `first` that stands still
/// on the busiest few places alone. A movie that is known to be `marked` is searched with more
/// care.
std::optional<Trace> search_quiet_places(LinkedMovie& linked, Finding& first, bool marked,
                                         Job& job);

}  // namespace undrift
