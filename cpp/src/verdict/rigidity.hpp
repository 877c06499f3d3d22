// How far the sample is from rigid.
#pragma once

#include <array>
#include <vector>

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "likelihood/choice.hpp"
#include "runtime/job.hpp"
#include "undrift/options.hpp"

namespace undrift {

/// A kernel that sees motion of many precisions, for `blinks` of the movie's over the field.
Kernel wide_kernel(const LinkedMovie& linked, const Kernel& chosen, std::size_t blinks);

/// In nm², per axis: how far parts of the field evidently move against each other. `choice` sees
/// the small motions, and `thinned`, which is corrected by `trace`, the large ones.
std::array<double, 3> measure_deformation(const LinkedMovie& linked, const Choice& choice,
                                          Cloud thinned, const Trace& trace, const Job& job);

/// Parts of the field that move against a trace by more than their precision.
struct LooseCells {
  /// From the movie's origin: the cells, and the bounds of each group that touches.
  std::vector<Region> cells, regions;
  /// Of the blinks.
  double share = 0;
  /// In nm² per lateral axis: their motion, in the mean over all the blinks.
  double motion = 0;
};

/// The cloud of `linked` is corrected by `trace`.
LooseCells find_loose_cells(const LinkedMovie& linked, const Trace& trace, const Kernel& chosen,
                            const Job& job);

}  // namespace undrift
