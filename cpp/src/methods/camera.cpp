#include "methods/camera.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "basdi/coarse.hpp"
#include "basdi/follow.hpp"
#include "data/compare.hpp"
#include "data/precision.hpp"
#include "data/sample.hpp"
#include "likelihood/busy_pixels.hpp"
#include "likelihood/camera_pull.hpp"
#include "likelihood/choice.hpp"
#include "likelihood/match.hpp"
#include "likelihood/pixel_grid.hpp"
#include "likelihood/still_places.hpp"
#include "methods/molecules.hpp"
#include "methods/quiet_places.hpp"
#include "verdict/conclude.hpp"

namespace undrift {
namespace {

// From this lasting contrast on, the pixels have a large part in what was matched.
constexpr double holding_contrast = 0.2;
// In precisions: a trace that moves less fits a mark about as well as standing still does.
constexpr double telling_motion = 0.25;
constexpr int most_rounds = 4;
// The rounds end when the camera's blinks change by less than this share.
constexpr double settled_change = 0.08;
constexpr std::size_t most_places_listed = 1000;

double share_removed(const Movie& before, const Movie& after) {
  double left = 1;
  for (const CameraMark& mark : before.camera_marks) left -= mark.share;
  return left * (1 - static_cast<double>(after.size()) / static_cast<double>(before.size()));
}

std::size_t count_blinks(const std::vector<StillPlace>& places) {
  std::size_t count = 0;
  for (const StillPlace& place : places) count += place.blinks.size();
  return count;
}

Movie without_places(const LinkedMovie& linked, std::vector<StillPlace> places) {
  const Movie& movie = linked.movie;
  const Links& links = linked.links;
  std::vector<bool> taken(links.blinks());
  for (const StillPlace& place : places) {
    for (const Row blink : place.blinks) taken[blink] = true;
  }
  std::vector<Row> rows;
  for (std::size_t piece = 0; piece < links.pieces(); ++piece) {
    for (Row row = movie.frame_start[links.cuts[piece]];
         row < movie.frame_start[links.cuts[piece + 1]]; ++row) {
      if (!taken[links.blink_of(row, piece)]) rows.push_back(row);
    }
  }
  Movie sample = movie.select(rows);
  std::vector<CameraMark>& marks = sample.camera_marks;
  if (marks.empty() || marks.back().kind != CameraMark::Kind::noisy_pixels) marks.emplace_back();
  CameraMark& mark = marks.back();
  mark.share += share_removed(movie, sample);
  std::ranges::stable_sort(places, std::greater{},
                           [](const StillPlace& place) { return place.blinks.size(); });
  for (const StillPlace& place :
       std::span(places).first(std::min(places.size(), most_places_listed - mark.places.size()))) {
    mark.places.push_back({movie.origin[0] + place.centre[0], movie.origin[1] + place.centre[1]});
  }
  return sample;
}

// Where a sample drifts by about its precision, the blinks in its quiet places are those that lie
// furthest along the drift. They overstate it, and the sample's own sites then look like marks. But
// those follow the first trace, which no mark does.
bool follow_the_sample(LinkedMovie& linked, std::span<const StillPlace> places,
                       const Finding& first, const Job& job) {
  const Movie& movie = linked.movie;
  const double motion = lateral_motion(movie, first.trace) / movie.precision[0];
  if (motion < telling_motion || motion >= distinct_traces) return false;
  linked.locate_raw(job);
  Cloud blinks;
  for (const StillPlace& place : places) {
    for (const Row blink : place.blinks) blinks.push_back(linked.cloud[blink]);
  }
  const Kernel kernel = long_lag_kernel(linked, first.kernel, 0, blinks.size());
  return gain_from(first.trace, std::move(blinks), kernel, job) >
         2 * least_jump_gain + first.freedom;
}

// EM between the trace and the places, from `guide`. Returns whether there were any.
bool remove_places(Movie& movie, LinkedMovie& linked, Trace guide, Finding& found, Job& job) {
  const auto places_under = [&](const Trace& trace, const Kernel& kernel) {
    linked.locate(trace, job);
    return find_still_places(linked, linked.cloud, trace, kernel, job);
  };
  std::vector<StillPlace> places = places_under(guide, found.kernel);
  if (!places.empty() && follow_the_sample(linked, places, found, job)) return false;
  for (int round = 1; !places.empty(); ++round) {
    const auto before = static_cast<double>(count_blinks(places));
    Movie sample = without_places(linked, std::move(places));
    if (sample.size() == 0) break;
    calibrate_precision(sample, job);
    // A search that was itself half captured is a poor start, but may be the only one that moves.
    const bool anew = round == 1 && may_be_captured(movie, found.trace);
    Finding other = follow_molecules(sample, job, anew ? nullptr : &guide);
    if (anew && stands_still(sample, other)) other = follow_molecules(sample, job, &guide);
    // Nothing tells the camera from a sample that stands still.
    if (other.objections.no_structure || stands_still(sample, other)) break;
    places = places_under(other.trace, other.kernel);
    const double change = std::abs(static_cast<double>(count_blinks(places)) - before);
    if (round == most_rounds || change < settled_change * before) {
      found = std::move(other);
      movie = std::move(sample);
      return true;
    }
    guide = std::move(other.trace);
  }
  return false;
}

// A search of all the blinks of a large movie costs several estimates, so a larger sample than the
// one that showed some places must show them too.
bool confirm_places(LinkedMovie& linked, const Finding& found, const Job& job) {
  constexpr std::size_t least_confirming = 50'000;
  const std::size_t blinks = linked.links.blinks();
  if (blinks < 3 * least_confirming) return true;
  linked.locate(found.trace, job);
  const Cloud sample = thin_evenly(linked.cloud, std::max(least_confirming, blinks / 12));
  return !find_still_places(linked, sample, found.trace, found.kernel, job).empty();
}

// Returns whether there were any, and other rows beside them.
bool remove_busy_pixels(Movie& movie, LinkedMovie& linked, Finding& found, Job& job) {
  linked.locate_raw(job);
  std::vector<StillPlace> pixels = find_busy_pixels(linked, found.kernel, job);
  if (pixels.empty()) return false;
  Movie sample = without_places(linked, std::move(pixels));
  if (sample.size() == 0) {
    found.objections.held_by_camera = true;
    return false;
  }
  calibrate_precision(sample, job);
  const bool was_held = found.objections.held_by_camera;
  found = follow_molecules(sample, job);
  found.objections.held_by_camera |= was_held && may_be_captured(sample, found.trace);
  movie = std::move(sample);
  return true;
}

// Noisy pixels whose fits scatter widely leave a trace as much room.
bool may_be_held(const Movie& movie, const Finding& found) {
  return may_be_captured(movie, found.trace) ||
         lateral_motion(movie, found.trace) < found.kernel.width();
}

void separate_places(Movie& movie, Finding& found, bool has_grid, Job& job, int round = 1) {
  const bool captured = has_grid ? may_be_held(movie, found) : may_be_captured(movie, found.trace);
  if (found.objections.no_structure || (!captured && !found.has_still_places)) return;
  LinkedMovie linked(movie, job);
  if (!captured && !confirm_places(linked, found, job)) return;
  const auto from_quiet_places = [&] {
    const std::optional<Trace> other =
        search_quiet_places(linked, found, has_grid || found.has_still_places, job);
    return other && remove_places(movie, linked, *other, found, job);
  };
  if (captured && from_quiet_places()) return;
  if (found.has_still_places && remove_places(movie, linked, found.trace, found, job)) return;
  if (!captured) {
    from_quiet_places();
  } else if (found.may_be_pixels && round < most_rounds &&
             remove_busy_pixels(movie, linked, found, job)) {
    // The fainter ones are still there.
    separate_places(movie, found, true, job, round + 1);
  }
}

// A lattice of the sample's own has a period too, but moves with it.
bool moves_with(const Movie& movie, const PixelGrid& grid, const Trace& trace) {
  return corrected_contrast(movie, grid.pitch, trace) > 1.1 * grid.contrast;
}

// Without what the grid adds.
Movie without_grid(const Movie& movie, const PixelGrid& grid, const Job& job) {
  Movie sample = movie.select(thin_pixel_centres(movie, grid));
  CameraMark mark{CameraMark::Kind::false_fits, share_removed(movie, sample), grid.pitch, {}};
  if (!grid.has_false_fits) {
    mark.kind = CameraMark::Kind::pixel_locking;
    unlock_from_pixels(sample = movie, grid);
  }
  sample.camera_marks.push_back(mark);
  calibrate_precision(sample, job);
  return sample;
}

void separate_grid(Movie& movie, const PixelGrid& grid, Finding& found, Job& job) {
  if (moves_with(movie, grid, found.trace)) return;
  Movie sample = without_grid(movie, grid, job);
  Finding other =
      follow_molecules(sample, job, may_be_captured(sample, found.trace) ? nullptr : &found.trace);
  if (!other.objections.any() && moves_with(movie, grid, other.trace)) return;
  movie = std::move(sample);
  found = std::move(other);
}

// Mostly the grid is the camera's only mark, and one estimate without it will do. Thinning leaves a
// few rows of each noisy pixel, though, which may still hold the trace.
std::optional<Finding> follow_without_grid(Movie& movie, const PixelGrid& grid, Job& job) {
  // It is then likelier to be a lattice in the sample.
  if (movie.has_blinks && !grid.has_false_fits && !grid.narrows_blinks) return std::nullopt;
  Movie sample = without_grid(movie, grid, job);
  std::optional<LinkedMovie> linked;
  if (grid.has_false_fits && lasting_contrast(linked.emplace(sample, job), grid, job) > 0)
    return std::nullopt;
  Finding found = follow_molecules(sample, job, nullptr, Camera::marked);
  if (found.objections.any() || found.has_still_places || moves_with(movie, grid, found.trace))
    return std::nullopt;
  if (may_be_captured(sample, found.trace) &&
      search_quiet_places(linked ? *linked : linked.emplace(sample, job), found, false, job))
    return std::nullopt;
  movie = std::move(sample);
  return found;
}

// Noisy pixels lie on the grid too, so they go before the false fits are counted.
Finding separate_camera(Movie& movie, Job& job) {
  std::optional<PixelGrid> grid = find_pixel_grid(movie, Field(movie), job);
  if (std::optional<Finding> found = grid ? follow_without_grid(movie, *grid, job) : std::nullopt)
    return *std::move(found);
  Finding found = follow_molecules(movie, job, nullptr, grid ? Camera::marked : Camera::unknown);
  if (grid && !grid->has_false_fits) separate_grid(movie, *grid, found, job);
  const std::size_t rows = movie.size();
  separate_places(movie, found, grid.has_value(), job);
  if (grid && grid->has_false_fits && movie.size() < rows)
    grid = find_pixel_grid(movie, Field(movie), job);
  if (!grid || !grid->has_false_fits) return found;
  separate_grid(movie, *grid, found, job);
  if (stands_still(movie, found)) separate_places(movie, found, true, job);
  if (may_be_held(movie, found)) {
    LinkedMovie linked(movie, job);
    found.objections.held_by_camera |= lasting_contrast(linked, *grid, job) > holding_contrast;
  }
  return found;
}

}  // namespace

Finding follow_sample(Movie& movie, Job& job) {
  Finding found = separate_camera(movie, job);
  if (!found.provisional) return found;
  // The marks have stayed in, perhaps only because the trace was not yet good enough to show them.
  Finding settled = follow_further(movie, found, job);
  if (lateral_distance(movie, settled.trace, found.trace) > movie.precision[0]) {
    separate_places(movie, settled, true, job);
  } else {
    settled.objections.held_by_camera |= found.objections.held_by_camera;
  }
  return settled;
}

void remove_camera_marks(Movie& movie, Job& job) {
  LinkedMovie linked(movie, job);
  linked.locate_raw(job);
  const CoarseTrace pilot = search_coarsely(linked, linked.cloud, job);
  if (pilot.predictive_z < least_predictive_z) return;
  linked.locate(pilot.trace, job);
  const Kernel kernel = narrowest_kernel(movie, linked.cloud);
  if (may_be_captured(movie, pilot.trace) || find_pixel_grid(movie, linked.field, job) ||
      !find_still_places(linked, thin_evenly(linked.cloud), pilot.trace, kernel, job).empty()) {
    follow_sample(movie, job);
  }
}

}  // namespace undrift
