// All-pairs correlation as a method: from a table to a Drift.
#include <algorithm>
#include <utility>

#include "correlation/correlate.hpp"
#include "methods/camera.hpp"
#include "methods/deformation.hpp"
#include "runtime/numbers.hpp"
#include "spots/spots.hpp"
#include "verdict/conclude.hpp"

namespace undrift {

CorrelationDrift estimate(const Localizations& locs, const Correlation& method,
                          const Options& options) {
  require_rigid(options);
  Job job(options);
  std::vector<Spot> spots;
  std::vector<SpotTrack> tracks;
  Movie movie = load_molecules(locs, options, job, spots, tracks);
  correlation::require_settings(method, movie.frames());
  remove_camera_marks(movie, job);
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
  Drift drift = pronounce(movie, cross_check(movie, found.trace, job), options);
  drift.spots = std::move(spots);
  return with_checks(std::move(drift), std::move(found));
}

}  // namespace undrift
