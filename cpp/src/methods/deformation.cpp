#include "methods/deformation.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "basdi/coarse.hpp"
#include "basdi/follow.hpp"
#include "data/binning.hpp"
#include "data/compare.hpp"
#include "data/sample.hpp"
#include "likelihood/camera_pull.hpp"
#include "likelihood/match.hpp"
#include "methods/molecules.hpp"
#include "refine/deform.hpp"
#include "undrift/error.hpp"
#include "verdict/rigidity.hpp"

namespace undrift {
namespace {

constexpr std::size_t search_blinks = 40'000;
constexpr int most_rounds = 3;
constexpr int most_steps = 6;
constexpr double first_blinks = 50'000;
constexpr double least_first_share = 1.0 / 8;
constexpr int first_steps = 2;
constexpr double first_tiles = 1000;
// A move that leaves little to do: in the fit's standard errors, in those of the translation, and
// for the search in kernel widths.
constexpr double settled_move = 0.5;
constexpr double settled_beside_trace = 0.3;
constexpr double settled_search = 0.07;
// The second step is at most about this share of the first.
constexpr double usual_next_step = 0.5;
// In precisions: motion that is left after a fit, beyond which the model has failed somewhere.
constexpr double tolerable_rest = 0.5;
// The same for the cells along a tear, which are few, and move further than they show.
constexpr double tolerable_tear = tolerable_rest / 2;
// Of the blinks: the most that can be loose while the others are the sample.
constexpr double most_loose = 0.5;
// A suspect's own trace needs this many blinks, and has no more steps in time than this.
constexpr std::size_t least_suspect_blinks = 100;
constexpr int suspect_frames = 512;

// In precisions.
double unremoved(const Movie& movie, const Finding& finding) {
  double most = 0;
  for (int axis = 0; axis < finding.judged_axes(); ++axis) {
    most = std::max(most, std::sqrt(finding.unremoved[axis]) / movie.precision[axis]);
  }
  return most;
}

// In nm: a move that is lost in the translation's own error.
double negligible_move(const Movie& movie, const Finding& rigid, int axis = 0) {
  const double own_error = measure(movie, rigid.trace)[axis].error - rigid.unremoved[axis];
  return settled_beside_trace * std::sqrt(std::max(own_error, 0.0));
}

bool is_worth_a_fit(const Movie& movie, const Finding& rigid) {
  for (int axis = 0; axis < rigid.judged_axes(); ++axis) {
    if (rigid.unremoved[axis] > 0 &&
        rigid.unremoved[axis] > square(negligible_move(movie, rigid, axis)))
      return true;
  }
  return false;
}

// Steps until the next one is not expected to move the sample by `negligible` nm, or by much beside
// the fit's own error. Returns whether it came to that.
bool converge(DeformationFit& fit, const Cloud& cloud, const Trace& trace, const Kernel& kernel,
              double negligible, const Job& job) {
  double before = 0;
  for (int i = 0; i < most_steps; ++i) {
    const auto [moved, in_errors] = fit.step(cloud, trace, kernel, job);
    const double next = i == 0 ? usual_next_step : std::min(moved / before, 1.0);
    if (next * moved < negligible || next * in_errors < settled_move) return true;
    before = moved;
  }
  return false;
}

// Wide kernels find the edge of a field that has moved far, and ever narrower ones take over.
void search(DeformationFit& fit, const LinkedMovie& linked, const Finding& rigid, const Job& job) {
  const Cloud sample = thin_evenly(linked.cloud, search_blinks);
  for (int step = wide_kernel(linked, rigid.kernel, sample.size()).step; step > 1; step -= 2) {
    const Kernel kernel = long_lag_kernel(linked, rigid.kernel, step, sample.size());
    converge(fit, sample, rigid.trace, kernel, settled_search * kernel.width(), job);
  }
}

// Small tiles all over a large field take the first steps, so that the whole needs only the last.
bool refine_fit(DeformationFit& fit, const LinkedMovie& linked, const Trace& trace,
                const Kernel& rigid, double negligible, const Job& job) {
  const auto count = static_cast<double>(linked.cloud.size());
  const TileSample tiles(linked.field, std::max(first_blinks / count, least_first_share),
                         20 * rigid.radius(), first_tiles);
  Kernel kernel =
      choose_kernel(linked.movie, linked.field, fit.straightened(linked.cloud, trace, job), trace,
                    nullptr, job, Lags::long_only)
          .kernel;
  kernel.blind_frames = long_lag(linked);
  if (!tiles.whole()) {
    const Cloud sample = take_sample(linked.cloud, tiles, count, job);
    for (int i = 0; i < first_steps; ++i) fit.step(sample, trace, kernel, job);
  }
  return converge(fit, linked.cloud, trace, kernel, negligible, job);
}

struct Straightened {
  Movie movie;
  Finding finding;
};

std::optional<Straightened> fit_deformation(LinkedMovie& linked, const Finding& rigid,
                                            std::optional<Model> model, Job& job) {
  DeformationFit fit(linked, rigid.judged_axes(), model);
  Trace trace = rigid.trace;
  const double negligible = negligible_move(linked.movie, rigid);
  Straightened best;
  for (int round = 0; round < most_rounds; ++round) {
    job.report("fitting the deformation", static_cast<double>(round) / most_rounds);
    linked.locate(trace, job);
    const auto settle = [&] {
      return refine_fit(fit, linked, trace, rigid.kernel, negligible, job);
    };
    // The measure sees only a part of a large motion, which then shows in steps that do not end.
    if (round > 0) {
      settle();
    } else if (unremoved(linked.movie, rigid) > tolerable_rest || !settle()) {
      search(fit, linked, rigid, job);
      settle();
    }
    Deformation deformation = fit.release_translation(trace);
    if (deformation.model == Model::rigid) return std::nullopt;
    const double before = unremoved(linked.movie, round > 0 ? best.finding : rigid);
    // The next estimate needs the memory.
    linked.cloud = Cloud();
    best = {};
    best.movie = linked.movie;
    straighten(deformation, best.movie, job);
    best.finding = follow_molecules(best.movie, job, &trace);
    best.finding.deformation = std::move(deformation);
    trace = best.finding.trace;
    // A kernel that has only now become narrow will place the deformation better.
    const double left = unremoved(linked.movie, best.finding);
    if (left == 0 || left > before / 2) break;
  }
  fit.add_variance(best.finding.trace);
  // A smooth field across a tear leaves errors of both signs side by side, which only small cells
  // show.
  if (best.finding.deformation.model == Model::field) {
    LinkedMovie straight(best.movie, job);
    straight.locate(trace, job);
    const LooseCells torn = find_loose_cells(straight, trace, best.finding.kernel, job);
    best.finding.allow_for_deformation({torn.motion, torn.motion, 0});
    const bool is_torn =
        torn.cells.size() > 1 && torn.motion > square(tolerable_tear * linked.movie.precision[0]);
    if (is_torn || unremoved(linked.movie, best.finding) >= tolerable_rest)
      best.finding.loose_regions = torn.regions;
  }
  return best;
}

// The trace of the rest, with the loose part's motion still in its error bars.
Finding without_loose_cells(const Movie& movie, const Finding& rigid, const LooseCells& loose,
                            Job& job) {
  std::vector<Row> rest;
  for (Row row = 0; row < movie.size(); ++row) {
    const auto holds = [&](const Region& cell) {
      return cell.holds(movie.position[0][row], movie.position[1][row]);
    };
    if (std::ranges::none_of(loose.regions, holds) || std::ranges::none_of(loose.cells, holds))
      rest.push_back(row);
  }
  Finding found = follow_molecules(movie.select(rest), job, &rigid.trace);
  found.suspects = rigid.suspects;
  found.allow_for_deformation(rigid.unremoved);
  found.allow_for_deformation({loose.motion, loose.motion, 0});
  found.loose_regions = loose.regions;
  return found;
}

// What `trace` leaves of the motion of one region, if that stands out from its error. The region is
// cut from the corrected blinks, so that its rim moves with the sample.
std::optional<Refined> follow_region(const LinkedMovie& linked, const Trace& trace,
                                     const Kernel& kernel, const Region& region, Job& job) {
  const Movie& movie = linked.movie;
  const std::array<Size, 3> sizes = measure(movie, trace);
  Cloud blinks;
  std::ranges::copy_if(linked.cloud, std::back_inserter(blinks), [&](const Blink& blink) {
    return region.holds(blink.position[0] + sizes[0].mean, blink.position[1] + sizes[1].mean);
  });
  if (blinks.size() < least_suspect_blinks) return std::nullopt;
  const int length = movie.frames() / suspect_frames + 1;
  const Movie part = movie_of(blinks, movie, length);
  LinkedMovie own(part, job);
  own.locate_raw(job);
  CoarseTrace start = search_coarsely(own, own.cloud, job, Detail::outline);
  const double least_motion = tolerable_rest * movie.precision[0];
  if (start.predictive_z < least_predictive_z || lateral_motion(part, start.trace) < least_motion)
    return std::nullopt;
  // Most outlines are noise, or a slide along a filament, and fit worse than none.
  const double gain = gain_from(unbinned(start.trace, length, movie.frames()), blinks, kernel, job);
  if (gain < least_jump_gain / 2) return std::nullopt;
  Refined found = refine(own, std::move(start.trace), job);
  const std::array<Size, 3> seen = measure(part, found.trace);
  const double motion = seen[0].motion + seen[1].motion;
  if (found.lateral_significance() < least_significance / 2 ||
      motion < std::max(square(least_motion), 2 * (seen[0].error + seen[1].error)))
    return std::nullopt;
  found.trace = unbinned(found.trace, length, movie.frames());
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (int t = 0; t < trace.frames(); ++t) found.trace.value[axis][t] += trace.value[axis][t];
  }
  return found;
}

// A region that moves far no longer matches itself, so its scores only hint at it. A suspect gets a
// trace of its own, and the cells of the whole field choose between the two.
LooseCells follow_suspects(const Movie& movie, const Finding& found, Job& job) {
  if (found.suspects.empty()) return {};
  LinkedMovie linked(movie, job);
  linked.locate(found.trace, job);
  std::vector<std::optional<Refined>> traces(found.suspects.size());
  job.for_each(traces.size(), [&](std::size_t i) {
    traces[i] = follow_region(linked, found.trace, found.kernel, found.suspects[i], job);
  });
  for (const std::optional<Refined>& own : traces) {
    if (!own || may_be_captured(movie, own->trace)) continue;
    LooseCells loose = cells_that_follow(linked, own->trace, found.trace, found.kernel, job);
    // A trace gains about its degrees of freedom on the rows that it was fitted to.
    if (loose.gain > 4 * least_jump_gain + 2 * own->motion.freedom) return loose;
  }
  return {};
}

Finding follow_smooth_field(Movie& movie, Finding rigid, std::optional<Model> model, Job& job) {
  const bool wanted = model ? model != Model::rigid : is_worth_a_fit(movie, rigid);
  if (rigid.objections.no_structure || (!wanted && unremoved(movie, rigid) < tolerable_rest))
    return rigid;
  LinkedMovie linked(movie, job);
  std::optional<Straightened> fitted =
      wanted ? fit_deformation(linked, rigid, model, job) : std::nullopt;
  const Finding& best = fitted ? fitted->finding : rigid;
  if (unremoved(movie, best) >= tolerable_rest || !best.loose_regions.empty()) {
    // No smooth field fits. If most of the sample is rigid, that part is followed.
    linked.locate(rigid.trace, job);
    const LooseCells loose = find_loose_cells(linked, rigid.trace, rigid.kernel, job);
    if (loose.share > 0 && loose.share < most_loose && !(model && fitted))
      return without_loose_cells(movie, rigid, loose, job);
  }
  if (!fitted) return rigid;
  movie = std::move(fitted->movie);
  return std::move(fitted->finding);
}

}  // namespace

Finding follow_deformation(Movie& movie, Finding rigid, std::optional<Model> model, Job& job) {
  Finding found = follow_smooth_field(movie, std::move(rigid), model, job);
  if (found.objections.any()) return found;
  const LooseCells loose = follow_suspects(movie, found, job);
  if (loose.motion <= found.unremoved[0]) return found;
  if (found.deformation.model == Model::rigid && loose.share < most_loose)
    return without_loose_cells(movie, found, loose, job);
  found.allow_for_deformation({loose.motion, loose.motion, 0});
  found.loose_regions = loose.regions;
  return found;
}

void require_rigid(const Options& options) {
  if (options.model.value_or(Model::rigid) != Model::rigid) {
    throw Error(
        "only the method \"auto\" fits more than a translation; use it, or the model \"rigid\"");
  }
}

}  // namespace undrift
