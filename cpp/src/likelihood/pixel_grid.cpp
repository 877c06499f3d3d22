#include "likelihood/pixel_grid.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "data/repeats.hpp"
#include "data/sample.hpp"
#include "kernels/wide.hpp"
#include "likelihood/camera_pull.hpp"
#include "likelihood/choice.hpp"
#include "likelihood/information.hpp"
#include "likelihood/neighbourhood.hpp"
#include "runtime/fourier.hpp"
#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

constexpr std::size_t sample_size = 40'000;
constexpr std::size_t most_bins = 1 << 15;
// The pitches that are sought: from this many precisions up to this many nm, which is twice any
// camera's pixel, and with this many across the field.
constexpr double least_pitch = 2;
constexpr double most_pitch = 400;
constexpr int least_pixels = 12;
// The power in x and in y, over the usual one at such frequencies. Chance gives e^-power for each.
constexpr double evident_power = 10;
constexpr double fundamental_power = 3;
// The usual power is the median of this many frequencies.
constexpr std::size_t band = 96;
constexpr int most_harmonics = 8;
// The steps in which a phase is measured.
constexpr int phases = 1024;
// A grid with less contrast moves no localization by a hundredth of a pixel.
constexpr double least_contrast = 0.03;
// Each ninth of a camera's pixel holds at least this much of its fair share of the rows.
constexpr double least_cover = 0.25;
constexpr int parts = 32;
// In standard errors.
constexpr double evident_contrast = 5;
constexpr double evident_covariance = 3;

template <class Visit>
void for_sample(const Movie& movie, const Visit& visit) {
  const std::size_t step = movie.size() / sample_size + 1;
  with_wide_vectors([&] {
    for (std::size_t row = 0; row + step <= movie.size(); row += step)
      visit(static_cast<Row>(row + (scramble(row, 0) * std::uint64_t{step} >> 32)));
  });
}

const std::array<std::complex<float>, phases> waves_by_phase = [] {
  std::array<std::complex<float>, phases> table;
  for (int i = 0; i < phases; ++i)
    table[i] = std::polar(1.0F, static_cast<float>(2 * std::numbers::pi * (i + 0.5) / phases));
  return table;
}();

// Weights summed along x and along y, as the two parts of one complex signal.
struct Profiles {
  Profiles(const Field& bounds, double span, std::size_t bins)
      : field(bounds), per_bin(static_cast<float>(static_cast<double>(bins) / span)), sums(bins) {}

  void add(int axis, float position, float weight) {
    sums[cell_of((position - field.low[axis]) * per_bin) & (sums.size() - 1)] +=
        axis == 0 ? std::complex(weight, 0.0F) : std::complex(0.0F, weight);
  }

  const Field& field;
  float per_bin;
  std::vector<std::complex<float>> sums;
};

Profiles of_density(const Movie& movie, Profiles profiles) {
  for_sample(movie, [&](Row row) {
    for (const int axis : {0, 1}) profiles.add(axis, movie.position[axis][row], 1);
  });
  return profiles;
}

// Locking also narrows the scatter within a blink at a pixel's centre, and widens it at the border.
// No arrangement of molecules does that, so this shows where few structures drown the density's
// peak.
Profiles of_scatter(const Movie& movie, Profiles profiles) {
  const std::vector<std::array<Row, 2>> steps = sample_blink_steps(movie, profiles.field);
  for (const int axis : {0, 1}) {
    const Buffer<float>& at = movie.position[axis];
    const auto scatter = [&](Row row, Row next) {
      return square(at[next] - at[row]) /
             (movie.lateral_variance[row] + movie.lateral_variance[next]);
    };
    float mean = 0;
    for (const auto& [row, next] : steps)
      mean += scatter(row, next) / static_cast<float>(steps.size());
    for (const auto& [row, next] : steps)
      profiles.add(axis, (at[row] + at[next]) / 2, scatter(row, next) - mean);
  }
  return profiles;
}

// The lesser of the two axes' powers, relative to the usual ones, for 0, 1, 2... periods in the
// span.
std::vector<float> periodogram(Profiles profiles) {
  std::vector<std::complex<float>>& counts = profiles.sums;
  const std::size_t bins = counts.size();
  fourier_transform(counts);
  std::vector<float> least(bins / 2, 1e30F), power(bins / 2);
  for (const float sign : {1.0F, -1.0F}) {
    for (std::size_t k = 1; k < power.size(); ++k) {
      const std::complex<float> own = counts[k] + sign * std::conj(counts[bins - k]);
      power[k] = square(own.real()) + square(own.imag());
    }
    for (std::size_t from = 0, to = 0; from < power.size(); from = to) {
      // The sample's own power falls steeply at first.
      to = std::min(from + std::clamp(from / 2, band / 6, band), power.size());
      const float usual =
          median(std::vector(power.data() + from, power.data() + to)) / std::numbers::ln2_v<float> +
          1e-9F;
      for (std::size_t k = from; k < to; ++k) least[k] = std::min(least[k], power[k] / usual);
    }
  }
  return least;
}

// From 0 to 1, with the crowded place at a half.
double within_pixel(float position, const PixelGrid& grid, int axis) {
  const double pixels = position * (1 / grid.pitch) - grid.centre[axis] + 0.5;
  return std::min(pixels - std::floor(pixels), 0.999999);
}

float centrality(double within) {
  return -waves_by_phase[static_cast<int>(phases * within)].real();
}

// Rows of one structure share their place in the pixel, so errors come from parts of the field.
std::uint32_t part_of(float x, float y, const PixelGrid& grid) {
  const auto per_tile = static_cast<float>(1 / (3 * grid.pitch));
  return scramble(cell_of(x * per_tile), cell_of(y * per_tile)) % parts;
}

PixelGrid measure_phase(const Movie& movie, double pitch, const Trace* trace = nullptr) {
  PixelGrid grid{pitch};
  for (int axis = 0; axis < 2; ++axis) {
    std::complex<double> sum;
    double count = 0;
    const double per_step = phases / pitch;
    int frame = 0;
    for_sample(movie, [&](Row row) {
      while (trace != nullptr && movie.frame_start[frame + 1] <= row) ++frame;
      const double drift = trace != nullptr ? trace->value[axis][frame] : 0;
      const double steps = std::floor((movie.position[axis][row] - drift) * per_step);
      sum +=
          waves_by_phase[static_cast<std::int64_t>(std::clamp(steps, -1e18, 1e18)) & (phases - 1)];
      ++count;
    });
    grid.centre[axis] = std::arg(sum) / (2 * std::numbers::pi);
    grid.contrast += std::abs(sum) / count / 2;
  }
  return grid;
}

// Returns whether it is like a camera's: one grid over the whole field, with rows in every part of
// the pixel.
bool examine_shape(const Movie& movie, PixelGrid& grid) {
  std::array<double, parts> waves{}, covariance{};
  std::array<double, 9> ninths{};
  double count = 0;
  for_sample(movie, [&](Row row) {
    const float x = movie.position[0][row];
    const float y = movie.position[1][row];
    const std::array<double, 2> within{within_pixel(x, grid, 0), within_pixel(y, grid, 1)};
    const auto wave = [&](int axis) { return centrality(within[axis]) - grid.contrast; };
    const std::uint32_t part = part_of(x, y, grid);
    waves[part] += (wave(0) + wave(1)) / 2;
    covariance[part] += wave(0) * wave(1);
    ++ninths[3 * static_cast<int>(3 * within[1]) + static_cast<int>(3 * within[0])];
    ++count;
  });
  grid.has_false_fits =
      std::reduce(covariance.begin(), covariance.end()) >
      std::max(evident_covariance * error_of_sum(covariance), count * grid.contrast / 10);
  return count * grid.contrast > evident_contrast * error_of_sum(waves) &&
         9 * std::ranges::min(ninths) > least_cover * count;
}

}  // namespace

double corrected_contrast(const Movie& movie, double pitch, const Trace& trace) {
  return measure_phase(movie, pitch, &trace).contrast;
}

std::optional<PixelGrid> find_pixel_grid(const Movie& movie, const Field& field, const Job& job) {
  // Twice the field, so that no peak falls between two frequencies.
  const double span = 2.0 * std::max(field.width(0), field.width(1));
  const double periods = span / (least_pitch * movie.precision[0]);
  const std::size_t bins =
      std::bit_ceil(static_cast<std::size_t>(std::clamp<double>(2 * periods, 4 * band, most_bins)));
  std::vector<float> power, squeeze(bins / 2);
  job.run_all([&] { power = periodogram(of_density(movie, {field, span, bins})); },
              [&] {
                if (movie.has_blinks) squeeze = periodogram(of_scatter(movie, {field, span, bins}));
              });
  std::ranges::transform(power, squeeze, power.begin(), std::ranges::max);
  const auto strongest = [&](double from, double to) {
    return std::max_element(power.begin() + std::lround(from), power.begin() + std::lround(to) + 1);
  };
  const double lowest =
      span / std::min<double>(std::min(field.width(0), field.width(1)) / least_pixels, most_pitch);
  const double highest = std::min(periods, static_cast<double>(power.size() - 2));
  if (lowest >= highest || *strongest(lowest, highest) < evident_power) return std::nullopt;
  const auto peak = static_cast<double>(strongest(lowest, highest) - power.begin());

  double frequency = peak;
  for (const double step : {0.5, 0.125}) {
    const auto at = [&](double by) {
      return measure_phase(movie, span / (frequency + by)).contrast;
    };
    const double below = at(-step);
    const double above = at(step);
    const double bend = 2 * at(0) - below - above;
    if (bend > 0) frequency += step * std::clamp((above - below) / (2 * bend), -2.0, 2.0);
  }
  PixelGrid grid = measure_phase(movie, span / frequency);
  // The sample's own power is least at high frequencies, so the peak may be a harmonic.
  for (int harmonic = most_harmonics; harmonic > 1; --harmonic) {
    if (power[std::lround(frequency / harmonic)] < fundamental_power) continue;
    const PixelGrid wider = measure_phase(movie, span * harmonic / frequency);
    if (wider.contrast < 0.8 * grid.contrast) continue;
    grid = wider;
    break;
  }
  if (grid.pitch > most_pitch || grid.contrast < least_contrast) return std::nullopt;
  grid.narrows_blinks = squeeze[std::lround(span / grid.pitch)] >= evident_power;
  return examine_shape(movie, grid) || grid.narrows_blinks ? std::optional(grid) : std::nullopt;
}

double lasting_contrast(LinkedMovie& linked, const PixelGrid& grid, const Job& job) {
  linked.locate_raw(job);
  const Cloud sample = thin_evenly(linked.cloud);
  const Kernel narrow =
      long_lag_kernel(linked, narrowest_kernel(linked.movie, sample), 0, sample.size());
  const std::vector<float> density =
      Neighbourhood(sample, 2, narrow, job, Purpose::check).densities(job);
  std::array<double, parts> waves{};
  double matched = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const auto [x, y, z] = sample[i].position;
    const float weight = square(square(narrow.belief(density[i])));
    waves[part_of(x, y, grid)] +=
        weight * (centrality(within_pixel(x, grid, 0)) + centrality(within_pixel(y, grid, 1))) / 2;
    matched += weight;
  }
  const double sum = std::reduce(waves.begin(), waves.end());
  return sum > evident_covariance * error_of_sum(waves) ? sum / matched : 0;
}

std::vector<Row> thin_pixel_centres(const Movie& movie, const PixelGrid& grid) {
  // An odd number, so that one cell is centred on the crowded place, with 40 rows or more to a
  // cell.
  const int side = std::clamp(static_cast<int>(std::sqrt(movie.size() / 40)), 7, 31) | 1;
  const auto cell = [&](Row row) {
    const auto along = [&](int axis) {
      return static_cast<int>(side * within_pixel(movie.position[axis][row], grid, axis));
    };
    return side * along(1) + along(0);
  };
  std::vector<double> counts(square<std::size_t>(side));
  std::vector<std::uint16_t> cells(movie.size());
  with_wide_vectors([&] {
    for (Row row = 0; row < movie.size(); ++row) cells[row] = static_cast<std::uint16_t>(cell(row));
  });
  for (const int own : cells) ++counts[own];
  const double usual = std::max(median(counts), 1.0);
  std::vector<double> shares(counts.size());
  std::ranges::transform(counts, shares.begin(), [&](double count) {
    return count > usual + 2 * std::sqrt(usual) ? usual / count : 1;
  });
  std::vector<Row> kept;
  kept.reserve(movie.size());
  for (Row row = 0; row < movie.size(); ++row) {
    if (scramble(row, 1) * 0x1p-32 < shares[cells[row]]) kept.push_back(row);
  }
  return kept;
}

void unlock_from_pixels(Movie& movie, const PixelGrid& grid) {
  constexpr int cells = 32;
  for (int axis = 0; axis < 2; ++axis) {
    std::array<double, cells + 1> below{};
    for (const float position : movie.position[axis]) {
      // The pull is the same from both sides, and the sample's own unevenness is not.
      const auto cell = static_cast<int>(cells * within_pixel(position, grid, axis));
      for (const int at : {cell + 1, cells - cell})
        below[at] += 0.5 / static_cast<double>(movie.size());
    }
    std::partial_sum(below.begin(), below.end(), below.begin());
    for (float& position : movie.position[axis]) {
      const double within = within_pixel(position, grid, axis);
      const auto cell = static_cast<int>(cells * within);
      const double rank = std::lerp(below[cell], below[cell + 1], cells * within - cell);
      position = std::clamp(position + static_cast<float>(grid.pitch * (rank - within)), 0.0F,
                            movie.extent[axis]);
    }
  }
}

}  // namespace undrift
