#include "correlation/correlate.hpp"

#include <utility>

namespace undrift {

correlation::Estimate correlate(const Movie& movie, const Correlation& method, Job& job,
                                correlation::Bin bin) {
  correlation::require_settings(method, movie.frames());
  return run_estimator(correlation::gather_evidence(movie, method, bin, job), method,
                       movie.frames(), job);
}

Trace correlate_segments(const Movie& movie, const Correlation& method, Job& job) {
  correlation::Estimate found = correlate(movie, method, job, correlation::Bin::first);
  if (!found.fault.empty()) throw Error(found.fault);
  return std::move(found.trace);
}

}  // namespace undrift
