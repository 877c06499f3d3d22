#include "methods/molecules.hpp"

#include <algorithm>
#include <utility>

#include "methods/halves.hpp"
#include "methods/search.hpp"
#include "refine/placement.hpp"

namespace undrift {
namespace {

bool is_lost(const Attempt& attempt) {
  const Objections& against = attempt.finding.objections;
  return against.broken || against.unsettled;
}

// Searches again by correlation and leaves the likelier result in `best`. Returns the other's
// trace, unless something stands against it.
std::optional<Trace> search_again(Search& search, Attempt& best) {
  std::optional<Attempt> other = search.from_correlation();
  if (!other || other->finding.objections.any()) return std::nullopt;
  const double gain =
      search.fit(other->finding.trace, best.kernel) - search.fit(best.finding.trace, best.kernel);
  if (gain > (is_lost(best) ? -least_jump_gain : 0)) std::swap(best, *other);
  if (is_lost(*other)) return std::nullopt;
  return std::move(other->finding.trace);
}

// With next to no curvature the steps are all noise. Standing still is then the better guess.
void drop_runaway(const Movie& movie, Trace& trace) {
  for (int axis = 0; axis < movie.dims; ++axis) {
    const auto range = std::ranges::minmax(trace.value[axis]);
    if (range.max - range.min > movie.extent[axis] / 2) std::ranges::fill(trace.value[axis], 0);
  }
}

}  // namespace

Finding follow_molecules(const Movie& movie, Job& job) {
  Search search(movie, job);
  Attempt best = search.from_grid();
  Finding& found = best.finding;
  const bool in_doubt = is_lost(best) || (best.doubtful && !found.objections.any());
  std::optional<Trace> rival;
  if (in_doubt) rival = search_again(search, best);
  if (found.objections.no_structure) drop_runaway(movie, found.trace);
  if (!best.thin || found.objections.any()) return std::move(found);

  const Halves halves(movie, best, job);
  if (!in_doubt && halves.doubt(found.trace)) rival = search_again(search, best);
  // Halves may just be too poor. It speaks for the whole if another search arrives at it too.
  const bool confirmed = rival && confirms(movie, *rival, found.trace);
  const std::optional<Doubt> doubt = halves.doubt(found.trace);
  if (doubt && !confirmed) widen(found.trace, *doubt);
  return std::move(found);
}

}  // namespace undrift
