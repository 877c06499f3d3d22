// All-pairs correlation as a method: from a table to a Drift.
#include <algorithm>
#include <utility>

#include "correlation/correlate.hpp"
#include "runtime/numbers.hpp"
#include "spots/spots.hpp"
#include "verdict/conclude.hpp"

namespace undrift {

CorrelationDrift estimate(const Localizations& locs, const Correlation& method,
                          const Options& options) {
  Job job(options);
  std::vector<Spot> spots;
  std::vector<SpotTrack> tracks;
  const Movie movie = load_molecules(locs, options, job, spots, tracks);
  correlation::Estimate found = correlate(movie, method, job);
  if (found.fault.empty() && !tracks.empty())
    spots = label_unused_spots(tracks, movie, found.trace);
  if (found.trace.frames() == 0) {
    // Nothing is known, and the sample could be anywhere in the field.
    found.trace = Trace(movie.dims, movie.frames());
    for (int axis = 0; axis < movie.dims; ++axis) {
      std::ranges::fill(found.trace.variance[axis], square<double>(movie.extent[axis]) / 12);
    }
  }
  Drift drift = conclude(movie, found.trace, options, job);
  drift.spots = std::move(spots);
  return with_checks(std::move(drift), std::move(found));
}

}  // namespace undrift
