#include "data/precision.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <vector>

#include "data/repeats.hpp"
#include "runtime/numbers.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

constexpr std::size_t sample_size = 3000;
constexpr std::size_t piece_rows = 1 << 16;
// Lateral, axial. Failed fits in z often state a poor precision, and can be nearly half of the
// rows.
constexpr std::array<double, 2> typical_share{0.5, 0.4};

// The variance below which `share` of the stated ones lie. None if few rows state one.
std::optional<float> typical_stated(const Buffer<float>& stated, double share) {
  const std::size_t step = stated.size() / sample_size + 1;
  std::vector<float> sample;
  for (std::size_t row = 0; row < stated.size(); row += step) {
    if (stated[row] > 0) sample.push_back(stated[row]);
  }
  if (4 * sample.size() * step <= stated.size()) return std::nullopt;
  return quantile(sample, share);
}

// Sets each row's variance to its stated ratio to the typical one, or else to 1.
void set_ratios(Buffer<float>& variance, const Buffer<float>& stated, std::optional<float> typical,
                std::size_t rows, const Job& job) {
  variance.resize(rows);
  job.for_ranges(rows, piece_rows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      const float ratio = typical && stated[row] > 0 ? stated[row] / *typical : 1;
      variance[row] = std::clamp(ratio, square(best_ratio), square(worst_ratio));
    }
  });
}

// A z that is far commoner than any other, even if all are rounded, stands for "unknown".
std::optional<float> placeholder_z(const Movie& movie) {
  constexpr int least_count = 15;
  constexpr int least_excess = 4;
  std::map<float, int> counts;
  const Buffer<float>& z = movie.position[2];
  for (std::size_t row = 0; row < z.size(); row += z.size() / sample_size + 1) ++counts[z[row]];
  counts.erase(0);
  counts.erase(movie.extent[2]);
  if (counts.size() < 2) return std::nullopt;
  const auto commonest = [&] {
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  };
  const auto first = counts.extract(commonest());
  if (first.mapped() < std::max(least_count, least_excess * commonest()->second))
    return std::nullopt;
  return first.key();
}

// Fits that fail in z are often clamped to the ends of the calibrated range, or set to one value.
// Neither drifts.
void forget_pinned_z(Movie& movie) {
  const Buffer<float>& z = movie.position[2];
  std::vector<float> pins{0, movie.extent[2]};
  if (const std::optional<float> placeholder = placeholder_z(movie)) pins.push_back(*placeholder);
  for (const float pin : pins) {
    if (std::ranges::count(z, pin) < 3) continue;
    for (std::size_t row = 0; row < z.size(); ++row) {
      if (z[row] == pin) movie.axial_variance[row] = Movie::unknown_variance;
    }
  }
}

void rescale(Buffer<float>& variance, double factor, const Job& job) {
  job.for_ranges(variance.size(), piece_rows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      const bool known = Movie::is_known(variance[row]);
      variance[row] = known ? variance[row] * static_cast<float>(factor) : Movie::unknown_variance;
    }
  });
}

// Returns whether there were any.
bool restore_stated(Movie& movie) {
  bool any = false;
  for (int part = 0; part < movie.dims - 1; ++part) {
    if (movie.typical_stated[part] == 0) continue;
    const auto scale =
        static_cast<float>(movie.typical_stated[part] / square(movie.precision[2 * part]));
    for (float& own : movie.stated_variance[part] = movie.variance(2 * part))
      own = Movie::is_known(own) ? scale * own : 0;
    any = true;
  }
  return any;
}

void calibrate(Movie& movie, const Job& job) {
  const std::optional<float> stated = typical_stated(movie.stated_variance[0], typical_share[0]);
  const std::optional<float> stated_axial =
      typical_stated(movie.stated_variance[1], typical_share[1]);
  set_ratios(movie.lateral_variance, movie.stated_variance[0], stated, movie.size(), job);
  if (movie.dims == 3) {
    set_ratios(movie.axial_variance, movie.stated_variance[stated_axial ? 1 : 0],
               stated_axial ? stated_axial : stated, movie.size(), job);
    forget_pinned_z(movie);
  }
  const double width = std::max(movie.extent[0], movie.extent[1]);
  const double guess = stated ? *stated : square(width) / static_cast<double>(movie.size());
  const Repeats repeats = measure_repeats(movie, guess, stated.has_value(), job);
  movie.has_blinks = repeats.blinks;
  if (stated && !repeats.lateral && movie.size() > 100 && width < 4 * std::sqrt(guess)) {
    throw Error("the field is " + to_text(width) + " nm wide, but the precision is " +
                to_text(std::sqrt(guess)) + " nm; give positions and precision in the same " +
                "units, nm, not in camera pixels or micrometres");
  }
  // Below the rounding of the positions a precision has no meaning, and above `most` some rows'
  // variances would pass for unknown.
  const auto bounded = [](double variance, double rounding) {
    constexpr double most = 1e8;
    return std::min(std::max({variance, square(rounding), 1e-18}), most);
  };
  // A molecule that is caught again at once keeps its error, and a run may hold few other pairs.
  const auto measured = [&](std::optional<double> seen, double prior, bool is_stated) {
    return std::max(seen.value_or(prior), movie.stated_is_least && is_stated ? prior : 0);
  };
  const double lateral =
      bounded(measured(repeats.lateral, guess, stated.has_value()), 1e-7 * width);
  rescale(movie.lateral_variance, lateral, job);
  movie.precision.fill(std::sqrt(lateral));
  if (movie.dims == 2) return;

  constexpr double usual_axial_ratio = 2.5;
  const double axial_guess = stated_axial ? *stated_axial : square(usual_axial_ratio) * lateral;
  const double axial = bounded(measured(repeats.axial, axial_guess, stated_axial.has_value()),
                               1e-6 * movie.extent[2]);
  rescale(movie.axial_variance, axial, job);
  movie.precision[2] = std::sqrt(axial);
}

}  // namespace

void calibrate_precision(Movie& movie, const Job& job) {
  if (movie.size() == 0) return;
  const bool was_released = restore_stated(movie);
  calibrate(movie, job);
  if (was_released) release_stated(movie);
}

void release_stated(Movie& movie) {
  for (const int part : {0, 1}) {
    if (movie.stated_variance[part].empty()) continue;
    movie.typical_stated[part] =
        typical_stated(movie.stated_variance[part], typical_share[part]).value_or(0);
    movie.stated_variance[part] = Buffer<float>();
  }
}

}  // namespace undrift
