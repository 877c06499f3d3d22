// The sample and the camera, told apart.
#pragma once

#include "data/movie.hpp"
#include "runtime/job.hpp"
#include "verdict/finding.hpp"

namespace undrift {

/// Follows the molecules. Where the camera has left marks, they are taken out of `movie`, and
/// listed in it, and the molecules are followed again.
Finding follow_sample(Movie& movie, Job& job);

/// For the other methods: the same for `movie`, at the cost of a coarse search where nothing
/// suggests any marks.
void remove_camera_marks(Movie& movie, Job& job);

}  // namespace undrift
