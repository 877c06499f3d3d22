// How far apart two localizations of one place lie.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "data/field.hpp"
#include "data/movie.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct Repeats {
  /// The factors that fit the rows' variances to the scatter, where it can be seen.
  std::optional<double> lateral, axial;
  /// Whether molecules last from one frame into the next.
  bool blinks = false;
};

/// Blinks show the precision itself. Without them the sample's finest detail bounds it from above,
/// and counts only if it is not far above the `guess` of the lateral factor, which may be `stated`.
Repeats measure_repeats(const Movie& movie, double guess, bool stated, const Job& job);

/// A sample of rows, each with the one that continues its blink in the next frame.
std::vector<std::array<Row, 2>> sample_blink_steps(const Movie& movie, const Field& field);

}  // namespace undrift
