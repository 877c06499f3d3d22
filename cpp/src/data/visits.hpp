// Visits: the rows that one molecule gives while it is followed, which share much of their error.
#pragma once

#include <array>
#include <vector>

#include "runtime/job.hpp"
#include "undrift/drift.hpp"
#include "undrift/localizations.hpp"
#include "undrift/options.hpp"

namespace undrift {

/// A table with one row for each visit, and none for a visit that travels.
///
/// Visits are those of Localizations::blink. A table with neither labels nor frames has them too if
/// it follows one molecule at a time. A camera's blinks stay a row for each frame, since each shows
/// the stage in that frame; the methods link them.
class Visits {
 public:
  /// The times must have been checked. `locs` must outlive this.
  Visits(const Localizations& locs, const Options& options, const Job& job);
  Visits(const Visits&) = delete;
  Visits& operator=(const Visits&) = delete;

  /// The table itself if it has no visits.
  [[nodiscard]] const Localizations& rows() const { return rows_; }
  /// Whether the precision of `rows` comes from the scatter within visits.
  [[nodiscard]] bool measures_precision() const { return measures_precision_; }
  /// The table's rows that are in none of `rows`.
  [[nodiscard]] const LeftOut& left_out() const { return left_out_; }

  /// One row of `rows`.
  struct Point {
    double frame = 0, time = 0, channel = 0;
    std::array<double, 3> position{};
    /// Lateral, axial.
    std::array<double, 2> precision{};
  };

 private:
  Localizations rows_;
  std::vector<Point> points_;
  LeftOut left_out_;
  bool measures_precision_ = false;
};

}  // namespace undrift
