// The tie by beads.
#pragma once

#include <optional>

#include "ties/dataset.hpp"
#include "ties/warp.hpp"

namespace undrift::ties {

/// Finds the beads of one dataset among those of another, at any distance, though some are missing
/// or have moved. Empty unless chance is ruled out. If the user has `vouched` for the beads, spots
/// that stand still count too, and so does a lone bead on both sides, however far it has gone.
std::optional<PairTie> tie_by_beads(const Dataset& earlier, const Dataset& later, MapRange range,
                                    bool vouched);

}  // namespace undrift::ties
