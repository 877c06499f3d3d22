// Noisy pixels that are all the lasting structure there is, so that no trace tells them from a
// sample. They give themselves away by lying whole pixels apart.
#pragma once

#include <vector>

#include "data/linked.hpp"
#include "likelihood/kernel.hpp"
#include "likelihood/still_places.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// Those of the busiest places that lie on one square grid, if more do than by chance. The cloud of
/// `linked` is raw.
std::vector<StillPlace> find_busy_pixels(const LinkedMovie& linked, const Kernel& kernel,
                                         const Job& job);

}  // namespace undrift
