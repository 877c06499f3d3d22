// Samples of the blinks that keep each one's neighbours.
#pragma once

#include <cstddef>

#include "data/blinks.hpp"
#include "data/field.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// The blinks on `tiles`, in their order, and thinned evenly to about `most` if there are more.
/// With a `trace`, the tiles move with it.
Cloud take_sample(const Cloud& cloud, const TileSample& tiles, double most, const Job& job,
                  const Trace* trace = nullptr);

/// Blinks from all over the field, in their order: about `count`, or a 32nd of a large cloud. Each
/// loses neighbours, but no small part of the field is missed.
Cloud thin_evenly(const Cloud& cloud, std::size_t count = 16'000);

/// A movie like `movie` whose rows are these blinks, and whose frames are `length` of its own.
Movie movie_of(const Cloud& blinks, const Movie& movie, int length);

}  // namespace undrift
