// Drift::apply for a trace that is held elsewhere.
#pragma once

#include <cstdint>
#include <span>

#include "undrift/drift.hpp"
#include "undrift/localizations.hpp"

namespace undrift {

void subtract_drift(std::span<const double> values, int dims, std::int64_t first_frame,
                    const LinearMap& map, const Deformation& deformation, const Localizations& locs,
                    std::span<double> corrected);

}  // namespace undrift
