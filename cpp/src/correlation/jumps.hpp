// Sudden moves: seen in the model-free estimate, then pinned to a frame in the localizations.
#pragma once

#include <span>
#include <vector>

#include "correlation/series.hpp"
#include "correlation/view.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "series/jump_frame.hpp"
#include "series/sudden_moves.hpp"

namespace undrift::correlation {

/// The first frame after a jump, and which others it could be.
struct Step {
  int frame = 0;
  JumpFrame odds;
};

std::vector<int> frames_of(std::span<const Step> steps);

/// find_sudden_moves among the segments, which `axes` share. `known` are the frames of jumps.
std::vector<SuddenMove> find_suspects(std::span<const Series> axes, std::span<const int> known,
                                      int skipped);

/// The jumps along the view's axes: those suspects whose localizations fit a step better than a
/// ramp, and than the guide. `guide` must follow `axes`.
std::vector<Step> find_steps(const Movie& movie, const Trace& guide, const View& view,
                             std::span<const Series> axes);

}  // namespace undrift::correlation
