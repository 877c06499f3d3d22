// One movie's way to a refined trace, from either of two starts.
#pragma once

#include <optional>
#include <span>

#include "basdi/coarse.hpp"
#include "methods/molecules.hpp"
#include "refine/refine.hpp"
#include "verdict/continuity.hpp"

namespace undrift {

struct Attempt {
  Finding finding;
  Kernel kernel;
  /// The error bars rest on small errors about the right peak, and that is not assured.
  bool thin = false;
  /// There are signs that the search lost its way somewhere.
  bool doubtful = false;
};

class Search {
 public:
  Search(const Movie& movie, Job& job);

  /// Call it once.
  Attempt from_grid();

  /// Slower than the grid's windows, but it sees across the whole field.
  std::optional<Attempt> from_correlation();

  /// The log-likelihood of all the blinks, less what the trace's jumps could gain by chance.
  double fit(const Trace& trace, const Kernel& kernel);

 private:
  Refined refined(Trace start, Lags lags = Lags::short_first,
                  std::span<const Interval> ignored = {});
  Attempt finish(Trace start, bool by_correlation);
  [[nodiscard]] bool lacks_structure(const Refined& result) const;
  Continuity mend(Refined& result);

  const Movie& movie_;
  Field field_;
  Job& job_;
  Links links_;
  Cloud cloud_;
  CoarseTrace found_;
};

}  // namespace undrift
