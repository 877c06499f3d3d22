// What it is that matches in two images: the same molecules, a structure, or the camera.
#pragma once

#include <optional>

#include "runtime/job.hpp"
#include "ties/dataset.hpp"
#include "ties/patches.hpp"

namespace undrift::ties {

/// The same sites make a peak as narrow as the precision, and one as high between the end of the
/// earlier and the start of the later as between the halves of each. `kernel` is the narrowest.
/// Empty if the sample is too small to tell.
std::optional<bool> shows_same_sites(const Overlay& overlay, const Kernel& kernel, const Job& job);

/// Noisy pixels, dust and rims are shared by all files, and match where the camera's coordinates
/// coincide. A match there must be sharper for the correction, or hold most of both images.
/// `patches` is the match, on `share` of the field.
bool may_be_the_camera(const Dataset& earlier, const Dataset& later, const Warp& warp,
                       const Kernel& kernel, double share, const Patches& patches, const Job& job);

}  // namespace undrift::ties
