#include "kernels/kernels.hpp"

#include <cstdint>
#include <cstring>

#ifndef UNDRIFT_KERNEL_SET
#define UNDRIFT_KERNEL_SET plain
#endif
#define UNDRIFT_QUOTE(name) #name
#define UNDRIFT_NAME(name) UNDRIFT_QUOTE(name)

namespace undrift::UNDRIFT_KERNEL_SET {
namespace {

// The sums over neighbours must fit in the registers.
#ifdef __AVX512F__
constexpr int width = lanes;
#else
constexpr int width = lanes / 2;
#endif

constexpr float ln2 = 0.69314718F;

// Not the standard library's, whose copies the linker would share between instruction sets.
float larger(float a, float b) { return a > b ? a : b; }
float smaller(float a, float b) { return a < b ? a : b; }

// Combines the lanes pairwise, which takes four steps rather than fifteen.
template <int half = lanes / 2, class Combine>
inline float fold(const float* values, const Combine& combine) {
  float halves[half];
#pragma omp simd
  for (int i = 0; i < half; ++i) halves[i] = combine(values[i], values[i + half]);
  if constexpr (half == 1) {
    return halves[0];
  } else {
    return fold<half / 2>(halves, combine);
  }
}

float total(const float* values) {
  return fold(values, [](float a, float b) { return a + b; });
}

template <class To, class From>
To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

float magnitude(float value) {
  return same_bits<float>(same_bits<std::int32_t>(value) & INT32_MAX);
}

// As a mask, which compilers would otherwise turn into several.
float only_if(bool wanted, float value) {
  return same_bits<float>(same_bits<std::int32_t>(value) & (wanted ? -1 : 0));
}

// libm's logarithm and exponential do not vectorize. These are good to about 1e-7 and 1e-6. Without
// `inline`, GCC's -O2 leaves them as calls, one for each lane.
inline float logarithm(float value) {
  constexpr std::int32_t root_half = 0x3F3504F3;
  const std::int32_t bits = same_bits<std::int32_t>(value) - root_half;
  const auto mantissa = same_bits<float>((bits & 0x007FFFFF) + root_half);
  const float s = (mantissa - 1) / (mantissa + 1);
  const float s2 = s * s;
  const float series = 2 + s2 * (2.0F / 3 + s2 * (2.0F / 5 + s2 * (2.0F / 7)));
  return static_cast<float>(bits >> 23) * ln2 + s * series;
}

inline float exponential_of_negative(float value) {
  const float clamped = larger(value, -45);
  const auto power = static_cast<std::int32_t>(clamped / ln2 - 0.5F);
  const float r = clamped - static_cast<float>(power) * ln2;
  const float high = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720));
  const float series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * high)));
  return series * same_bits<float>((power + 127) << 23);
}

template <bool has_z, bool derivatives>
void sum_neighbours_in(const PointColumns& points, std::size_t block, int lane,
                       const PointRun* runs, int run_count, NeighbourSums& sums) {
  const std::size_t first = block + lane;
  float x[width], y[width], z[width], lateral[width], axial[width], time[width];
  for (int i = 0; i < width; ++i) {
    x[i] = points.x[first + i];
    y[i] = points.y[first + i];
    z[i] = has_z ? points.z[first + i] : 0;
    lateral[i] = points.lateral[first + i] + points.blur;
    axial[i] = has_z ? points.axial[first + i] + points.blur : 0;
    time[i] = points.time[first + i];
  }
  float f[width]{}, gx[width]{}, gy[width]{}, gz[width]{}, firm[width]{}, firm_z[width]{};
  float xx[width]{}, yy[width]{}, zz[width]{}, xy[width]{};
  const float least = 1 / points.max_reach;
  const float blind = points.blind_time;
  const float soon = points.near_time;
  for (int run = 0; run < run_count; ++run) {
    const auto [begin, end, step] = runs[run];
    const auto stands_for = static_cast<float>(step);
    const float near_stands_for = stands_for * points.near_weight;
    for (std::size_t j = begin; j < end; j += step) {
      const float xj = points.x[j], yj = points.y[j], tj = points.time[j];
      const float lateral_j = points.lateral[j];
      const float zj = has_z ? points.z[j] : 0, axial_j = has_z ? points.axial[j] : 1;
#pragma omp simd
      for (int i = 0; i < width; ++i) {
        const float weight = 1 / (lateral[i] + lateral_j);
        const float a = larger(weight, least);
        const float c = has_z ? 1 / (axial[i] + axial_j) : 0;
        const float dx = x[i] - xj, dy = y[i] - yj, dz = z[i] - zj;
        const float lag = magnitude(time[i] - tj);
        const float cz = c * dz;
        const float u = larger((has_z ? 1 - cz * dz : 1) - a * (dx * dx + dy * dy), 0);
        const float counted = only_if(lag > blind, lag > soon ? stands_for : near_stands_for);
        const float squared = u * u;
        const float u2 = weight * counted * squared;
        f[i] += u2 * squared;
        if constexpr (!derivatives) continue;
        const float ax = a * dx, ay = a * dy;
        const float u3 = u2 * u;
        gx[i] += u3 * ax;
        gy[i] += u3 * ay;
        firm[i] += u3 * a;
        xx[i] += u2 * ax * ax;
        xy[i] += u2 * ax * ay;
        yy[i] += u2 * ay * ay;
        if constexpr (has_z) {
          gz[i] += u3 * cz;
          firm_z[i] += u3 * c;
          zz[i] += u2 * cz * cz;
        }
      }
    }
  }
#pragma omp simd
  for (int i = 0; i < width; ++i) {
    sums.density[lane + i] = f[i];
    if constexpr (!derivatives) continue;
    sums.slope[0][lane + i] = -8 * gx[i];
    sums.slope[1][lane + i] = -8 * gy[i];
    sums.slope[2][lane + i] = -8 * gz[i];
    sums.stiffness[0][lane + i] = 8 * firm[i];
    sums.stiffness[1][lane + i] = 8 * firm_z[i];
    sums.spread[0][lane + i] = 48 * xx[i];
    sums.spread[1][lane + i] = 48 * yy[i];
    sums.spread[2][lane + i] = 48 * zz[i];
    sums.spread[3][lane + i] = 48 * xy[i];
  }
}

template <bool derivatives>
void sum_neighbours(const PointColumns& points, std::size_t block, int lane, const PointRun* runs,
                    int run_count, NeighbourSums& sums) {
  if (points.z != nullptr) {
    sum_neighbours_in<true, derivatives>(points, block, lane, runs, run_count, sums);
  } else {
    sum_neighbours_in<false, derivatives>(points, block, lane, runs, run_count, sums);
  }
}

void add_strip(Strip out, ConstStrip in, int rows, float weight) {
  for (int row = 0; row < rows; ++row, out.first += out.stride, in.first += in.stride) {
#pragma omp simd
    for (int i = 0; i < lanes; ++i) out.first[i] += weight * in.first[i];
  }
}

void filter_strip(Strip out, ConstStrip in, int rows, const float* taps, int count,
                  std::ptrdiff_t step) {
  for (int row = 0; row < rows; ++row, out.first += out.stride, in.first += in.stride) {
    float sum[lanes]{};
    for (int k = 0; k < count; ++k) {
#pragma omp simd
      for (int i = 0; i < lanes; ++i) sum[i] += taps[k] * in.first[k * step + i];
    }
#pragma omp simd
    for (int i = 0; i < lanes; ++i) out.first[i] = sum[i];
  }
}

// One logarithm of a product serves all strips. Its exponent is kept apart, so it cannot overflow.
template <bool flatten, bool leave_out>
void add_logs_of(Strip out, const TiledStrip* strips, std::size_t count, ConstStrip own, int rows) {
  constexpr std::int32_t one = 0x3F800000;
  constexpr std::size_t group = flatten ? 1 : TiledStrip::group;
  constexpr int most_rows = TiledStrip::tile_rows;
  float product[most_rows][lanes];
  std::int32_t exponent[most_rows][lanes];
  for (int row = 0; row < most_rows; ++row) {
#pragma omp simd
    for (int i = 0; i < lanes; ++i) {
      product[row][i] = 1;
      exponent[row][i] = 0;
    }
  }
  const auto factor = [](float image, float less, float scale) {
    const float seen = leave_out ? larger(image - less, 0) : image;
    if constexpr (!flatten) return smaller(1 + seen * scale, 0x1p30F);
    const float v = smaller(seen * scale, 0x1p30F);
    return 1 + (v * v) * (v * v);
  };
  for (const TiledStrip* at = strips; at < strips + count; at += group) {
    const float scale_a = at[0].scale, scale_b = at[1 % group].scale;
    const float scale_c = at[2 % group].scale, scale_d = at[3 % group].scale;
    for (int row = 0; row < rows; ++row) {
      const auto row_of = [row](const TiledStrip& strip) {
        const unsigned index = strip.top + row;
        return strip.tiles[index / most_rows] + index % most_rows * TiledStrip::stride;
      };
      const float *a = row_of(at[0]), *b = row_of(at[1 % group]);
      const float *c = row_of(at[2 % group]), *d = row_of(at[3 % group]);
#pragma omp simd
      for (int i = 0; i < lanes; ++i) {
        const float mine = leave_out ? own.first[row * own.stride + i] : 0;
        float factors = factor(a[i], mine, scale_a);
        if constexpr (group > 1) {
          factors = (factors * factor(b[i], mine, scale_b)) *
                    (factor(c[i], mine, scale_c) * factor(d[i], mine, scale_d));
        }
        const std::int32_t bits = same_bits<std::int32_t>(product[row][i] * factors) - one;
        exponent[row][i] += bits >> 23;
        product[row][i] = same_bits<float>((bits & 0x007FFFFF) + one);
      }
    }
  }
  for (int row = 0; row < rows; ++row, out.first += out.stride) {
#pragma omp simd
    for (int i = 0; i < lanes; ++i) {
      out.first[i] += (static_cast<float>(exponent[row][i]) * ln2 + logarithm(product[row][i])) /
                      (flatten ? 4 : 1);
    }
  }
}

void add_logs(Strip out, const TiledStrip* strips, std::size_t count, ConstStrip own, int rows,
              bool flatten) {
  const bool leave_out = own.first != nullptr;
  const auto add = flatten ? (leave_out ? add_logs_of<true, true> : add_logs_of<true, false>)
                           : (leave_out ? add_logs_of<false, true> : add_logs_of<false, false>);
  add(out, strips, count, own, rows);
}

float multiply(float* values, const float* by, std::size_t count) {
  float sum[lanes]{};
  for (std::size_t first = 0; first < count; first += lanes) {
#pragma omp simd
    for (int i = 0; i < lanes; ++i) sum[i] += values[first + i] *= by[first + i];
  }
  return total(sum);
}

void take_logarithms(float* values, std::size_t count, float factor) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) values[i] = factor * logarithm(values[i]);
}

void exponentiate(float* values, std::size_t count, float top) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = exponential_of_negative(values[i] - top);
  }
}

ValueSummary summarize(const float* values, std::size_t count, float origin) {
  float sum[lanes]{}, squares[lanes]{}, low[lanes], high[lanes];
  for (int i = 0; i < lanes; ++i) low[i] = high[i] = values[i] - origin;
  for (std::size_t first = 0; first < count; first += lanes) {
#pragma omp simd
    for (int i = 0; i < lanes; ++i) {
      const float value = values[first + i] - origin;
      sum[i] += value;
      squares[i] += value * value;
      low[i] = smaller(value, low[i]);
      high[i] = larger(value, high[i]);
    }
  }
  return {total(sum), total(squares), fold(low, [](float a, float b) { return smaller(a, b); }),
          fold(high, [](float a, float b) { return larger(a, b); })};
}

}  // namespace

#ifdef __AVX2__
constexpr bool has_avx2 = true;
#else
constexpr bool has_avx2 = false;
#endif

extern const Kernels table;
const Kernels table{UNDRIFT_NAME(UNDRIFT_KERNEL_SET),
                    has_avx2,
                    width,
                    sum_neighbours<true>,
                    sum_neighbours<false>,
                    add_strip,
                    filter_strip,
                    add_logs,
                    multiply,
                    take_logarithms,
                    exponentiate,
                    summarize};

}  // namespace undrift::UNDRIFT_KERNEL_SET
