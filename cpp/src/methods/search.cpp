#include "methods/search.hpp"

#include <algorithm>
#include <complex>
#include <utility>

#include "basdi/follow.hpp"
#include "correlation/correlate.hpp"
#include "refine/placement.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

// In standard errors: the curvature that shows detail along an axis, and that which leaves no
// doubt that the trace found the right peak.
constexpr double least_significance = 6;
constexpr double sure_significance = 25;
// In standard errors: a last move larger than this leaves the error bars in doubt.
constexpr double restless_move = 1.5;
// A start that is right settles well within these.
constexpr int usual_passes = 8;
constexpr std::size_t correlated_rows = 50'000;

std::complex<double> step_at(const Trace& trace, int frame) {
  return {trace.value[0][frame] - trace.value[0][frame - 1],
          trace.value[1][frame] - trace.value[1][frame - 1]};
}

std::vector<double> jump_lengths(const Trace& trace) {
  std::vector<double> lengths;
  lengths.reserve(trace.jumps.size());
  for (const int jump : trace.jumps) lengths.push_back(std::abs(step_at(trace, jump)));
  return lengths;
}

// Jumps that are close together or to an end, or that undo each other, are more often a stretch
// that locked on to the wrong place.
bool stumbles(const Trace& trace) {
  const int near = trace.frames() / 50;
  int before = 0;
  for (const int jump : trace.jumps) {
    const std::complex<double> step = step_at(trace, jump);
    if (jump - before < near) return true;
    if (before > 0 && std::abs(step_at(trace, before) + step) < std::abs(step) / 3) return true;
    before = jump;
  }
  return trace.frames() - before < near;
}

double lateral_significance(const Refined& refined) {
  return std::min(refined.significance[0], refined.significance[1]);
}

}  // namespace

Search::Search(const Movie& movie, Job& job)
    : movie_(movie),
      field_(movie),
      job_(job),
      links_(link_blinks(movie, {}, movie.has_blinks, job)) {
  locate_blinks(movie, links_, Trace(movie.dims, movie.frames()), cloud_, job);
  found_ = search_coarsely(movie, field_, cloud_, job);
}

Attempt Search::from_grid() { return finish(std::move(found_.trace), false); }

std::optional<Attempt> Search::from_correlation() {
  Correlation wide;
  wide.max_localizations = correlated_rows;
  Trace start;
  try {
    start = correlate_segments(movie_, wide, job_);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::cancelled) throw;
    return std::nullopt;
  }
  return finish(std::move(start), true);
}

double Search::fit(const Trace& trace, const Kernel& kernel) {
  locate_blinks(movie_, links_, trace, cloud_, job_);
  const double sum = sum_views(
      Neighbourhood(cloud_, movie_.dims, kernel, job_), job_, 0.0,
      [&](double& total, Row, const View& view) { total += kernel.log_likelihood(view.density); });
  return sum / 2 - least_jump_gain * static_cast<double>(trace.jumps.size());
}

Refined Search::refined(Trace start, Lags lags, std::span<const Interval> ignored) {
  return refine(movie_, field_, std::move(start), lags, ignored, links_, cloud_, job_);
}

Attempt Search::finish(Trace start, bool by_correlation) {
  const std::vector<double> guessed = jump_lengths(start);
  Refined best = refined(std::move(start));
  const bool wandered = best.passes > usual_passes;
  const bool chained = best.rests_on_repeats();
  if (chained && lateral_significance(best) >= least_significance) {
    // Repeats only tie each time to the next. The structure, if any, ties the ends together.
    Refined tied = refined(best.trace, Lags::long_only);
    const bool helps = lateral_significance(tied) >= least_significance;
    best = refined(std::move(helps ? tied.trace : best.trace));
  }
  Objections against;
  Continuity seen;
  against.no_structure = lacks_structure(best);
  if (!against.no_structure) {
    seen = mend(best);
    against.no_lateral_detail = lateral_significance(best) < least_significance;
    against.no_axial_detail = movie_.dims == 3 && best.significance[2] < least_significance;
    // An island that the wide search could place nowhere else is taken to be where it is.
    against.broken = seen.broken || by_correlation ? seen.broken : seen.island;
    against.unsettled = !(best.last_move < restless_move);
  }
  // A small jump of the start may be noise, but a large one that did not last is a wrong turn.
  const auto is_large = [&](double length) { return length > 2 * best.choice.kernel.radius(); };
  const bool took_back =
      std::cmp_greater(std::ranges::count_if(guessed, is_large), best.motion.breaks().size());
  const bool doubtful = wandered || took_back || !seen.unmatched.empty() || stumbles(best.trace);
  const double freedom = effective_freedom(best.response, best.motion.freedom);
  return {.finding = {std::move(best.trace), against, best.edge_share, freedom},
          .kernel = best.choice.kernel,
          .thin = chained || lateral_significance(best) < sure_significance,
          .doubtful = doubtful};
}

// A structure that is faint in every direction is not one that lacks a direction.
bool Search::lacks_structure(const Refined& result) const {
  const bool faint =
      lateral_significance(result) < least_significance &&
      std::max(result.significance[0], result.significance[1]) < 2 * least_significance;
  return found_.predictive_z < least_predictive_z || faint;
}

// A stretch that matches nothing is bridged, which often brings it back to its peak. If not, it
// stays bridged, and has the error bars of a gap.
Continuity Search::mend(Refined& result) {
  const auto look = [&] { return inspect(cloud_, field_, result, job_); };
  const auto bridge = [&](const Continuity& seen) {
    result = refined(std::move(result.trace), Lags::short_first, seen.unmatched);
  };
  Continuity seen = look();
  if (seen.unmatched.empty() || seen.island) return seen;
  bridge(seen);
  result = refined(std::move(result.trace));
  seen = look();
  if (!seen.unmatched.empty() && !seen.island) bridge(seen);
  return seen;
}

}  // namespace undrift
