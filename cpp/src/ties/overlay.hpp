// The tie by images: the likelihood of one dataset's blinks under the other's image.
#pragma once

#include <optional>

#include "runtime/job.hpp"
#include "ties/dataset.hpp"
#include "ties/warp.hpp"

namespace undrift::ties {

/// Climbs from `start`, which is good to about `width` nm, with the kernel that tells most. Empty
/// unless the images match in many places, and along both axes. A match that the camera's marks
/// could explain does not serve. `kind` is sites or structure if the user has named it.
std::optional<PairTie> tie_by_images(const Dataset& earlier, const Dataset& later,
                                     const Warp& start, double width, MapRange range,
                                     std::optional<Tie::Kind> kind, const Job& job);

/// nm²: by how much the images differ in shape once `warp` is taken off the later, apart from a
/// shift. It is 0 if they do not match.
Point shape_change(const Dataset& earlier, const Dataset& later, const Warp& warp, const Job& job);

/// Whether the two show the same molecules, once `warp` is taken off the later.
bool share_sites(const Dataset& earlier, const Dataset& later, const Warp& warp, const Job& job);

}  // namespace undrift::ties
