// A verdict's reasons, in a microscopist's words and with what to try next.
#pragma once

#include <string>

#include "data/movie.hpp"
#include "undrift/drift.hpp"
#include "verdict/finding.hpp"

namespace undrift {

std::string describe(const CameraMark& mark);

/// Fills in the reasons of a drift that has all else. The error is quoted for `worst_axis`.
void explain(const Movie& movie, const Finding& finding, int worst_axis, Drift& drift);

}  // namespace undrift
