#include "methods/halves.hpp"

#include <algorithm>
#include <utility>

#include "data/compare.hpp"
#include "refine/placement.hpp"

namespace undrift {
namespace {

// The halves may disagree by this many times the variance that the error bars claim.
constexpr double tolerated_excess = 3;

// `share` of the squared distance between two traces, on each axis where that is more than the
// error bars of `trace` allow; nothing if there is no such axis.
std::optional<Doubt> excess(const Movie& movie, const Trace& a, const Trace& b, double share,
                            const Trace& trace) {
  const Averager average(movie);
  Doubt found;
  bool any = false;
  for (int axis = 0; axis < movie.dims; ++axis) {
    std::vector<double> apart = squared_distance(movie, a.value[axis], b.value[axis]);
    for (double& value : apart) value *= share;
    const double claimed = average([&](int t) { return trace.variance[axis][t]; });
    if (average([&](int t) { return apart[t]; }) < tolerated_excess * claimed) continue;
    found[axis] = std::move(apart);
    any = true;
  }
  return any ? std::optional(std::move(found)) : std::nullopt;
}

}  // namespace

bool confirms(const Movie& movie, const Trace& other, const Trace& trace) {
  return !excess(movie, trace, other, tolerated_excess, trace);
}

// A wrong peak lies in no particular direction, so x and y share their doubt.
void widen(Trace& trace, const Doubt& doubt) {
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (const int source : {axis, axis < 2 ? 1 - axis : axis}) {
      for (std::size_t t = 0; t < doubt[source].size(); ++t) {
        trace.variance[axis][t] = std::max(trace.variance[axis][t], doubt[source][t]);
      }
    }
  }
}

// A half that sees nothing, or that fits the whole's trace better than its own, is no witness.
Halves::Halves(const Movie& movie, const Attempt& whole, Job& job) : movie_(movie) {
  const Trace& trace = whole.finding.trace;
  for (const int side : {0, 1}) {
    const Movie half = band_of(movie, trace, 0.5 * side, 0.5 * (side + 1));
    if (half.size() == 0) return;
    Search search(half, job);
    Finding own = search.from_grid().finding;
    const double gain = search.fit(trace, whole.kernel) - search.fit(own.trace, whole.kernel);
    is_witness_[side] = !own.objections.any() && gain <= least_jump_gain + whole.finding.freedom;
    traces_.push_back(std::move(own.trace));
  }
}

// Their errors are independent and each has twice the variance of the whole's, so a quarter of
// their squared distance measures that variance. A lone witness is held against the whole instead.
std::optional<Doubt> Halves::doubt(const Trace& trace) const {
  if (traces_.size() < 2) return std::nullopt;
  if (is_witness_[0] != is_witness_[1]) {
    return excess(movie_, traces_[is_witness_[0] ? 0 : 1], trace, 1, trace);
  }
  if (auto apart = excess(movie_, traces_[0], traces_[1], 0.25, trace)) return apart;
  // They agree, but that is no help if it is on another trace.
  return excess(movie_, traces_[0], trace, 0.25, trace);
}

}  // namespace undrift
