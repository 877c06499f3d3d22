// Finds the drift to within a few precisions, from nothing: BaSDI on ever finer grids, each on what
// the coarser ones left, and on no more of the field than it needs.
#pragma once

#include "data/blinks.hpp"
#include "data/linked.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct CoarseTrace {
  /// Without variances.
  Trace trace;
  /// The best of the lateral grids; see Followed::predictive_z.
  double predictive_z = 0;
  /// Whether the last lateral grid found a place for nearly every bin alone.
  bool ample = false;
};

/// With so few blinks, an outline has as many steps in time as a full search.
constexpr std::size_t fully_outlined_blinks = 1280;

/// An `outline` has a third of the steps in time, for a third of the work.
enum class Detail { full, outline };

/// `cloud` holds some or all of the movie's blinks, before any correction.
CoarseTrace search_coarsely(const LinkedMovie& linked, const Cloud& cloud, Job& job,
                            Detail detail = Detail::full);

}  // namespace undrift
