// Looks for times at which the corrected image stops matching itself. The error bars cannot see
// those: they rest on small errors about the right peak.
#pragma once

#include <optional>
#include <vector>

#include "data/linked.hpp"
#include "refine/refine.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// All in frames.
struct Continuity {
  /// The image does not carry over from one side of it to the other, as after a jump beyond the
  /// search.
  std::optional<Interval> broken;
  /// They match nothing in the far past and future. The trace is lost there, or they hold noise.
  std::vector<Interval> unmatched;
};

/// `linked` is as `refine` left it.
Continuity inspect(const LinkedMovie& linked, const Refined& refined, const Job& job);

}  // namespace undrift
