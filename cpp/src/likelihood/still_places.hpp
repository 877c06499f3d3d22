// Places that give localizations and stay with the camera: noisy pixels, and dust.
//
// A blink comes from the sample, whose image is sharp in the corrected positions, or from such a
// place, whose image is sharp in the raw ones. A place is the camera's if its blinks together are
// far likelier under the second.
#pragma once

#include <array>
#include <vector>

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct StillPlaces {
  /// x and y from the movie's origin, the busiest first.
  std::vector<std::array<double, 2>> places;
  /// The movie's other rows, ascending.
  std::vector<Row> sample_rows;
};

/// `kernel` gives the blinks' usual variances. A trace that stands still shows no such places.
StillPlaces find_still_places(LinkedMovie& linked, const Trace& trace, const Kernel& kernel,
                              const Job& job);

/// For each raw blink of `linked`, how well those from other times match it where it lies.
std::vector<float> raw_densities(const LinkedMovie& linked, const Kernel& kernel, const Job& job);

}  // namespace undrift
