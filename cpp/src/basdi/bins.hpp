// Runs of frames that share one shift, and the trace that joins them.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

#include "basdi/grid.hpp"
#include "data/blinks.hpp"
#include "data/field.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "kernels/wide.hpp"

namespace undrift {

struct Bins {
  /// `frame_start` is a Movie's, or a part of it, and `frames` ascend from 0 to its last index.
  Bins(std::span<const Row> frame_start, std::vector<int> frames);

  /// Bin k holds the frames from cuts[k] up to cuts[k + 1].
  std::vector<int> cuts;
  /// The mean frame of each bin's localizations.
  std::vector<double> times;
  /// The bin of each frame.
  std::vector<int> of_frame;

  [[nodiscard]] std::size_t size() const { return times.size(); }
};

/// Cuts for about `count` bins of as many rows each. A stage often moves while the movie is dark,
/// so a cut goes to each gap that would fill most of a bin.
std::vector<int> cut_evenly(std::span<const Row> frame_start, std::size_t count);

/// One value for each bin and axis, in nm; empty for z in 2D.
using Knots = std::array<std::vector<double>, 3>;

/// Joins the knots by straight lines. A step of more than `least_jump` nm beyond what the steps
/// around it account for is kept as a jump, at the cut between its bins.
Trace join_knots(const Bins& bins, const Knots& knots, const std::array<double, 3>& least_jump);

/// The blinks by bin. `place(blink, frame)` gives each one's pixel, and whether it is scored.
template <class Place>
GridPoints to_grid(std::span<const Blink> blinks, const Bins& bins, const Place& place) {
  GridPoints grid;
  grid.bin_start.assign(bins.size() + 1, 0);
  for (const Blink& blink : blinks) {
    ++grid.bin_start[bins.of_frame[blink.frame()] + 1];
    grid.layers = std::max(grid.layers, blink.layer + 1);
  }
  std::partial_sum(grid.bin_start.begin(), grid.bin_start.end(), grid.bin_start.begin());
  std::vector<Row> next = grid.bin_start;
  grid.points.resize(blinks.size());
  with_wide_vectors([&] {
    for (const Blink& blink : blinks)
      grid.points[next[bins.of_frame[blink.frame()]]++] = place(blink, blink.frame());
  });
  return grid;
}

/// A flat grid for z, of the blinks corrected by `trace`. Each cell of `cell_side` nm in the plane
/// is a row.
GridPoints to_axial_grid(std::span<const Blink> blinks, const Bins& bins, const Trace& trace,
                         double cell_side, double pixel);

}  // namespace undrift
