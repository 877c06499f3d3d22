// Which pairs of datasets are compared, and by what.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/job.hpp"
#include "ties/dataset.hpp"
#include "ties/warp.hpp"

namespace undrift::ties {

/// Each trusted dataset is compared with the first, with the one before if that can add to it, and
/// with the others as long as nothing connects them, so the cost follows their number wherever
/// there are ties. Only ties of `kind` are sought, if it is given, but `together` keeps beads,
/// which measure the register that it assumes.
std::vector<PairTie> find_ties(std::span<const Dataset> datasets, std::optional<Tie::Kind> kind,
                               MapRange range, Job& job);

}  // namespace undrift::ties
