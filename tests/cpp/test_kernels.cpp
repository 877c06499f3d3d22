// Every instruction set against the plain one, and the plain one against the standard library.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "check.hpp"
#include "kernels/dispatch.hpp"

namespace {

using namespace undrift;
using Floats = std::vector<float>;

constexpr int rows = 5;
constexpr int stride = 2 * lanes + 3;

Floats uniform(unsigned seed, float low, float high, int count = rows * stride) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> draw(low, high);
  Floats values(count);
  for (float& value : values) value = draw(random);
  return values;
}

void check_all_near(const Floats& values, const Floats& expected, double relative, double floor) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    test::check_near(values[i], expected[i], relative * std::abs(expected[i]) + floor);
  }
}

// Returns what the plain set gave.
template <class Run>
Floats same_in_every_set(const Run& run, double floor) {
  const Floats plain = run(*runnable_kernels().front());
  for (const Kernels* set : runnable_kernels()) check_all_near(run(*set), plain, 1e-5, floor);
  return plain;
}

// `values`, with term(i) added inside a strip that starts one value in.
template <class Term>
Floats add_in_strip(Floats values, const Term& term) {
  for (int row = 0; row < rows; ++row) {
    for (int i = row * stride + 1; i <= row * stride + lanes; ++i) values[i] += term(i);
  }
  return values;
}

}  // namespace

TEST(add_strip_adds_and_touches_nothing_else) {
  const Floats start = uniform(1, -1, 1);
  const Floats in = uniform(2, -1, 1);
  const Floats plain = same_in_every_set(
      [&](const Kernels& set) {
        Floats out = start;
        set.add_strip({&out[1], stride}, {&in[1], stride}, rows, 0.3F);
        return out;
      },
      1e-6);
  check_all_near(plain, add_in_strip(start, [&](int i) { return 0.3F * in[i]; }), 0, 1e-6);
}

TEST(filter_strip_sums_its_taps) {
  const Floats in = uniform(2, -1, 1, (rows + 2) * stride);
  const std::array<float, 3> taps{0.2F, 0.5F, -0.3F};
  for (const int step : {1, stride}) {
    const Floats plain = same_in_every_set(
        [&](const Kernels& set) {
          Floats out(rows * stride);
          set.filter_strip({&out[1], stride}, {&in[1], stride}, rows, taps.data(), 3, step);
          return out;
        },
        1e-6);
    const auto term = [&](int i) {
      return taps[0] * in[i] + taps[1] * in[i + step] + taps[2] * in[i + 2 * step];
    };
    check_all_near(plain, add_in_strip(Floats(rows * stride), term), 0, 1e-6);
  }
}

// Their product is far beyond a float.
TEST(add_logs_sums_the_logarithms_of_strips_that_cross_tiles) {
  constexpr int tile = TiledStrip::tile_rows * TiledStrip::stride;
  const Floats start = uniform(1, -1, 1);
  const Floats own = uniform(2, 0, 0.1F);
  Floats image = uniform(3, -6, 19, 3 * tile);
  for (float& value : image) value = std::exp(value);
  std::vector<TiledStrip> strips(40);
  for (unsigned k = 0; k < strips.size(); ++k)
    strips[k] = {{&image[2 * tile + k], &image[k]}, k % 16, 0.05F * static_cast<float>(k)};
  for (const bool flatten : {false, true}) {
    for (const float* left_out : {&own[1], static_cast<const float*>(nullptr)}) {
      const Floats plain = same_in_every_set(
          [&](const Kernels& set) {
            Floats out = start;
            set.add_logs({&out[1], stride}, strips.data(), strips.size(), {left_out, stride}, rows,
                         flatten);
            return out;
          },
          1e-6);
      const double power = flatten ? 4 : 1;
      const auto term = [&](int i) {
        double sum = 0;
        for (const TiledStrip& strip : strips) {
          const unsigned row = strip.top + i / stride;
          const float seen = strip.tiles[row / 16][row % 16 * TiledStrip::stride + i % stride - 1];
          const float rest = std::max(seen - (left_out != nullptr ? own[i] : 0), 0.0F);
          sum += std::log1p(std::pow(strip.scale * rest, power)) / power;
        }
        return static_cast<float>(sum);
      };
      check_all_near(plain, add_in_strip(start, term), 1e-6, 1e-5);
    }
  }
}

TEST(multiply_returns_the_sum_of_its_products) {
  const Floats start = uniform(1, 0, 1, 9 * lanes);
  const Floats by = uniform(2, 0, 1, 9 * lanes);
  Floats expected(start.size() + 1);
  for (std::size_t i = 0; i < start.size(); ++i) expected.back() += expected[i] = start[i] * by[i];
  const Floats plain = same_in_every_set(
      [&](const Kernels& set) {
        Floats out = start;
        out.push_back(set.multiply(out.data(), by.data(), by.size()));
        return out;
      },
      1e-6);
  check_all_near(plain, expected, 1e-6, 0);
}

TEST(take_logarithms_takes_any_count) {
  Floats logs = uniform(1, -20, 20, 37);
  const Floats plain = same_in_every_set(
      [&](const Kernels& set) {
        Floats out = logs;
        for (float& value : out) value = std::exp(value);
        set.take_logarithms(out.data(), out.size(), 0.25F);
        return out;
      },
      1e-6);
  for (float& value : logs) value /= 4;
  check_all_near(plain, logs, 1e-6, 1e-6);
}

TEST(exponentiate_never_reaches_zero) {
  Floats logs = uniform(1, -60, 7, 64 * lanes);
  logs[0] = 7;
  logs[1] = -1e30F;
  const Floats plain = same_in_every_set(
      [&](const Kernels& set) {
        Floats out = logs;
        set.exponentiate(out.data(), out.size(), 7);
        return out;
      },
      0);
  for (float& value : logs) value = std::exp(std::max(value - 7, -45.0F));
  check_all_near(plain, logs, 1e-5, 0);
}

TEST(sum_neighbours_sums_the_kernel) {
  const Floats x = uniform(1, 0, 3), y = uniform(2, 0, 3), z = uniform(3, 0, 3);
  const Floats lateral = uniform(4, 0.5F, 2), axial = uniform(5, 1, 3), time = uniform(6, 0, 10);
  const std::array<PointRun, 2> runs{{{0, 50, 1}, {70, 150, 3}}};
  for (const bool has_z : {false, true}) {
    PointColumns points{x.data(), y.data(), nullptr, lateral.data(), nullptr, time.data(), 0.5F, 4,
                        1,        3,        1.5F};
    if (has_z) {
      points.z = z.data();
      points.axial = axial.data();
    }
    constexpr int first = 3;
    const Floats plain = same_in_every_set(
        [&](const Kernels& set) {
          NeighbourSums sums{};
          for (int lane = 0; lane < lanes; lane += set.width)
            set.sum_neighbours(points, first, lane, runs.data(), runs.size(), sums);
          const auto all = std::bit_cast<std::array<float, sizeof sums / sizeof(float)>>(sums);
          return Floats(all.begin(), all.end());
        },
        1e-5);
    Floats density(lanes);
    for (int i = first; i < first + lanes; ++i) {
      for (const auto [begin, end, step] : runs) {
        for (std::size_t j = begin; j < end; j += step) {
          if (std::abs(time[i] - time[j]) <= points.blind_time) continue;
          const float reach = lateral[i] + lateral[j] + points.blur;
          double u = 1 - std::pow(std::hypot(x[i] - x[j], y[i] - y[j]), 2) /
                             std::min(reach, points.max_reach);
          if (has_z) u -= std::pow(z[i] - z[j], 2) / (axial[i] + axial[j] + points.blur);
          const double weight =
              std::abs(time[i] - time[j]) <= points.near_time ? points.near_weight : 1;
          density[i - first] += static_cast<float>(weight * static_cast<double>(step) *
                                                   std::pow(std::max(u, 0.0), 4) / reach);
        }
      }
    }
    check_all_near(plain, density, 1e-4, 1e-6);
  }
}

#if defined(__x86_64__) && !defined(_MSC_VER)
TEST(the_sets_are_those_that_the_compiler_finds_on_this_processor) {
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512bw");
  const std::string_view widest = avx512 ? "avx512" : (avx2 ? "avx2" : "plain");
  test::check(kernels().name == widest, kernels().name);
}
#endif

TEST(summarize_sums_and_bounds) {
  const Floats values = uniform(1, -3, 9, 5 * lanes);
  const Floats plain = same_in_every_set(
      [&](const Kernels& set) {
        const ValueSummary all = set.summarize(values.data(), values.size(), 2);
        return Floats{static_cast<float>(all.sum), static_cast<float>(all.squares), all.low,
                      all.high};
      },
      1e-4);
  Floats expected{0, 0, std::ranges::min(values) - 2, std::ranges::max(values) - 2};
  for (const float value : values) {
    expected[0] += value - 2;
    expected[1] += (value - 2) * (value - 2);
  }
  check_all_near(plain, expected, 1e-5, 1e-4);
}
