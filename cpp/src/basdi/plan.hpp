// Checks BaSDI's settings, and chooses those that are unset.
#pragma once

#include <span>

#include "data/blinks.hpp"
#include "data/movie.hpp"
#include "likelihood/choice.hpp"
#include "undrift/basdi.hpp"

namespace undrift {

/// Throws Error for a setting that makes no sense, whatever the data.
void require_settings(const Basdi& method);

/// The same for a round, and for one that smooths over too many pixels.
void require_round(const Round& round, double pixel_size);

/// `method` with all but the step size set. `cloud` and `choice` are after the coarse correction.
Basdi complete(Basdi method, const Movie& movie, const Cloud& cloud, const Choice& choice);

/// The whole pixels that a window needs, each way, to hold `range` nm.
int window_radius(double range, double pixel_size);

}  // namespace undrift
