// All-pairs correlation as a method: from a table to a Drift.
#include <algorithm>
#include <utility>

#include "correlation/correlate.hpp"
#include "data/clock.hpp"
#include "methods/camera.hpp"
#include "methods/deformation.hpp"
#include "runtime/numbers.hpp"
#include "spots/spots.hpp"
#include "verdict/conclude.hpp"

namespace undrift {
namespace {

void label_checks(const Clock& clock, CorrelationDrift& drift) {
  for (std::vector<FrameSpan>* spans : {&drift.segments, &drift.near_jumps}) {
    for (FrameSpan& span : *spans) {
      const std::int64_t last = clock.frame_at(span.last + 1) - 1;
      span = {std::min(clock.frame_at(span.first), last), last};
    }
  }
}

}  // namespace

CorrelationDrift estimate(const Localizations& locs, const Correlation& method,
                          const Options& options) {
  require_rigid(options);
  Job job(options);
  std::vector<Spot> spots;
  std::vector<SpotTrack> tracks;
  Movie movie = load_molecules(locs, options, job, spots, tracks);
  if (method.design == Correlation::Design::matrix && movie.clock &&
      !movie.clock->ticks_are_frames()) {
    throw Error(
        "a design matrix has a row for each frame; give the table's frames without its time");
  }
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
  CorrelationDrift result = with_checks(std::move(drift), std::move(found));
  if (movie.clock) label_checks(*movie.clock, result);
  label(movie, result);
  return result;
}

}  // namespace undrift
