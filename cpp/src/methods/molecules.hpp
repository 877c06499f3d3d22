// The default estimate from the molecules alone, with the evidence for it.
#pragma once

#include <optional>

#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// What stands against a trace, whatever its error bars say.
struct Objections {
  /// No structure was seen to last from one part of the movie to another.
  bool no_structure = false;
  /// The structure says nothing along some lateral direction, or along z.
  bool no_lateral_detail = false;
  bool no_axial_detail = false;
  /// Frames across which the image does not carry over.
  std::optional<Interval> broken;
  /// The trace was still moving after the last pass.
  bool unsettled = false;

  [[nodiscard]] bool any() const {
    return no_structure || no_lateral_detail || no_axial_detail || broken || unsettled;
  }
};

struct Finding {
  Trace trace;
  Objections objections;
  /// The share of the localizations that lie at the edge of the field.
  double edge_share = 0;
  /// The effective degrees of freedom of the trace's error per axis, where they are known.
  double freedom = 0;
};

/// `movie` must not be empty, and should hold no spots.
Finding follow_molecules(const Movie& movie, Job& job);

}  // namespace undrift
