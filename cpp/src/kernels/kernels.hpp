// The vector kernels. kernels.cpp is compiled once per instruction set, so this header holds
// plain data only: a shared inline function could be linked in its widest form.
#pragma once

#include <cstddef>

namespace undrift {

/// Kernels work on this many floats at a time.
constexpr int lanes = 16;

/// Points, column by column, with `lanes` readable values after the last. z and axial are null in
/// 2D. Two points see each other through the kernel
///   K = (1 - r^2 / min(reach, max_reach) - z^2 / axial reach)^4 / reach,
/// where a reach is the sum of their two values and the blur.
struct PointColumns {
  const float *x, *y, *z, *lateral, *axial, *time;
  float blur;
  float max_reach;
  /// Points no further apart in time than this do not see each other.
  float blind_time;
  /// Points no further apart in time than this count `near_weight` times.
  float near_time = 0;
  float near_weight = 1;
};

/// Every `step`th point of [begin, end), each standing for `step` points.
struct PointRun {
  std::size_t begin, end, step;
};

/// Sums of K and its derivatives over the neighbours of `lanes` points.
struct NeighbourSums {
  float density[lanes];
  float slope[3][lanes];
  /// The part of -K'' that is always positive: lateral, axial.
  float stiffness[2][lanes];
  /// The rest of K'': xx, yy, zz, xy.
  float spread[4][lanes];
};

/// Rows of `lanes` floats, `stride` apart.
struct Strip {
  float* first;
  std::ptrdiff_t stride;
};
struct ConstStrip {
  const float* first;
  std::ptrdiff_t stride;
};

/// Rows of `lanes` floats in an image that is stored in tiles. Row r is row (top + r) % tile_rows
/// of tile (top + r) / tile_rows.
struct TiledStrip {
  static constexpr unsigned tile_rows = 16;
  static constexpr int stride = 6 * lanes;
  static constexpr std::size_t group = 4;

  const float* tiles[2];
  unsigned top;
  float scale;
};

/// Of values less an origin.
struct ValueSummary {
  double sum, squares;
  float low, high;
};

struct Kernels {
  const char* name;
  /// Whether the set needs AVX2 and FMA, which other code may then use too.
  bool has_avx2;
  /// The sums over neighbours fill this many lanes at a time.
  int width;

  /// For the block of points from `block` on: fills the lanes from `lane` on.
  void (*sum_neighbours)(const PointColumns& points, std::size_t block, int lane,
                         const PointRun* runs, int run_count, NeighbourSums& sums);
  /// The same for `density` alone.
  void (*sum_density)(const PointColumns& points, std::size_t block, int lane, const PointRun* runs,
                      int run_count, NeighbourSums& sums);

  /// out += weight * in.
  void (*add_strip)(Strip out, ConstStrip in, int rows, float weight);

  /// out = the sum over k of taps[k] * in[k * step].
  void (*filter_strip)(Strip out, ConstStrip in, int rows, const float* taps, int count,
                       std::ptrdiff_t step);

  /// out += the sum over the strips of log(1 + v), or of log(1 + v^4) / 4 if `flatten`, with
  /// v = max(strip - own, 0) * its scale. `own.first` may be null. v counts up to 2^30. For up to
  /// `tile_rows` rows, and a count that `TiledStrip::group` divides.
  void (*add_logs)(Strip out, const TiledStrip* strips, std::size_t count, ConstStrip own, int rows,
                   bool flatten);

  /// values *= by, and their sum then, for a count that `lanes` divides.
  float (*multiply)(float* values, const float* by, std::size_t count);

  /// values = factor * log(values), for positive ones.
  void (*take_logarithms)(float* values, std::size_t count, float factor);

  /// values = exp(values - top), for values up to `top` and a count that `lanes` divides.
  void (*exponentiate)(float* values, std::size_t count, float top);

  /// For a positive count that `lanes` divides.
  ValueSummary (*summarize)(const float* values, std::size_t count, float origin);
};

}  // namespace undrift
