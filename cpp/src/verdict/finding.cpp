#include "verdict/finding.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/compare.hpp"
#include "data/sample.hpp"
#include "likelihood/camera_pull.hpp"
#include "likelihood/still_places.hpp"
#include "likelihood/z_range.hpp"
#include "refine/placement.hpp"
#include "runtime/numbers.hpp"
#include "series/smooth.hpp"
#include "verdict/continuity.hpp"
#include "verdict/result.hpp"
#include "verdict/rigidity.hpp"

namespace undrift {
namespace {

// In standard errors: a last move larger than this leaves the error bars in doubt.
constexpr double restless_move = 1.5;
// In standard errors: the curvature that leaves no doubt that the trace found the right peak.
constexpr double sure_significance = 25;
// In nm: the optics blur dust and shadows to at least this width, and no region is picked smaller.
constexpr double coarse_detail = 80;
// So few could all be noisy pixels or dust, however bright they are.
constexpr double few_structures = 8;
// More noisy pixels than this show their grid in the periodogram.
constexpr double pixel_structures = 100;
// A faint trace's variance over that of its error, under which it may be noise.
constexpr double slight_motion = 3;
// Of the field: half of the longest period that is sought. A longer one's ends would tell its peaks
// apart.
constexpr double longest_period = 1.0 / 24;
// The camera may hold back this share of the drift. Beyond it, what is left says too little.
constexpr double most_held_back = 0.5;

// Of the rows: how many more may match nothing with z than without.
constexpr double most_lost = 0.1;

// A trace's variance over that of its error, under which it is no evidence of drift: over all axes
// together, and for any one of them.
constexpr double still_overall = 2.5;
constexpr double still_each = 5;
// In precisions: motion that would widen a spot by a part in a thousand.
constexpr double negligible_motion = 0.05;

// The trace may be short by a share `held` of the true drift.
void allow_for_pull(const Movie& movie, double held, int axis, Trace& trace) {
  const double mean = measure(movie, trace)[axis].mean;
  for (int t = 0; t < trace.frames(); ++t) {
    trace.variance[axis][t] += square(held / (1 - held) * (trace.value[axis][t] - mean));
  }
}

void judge_camera(const LinkedMovie& linked, const Refined& refined, const CameraPull& pull,
                  double structures, Finding& finding) {
  const auto [lone, lasting] = total(refined.matches);
  const double matched = lone.matched + lasting.matched;
  const double curvature =
      (refined.information[0].curvature + refined.information[1].curvature) / (2 * matched);
  finding.held_back = std::min(pull.still_curvature / curvature, most_held_back);
  // Where nothing moves, nothing shows that the structure is the sample's. It is not taken to be if
  // the molecules that blink have no part in it, if a few pixels could make it, or if it is no more
  // than a coarse shape of the background.
  const Movie& movie = linked.movie;
  const bool blinks = movie.has_blinks && lasting.blinks > lone.blinks / 10;
  const bool unblinking = blinks && 2 * lasting.share() < lone.share();
  const bool few = structures < few_structures;
  const bool faint = !blinks && refined.lateral_significance() < 2 * least_significance;
  // Chance jumps and drift in z can make such a trace seem to move.
  const std::array<Size, 3> sizes = measure(movie, finding.trace);
  const bool barely_moves =
      refined.lateral_significance() < sure_significance &&
      sizes[0].motion + sizes[1].motion < slight_motion * (sizes[0].error + sizes[1].error);
  const bool is_broad = curvature * square(coarse_detail) < 1;
  finding.may_be_pixels = structures < pixel_structures && !is_broad;
  const bool coarse = is_broad && pull.background_curvature > most_held_back * curvature;
  finding.objections.held_by_camera = finding.held_back == most_held_back ||
                                      (unblinking && may_be_captured(movie, finding.trace)) ||
                                      ((few || coarse) && barely_moves) ||
                                      ((few || coarse || faint) && stands_still(movie, finding));
  for (const int axis : {0, 1})
    allow_for_pull(linked.movie, finding.held_back, axis, finding.trace);
}

ZRange z_range_of(const LinkedMovie& linked, const Refined& refined, const Job& job) {
  // Slow drift in z is seen over long lags, unless the error bars already allow for nothing but a
  // chain of repeats.
  constexpr double bare_chain = 0.03;
  Kernel kernel = refined.choice.kernel;
  if (refined.response[0] > bare_chain) kernel.blind_frames = long_lag(linked);
  return measure_z_range(refined.choice.sample, kernel, refined.trace, job);
}

void judge_z(const LinkedMovie& linked, const Refined& refined, ZRange range, Finding& finding) {
  const auto [held, stillness] = range;
  finding.objections.no_axial_detail =
      held > most_held_back ||
      (1 - held) * refined.information[2].significance() < least_significance;
  allow_for_pull(linked.movie, stillness * std::min(held, most_held_back), 2, finding.trace);
}

}  // namespace

void Finding::allow_for_deformation(const std::array<double, 3>& motion) {
  for (int axis = 0; axis < judged_axes(); ++axis) {
    const double more = std::max(motion[axis] - unremoved[axis], 0.0);
    unremoved[axis] += more;
    for (double& variance : trace.variance[axis]) variance += more;
  }
}

Finding examine(const LinkedMovie& linked, const Refined& refined, const Job& job) {
  Finding finding;
  finding.trace = refined.trace;
  finding.edge_share = refined.edge_share;
  finding.freedom = effective_freedom(refined.response, refined.motion.freedom);
  finding.seams = linked.seams;
  finding.kernel = refined.choice.kernel;
  finding.thin = refined.rests_on_repeats() || refined.lateral_significance() < sure_significance;
  Objections& against = finding.objections;
  // A structure that is faint in every direction is not one that lacks a direction.
  const double clearest =
      std::max(refined.information[0].significance(), refined.information[1].significance());
  if (!(refined.lateral_significance() >= least_significance)) {
    (clearest >= 2 * least_significance ? against.no_lateral_detail : against.no_structure) = true;
  }
  if (against.no_structure) return finding;
  against.unsettled = !(refined.last_move < restless_move);
  const Cloud sample = thin_evenly(linked.cloud);
  const Trace& trace = refined.trace;
  const Kernel& kernel = finding.kernel;
  Continuity seen;
  Rigidity rigidity;
  CameraPull pull;
  ZRange range;
  job.run_all([&] { seen = inspect(linked, refined, job); },
              [&] {
                finding.has_still_places =
                    !find_still_places(linked, sample, trace, kernel, job).empty();
              },
              [&] {
                against.ambiguous_jumps = find_ambiguous_jumps(
                    linked.cloud, kernel, trace, longest_period * linked.field.side(), job);
              },
              [&] { rigidity = measure_rigidity(linked, refined.choice, sample, trace, job); },
              [&] { pull = measure_camera_pull(linked, sample, trace, kernel, job); },
              [&] {
                if (linked.movie.dims == 3) range = z_range_of(linked, refined, job);
              });
  against.broken = seen.broken;
  finding.unmatched = std::move(seen.unmatched);
  finding.allow_for_deformation(rigidity.motion);
  finding.suspects = std::move(rigidity.suspects);
  judge_camera(linked, refined, pull, rigidity.structures, finding);
  if (linked.movie.dims == 3) judge_z(linked, refined, range, finding);
  return finding;
}

Finding nothing_found(const LinkedMovie& linked) {
  const Movie& movie = linked.movie;
  Finding finding;
  finding.trace = Trace(movie.dims, movie.frames());
  for (int axis = 0; axis < movie.dims; ++axis)
    std::ranges::fill(finding.trace.variance[axis], square<double>(linked.field.width(axis)));
  finding.seams = linked.seams;
  finding.kernel = narrowest_kernel(movie, linked.cloud);
  finding.thin = finding.objections.no_structure = true;
  return finding;
}

Finding join_epochs(const Movie& movie, std::span<const Interval> epochs,
                    std::span<const Finding> parts) {
  Finding whole;
  double largest = 0;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Finding& own = parts[k];
    const int first = epochs[k].begin;
    const double share = share_of_rows(movie, epochs.subspan(k, 1));
    whole.trace.append(own.trace);
    if (k > 0) whole.seams.push_back(first);
    for (const Interval run : own.unmatched)
      whole.unmatched.push_back({first + run.begin, first + run.end});
    whole.thin |= own.thin;
    whole.provisional |= own.provisional;
    whole.has_still_places |= own.has_still_places;
    whole.may_be_pixels |= own.may_be_pixels;
    whole.blind_z |= own.blind_z;
    whole.held_back = std::max(whole.held_back, own.held_back);
    whole.edge_share += share * own.edge_share;
    whole.freedom += own.freedom;
    for (int axis = 0; axis < 3; ++axis) whole.unremoved[axis] += share * own.unremoved[axis];
    if (share > largest) {
      largest = share;
      whole.kernel = own.kernel;
      whole.suspects = own.suspects;
    }
  }
  for (const int seam : whole.seams) {
    for (int axis = 0; axis < whole.judged_axes(); ++axis)
      close_seam(seam, share_of_rows(movie, std::array{Interval{0, seam}}), axis, whole.trace);
  }
  return whole;
}

bool may_be_captured(const Movie& movie, const Trace& trace) {
  return lateral_motion(movie, trace) < distinct_traces * movie.precision[0];
}

bool stands_still(const Movie& movie, const Finding& finding) {
  const std::array<Size, 3> sizes = measure(movie, finding.trace);
  const int axes = finding.judged_axes();
  double overall = 0;
  for (int axis = 0; axis < axes; ++axis) {
    const Size& size = sizes[axis];
    if (size.motion < square(negligible_motion * movie.precision[axis])) continue;
    if (!(size.motion < still_each * size.error)) return false;
    overall += size.motion / size.error / axes;
  }
  // A smoother turns pure noise into a ratio of 0.6, give or take less the more freedom it has.
  const double by_chance = 0.6 + 5 * std::sqrt(0.8 / (axes * finding.freedom + 1));
  return finding.deformation.model == Model::rigid && finding.trace.jumps.empty() &&
         overall < std::min(by_chance, still_overall);
}

bool z_is_unknown(const Movie& movie, const Trace& trace) {
  return !(measure(movie, trace)[2].error < square(tolerable_error * movie.precision[2]));
}

bool z_is_in_doubt(const Movie& movie, const Finding& finding) {
  return movie.dims == 3 && (finding.objections.any() || z_is_unknown(movie, finding.trace) ||
                             share_of_rows(movie, finding.unmatched) > most_lost);
}

Finding choose_axes(const Movie& movie, Finding whole, Finding lateral) {
  const bool z_shows = !whole.objections.any() && !z_is_unknown(movie, whole.trace);
  const double lost =
      share_of_rows(movie, whole.unmatched) - share_of_rows(movie, lateral.unmatched);
  if (lateral.objections.any() ? !whole.objections.no_axial_detail : z_shows && lost < most_lost)
    return whole;
  // Nothing is known but that the sample stayed in focus, and that a stage moves alike on all axes.
  const std::array<Size, 3> sizes = measure(movie, lateral.trace);
  const double variance = square(Field(movie).width(2) / 2) + sizes[0].motion + sizes[1].motion +
                          square(movie.precision[2]);
  lateral.trace.value[2].assign(movie.frames(), 0);
  lateral.trace.variance[2].assign(movie.frames(), variance);
  lateral.blind_z = true;
  return lateral;
}

}  // namespace undrift
