// The part of a sample's motion that is not a translation. Lengths are nm.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "undrift/export.hpp"

namespace undrift {

/// Each holds the ones before it.
enum class Model {
  rigid,       ///< a translation alone
  similarity,  ///< also a rotation and a change of scale
  affine,      ///< also stretch, shear and, in 3D, tilt
  field,       ///< also smooth bending
};

/// How far each place has moved, beyond the translation. It is 0 at `centre`, and 0 in the mean
/// over the localizations' times, so the corrected sample has its mean shape.
///
/// With u = (x - centre[0]) / scale and v likewise, for a raw position, the displacement is a sum
/// of shapes: 1, u, v, and then `grid` x `grid` cubic B-splines, with u running fastest. Their
/// knots divide -1 to 1 in `grid` - 3 equal parts, and they are held level beyond. The shapes'
/// coefficients are linear in time between `frames`, and are held beyond the first and the last.
struct UNDRIFT_API Deformation {
  /// A mean over the field, at one of `frames`.
  struct Summary {
    double value = 0;
    double standard_error = 0;
  };

  /// If it is rigid, the rest is empty.
  Model model = Model::rigid;
  std::array<double, 2> centre{};
  double scale = 1;
  /// 0, or 4 and more.
  int grid = 0;
  /// Ascending.
  std::vector<double> frames;
  /// frames.size() x shapes() x 3, for x, y and z.
  std::vector<double> coefficients;
  /// For each of `frames`: in radians from x toward y, and the relative change of length.
  std::vector<Summary> rotation, expansion;

  [[nodiscard]] std::size_t shapes() const noexcept {
    return 3 + static_cast<std::size_t>(grid) * static_cast<std::size_t>(grid);
  }

  /// Throws Error unless the members fit each other and are finite.
  void validate() const;

  /// The displacement at a raw position. The deformation must be valid.
  [[nodiscard]] std::array<double, 3> at(double frame, double x, double y) const;
};

}  // namespace undrift
