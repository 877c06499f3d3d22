// From the caller's frame to points with a measured precision.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tracker/point.hpp"
#include "undrift/drift.hpp"
#include "undrift/localizations.hpp"

namespace undrift::tracking {

/// One usable row as the caller gave it.
struct RawPoint {
  /// Within a sample of the Calibration.
  int frame = 0;
  Vector position{};
  /// Lateral, axial; 0 where none was stated.
  std::array<double, 2> precision{};
};

/// Throws Error unless `locs` has the columns of `dims` dimensions.
void require_frame_columns(const Localizations& locs, int dims);

/// Fills `rows` with the usable rows, and counts the others.
void read_frame(const Localizations& locs, int dims, std::vector<RawPoint>& rows,
                LeftOut& left_out);

/// Where the field lies, and what a stated precision is worth.
struct Scale {
  Vector origin{};
  /// Measured: lateral, axial.
  std::array<double, 2> precision{1, 1};
  /// The lateral scatter of one emitter's fits. It leans on the stated one, since a sample may have
  /// measured noisy pixels or, without blinks, the finest structure.
  double single_fit = 1;
  /// The median of the stated ones, or 0.
  std::array<double, 2> stated{};
  /// The values at which z is pinned where its fit failed.
  std::vector<double> pinned_z;

  /// Nothing for a row far outside the field.
  [[nodiscard]] std::optional<Point> convert(const RawPoint& row) const;
};

/// Measures the scale as the default estimator does, on a few consecutive frames at a time.
class Calibration {
 public:
  explicit Calibration(int dims) : dims_(dims) {}

  /// Takes one frame, less the commanded moves. Returns a scale whenever a sample is complete.
  std::optional<Scale> add(std::span<const RawPoint> rows, const Vector& commanded);

  /// Takes no more samples.
  void finish() { finished_ = true; }
  /// Whether the last sample was refused for a precision as large as its field.
  [[nodiscard]] bool wrong_units() const { return wrong_units_; }

 private:
  [[nodiscard]] std::optional<Scale> measure();

  int dims_;
  std::vector<RawPoint> sample_;

  /// Lit frames still to skip, and how many were skipped after the last sample.
  int rest_ = 0;
  int last_rest_ = 0;
  bool finished_ = false;
  bool wrong_units_ = false;
};

}  // namespace undrift::tracking
