// Two halves of the field, each estimated from nothing, as witnesses to the whole's trace.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "methods/search.hpp"

namespace undrift {

/// nm² for each frame; empty on an axis that is in no doubt.
using Doubt = std::array<std::vector<double>, 3>;

/// Whether `other` lies within the error bars of `trace`.
bool confirms(const Movie& movie, const Trace& other, const Trace& trace);

/// Raises the error bars to `doubt`.
void widen(Trace& trace, const Doubt& doubt);

class Halves {
 public:
  Halves(const Movie& movie, const Attempt& whole, Job& job);

  /// What they show of an error beyond the error bars of `trace`, wrong peaks included.
  [[nodiscard]] std::optional<Doubt> doubt(const Trace& trace) const;

 private:
  const Movie& movie_;
  std::vector<Trace> traces_;
  std::array<bool, 2> is_witness_{};
};

}  // namespace undrift
