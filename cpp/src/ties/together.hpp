// Files that were imaged together show the same trace in the same frames, and can share it.
#pragma once

#include <span>
#include <vector>

#include "runtime/job.hpp"
#include "ties/dataset.hpp"
#include "ties/warp.hpp"

namespace undrift::ties {

/// Gives those datasets that were imaged together one trace, each with its own offset, and returns
/// their ties. One that was not trusted is, if the others cover its frames.
///
/// Rounds in turn may settle alike, so the traces must share their small, fast moves, unless the
/// user has `declared` the files to be simultaneous. They must agree in any case.
std::vector<PairTie> share_traces(std::span<Dataset> datasets, bool declared, const Job& job);

/// Whether the traces have frames in common, and agree in them within their errors.
bool traces_agree(const Dataset& one, const Dataset& other);

}  // namespace undrift::ties
