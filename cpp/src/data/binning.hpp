// Sparse movies in longer frames, so that frames with nothing in them cost little.
#pragma once

#include "data/movie.hpp"
#include "data/trace.hpp"

namespace undrift {

/// The most frames that can be taken as one, while even the busiest times have few rows in each.
int sparse_binning(const Movie& movie);

/// With each `binning` frames as one. Its rows then ascend in y only within the movie's own frames.
Movie binned(Movie movie, int binning);
Trace binned(const Trace& trace, int binning);

/// Back to a trace of so many `frames`, with straight lines between the bins.
Trace unbinned(const Trace& trace, int binning, int frames);

}  // namespace undrift
