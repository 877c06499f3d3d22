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

struct Rigidity {
  /// In nm², per axis: how far parts of the field evidently move against each other.
  std::array<double, 3> motion{};
  /// From the movie's origin: a few cells that may move on their own, the likeliest first.
  std::vector<Region> suspects;
  /// The effective number of separate structures that the match rests on.
  double structures = 0;
};

/// `choice` sees the small motions, and `thinned`, which is corrected by `trace`, the large ones.
Rigidity measure_rigidity(const LinkedMovie& linked, const Choice& choice, Cloud thinned,
                          const Trace& trace, const Job& job);

/// Parts of the field that move against a trace by more than their precision.
struct LooseCells {
  /// From the movie's origin: the cells, and the bounds of each group that touches.
  std::vector<Region> cells, regions;
  /// Of the blinks.
  double share = 0;
  /// In nm² per lateral axis: their motion, in the mean over all the blinks.
  double motion = 0;
  /// In log-likelihood, from a trace of their own, where one was tried.
  double gain = 0;
};

/// The cloud of `linked` is corrected by `trace`.
LooseCells find_loose_cells(const LinkedMovie& linked, const Trace& trace, const Kernel& chosen,
                            const Job& job);

/// The cells whose blinks are evidently likelier under `other` than under `trace`.
LooseCells cells_that_follow(LinkedMovie& linked, const Trace& other, const Trace& trace,
                             const Kernel& kernel, const Job& job);

}  // namespace undrift
