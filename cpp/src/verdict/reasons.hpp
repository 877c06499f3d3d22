// A verdict's reasons, in a microscopist's words and with what to try next.
#pragma once

#include <string>
#include <vector>

#include "methods/molecules.hpp"
#include "undrift/drift.hpp"

namespace undrift {

std::vector<std::string> explain(const Objections& objections, std::int64_t first_frame);

/// Appends a sentence for what was left out and for the jumps, where there are any.
void note_findings(Drift& drift);

}  // namespace undrift
