// A verdict's reasons, in a microscopist's words and with what to try next.
#pragma once

#include <string>
#include <vector>

#include "data/movie.hpp"
#include "undrift/drift.hpp"
#include "verdict/finding.hpp"

namespace undrift {

constexpr const char* blind_z_reason =
    "Axial drift cannot be seen, since the sample shows too little detail in z beyond the depth of "
    "field. z is left as it is, and only x and y are corrected; beads would show it.";

/// Adds what the verdict says of the drift's error along `axis`.
void state_error(const Drift& drift, int axis, std::vector<std::string>& reasons);

std::string describe(const CameraMark& mark);

/// Fills in the reasons of a drift that has all else. The error is quoted for `worst_axis`.
void explain(const Movie& movie, const Finding& finding, int worst_axis, Drift& drift);

}  // namespace undrift
