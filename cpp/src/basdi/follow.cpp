#include "basdi/follow.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "data/trace.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

using Shift = std::array<double, 2>;

// In pixels²: the smoothing of the image, and the step between two bins before it is learned.
constexpr double smoothing = 0.8;
constexpr double first_step = 0.35;
// A log-likelihood is scaled down to this range. That is plenty to force a creep, and leaves the
// pixels beside the peak something to place it by.
constexpr float widest_contrast = 40;
// In pixels: two peaks nearer than this are one.
constexpr double peak_reach = 3;
// With less predictive_z per bin, the peak is a ridge.
constexpr double peaked_predictive_z = 2.4;
// A bin that gains less than this is faint, and this share of the bins may be.
constexpr double faint_gain = ample_gain / 4;
constexpr double most_faint = 0.05;
// The share of points that the image explains is averaged over about this many, and up to this many
// from one bin.
constexpr double share_memory = 300;
constexpr std::size_t share_points = 16;
constexpr std::size_t task_bins = 16;
// A fine image is made in bands of at least this many pixels, and points from each bin, so that
// each reuses the memory of the last. Fresh memory costs more than the match.
constexpr double band_pixels = 100'000;
constexpr double band_points = 6;
constexpr double most_bands = 8;

// For each layer, the area in pixels over which its points would lie as densely as they do.
std::vector<double> crowded_areas(const GridPoints& grid) {
  constexpr int cell_bits = 4;
  std::vector<Row> counts(std::bit_ceil(2 * grid.points.size()));
  std::vector<double> points(grid.layers), pairs(grid.layers);
  for (const GridPoint& point : grid.points) {
    const int y = grid.flat ? point.pixel[1] : point.pixel[1] >> cell_bits;
    const std::uint32_t cell = scramble(point.pixel[0] >> cell_bits, y, point.layer);
    pairs[point.layer] += 2.0 * counts[cell & (counts.size() - 1)]++;
    ++points[point.layer];
  }
  const double cell_area = 1 << (grid.flat ? cell_bits : 2 * cell_bits);
  std::vector<double> areas(grid.layers);
  for (int layer = 0; layer < grid.layers; ++layer) {
    areas[layer] = cell_area * (square(points[layer]) + 1) / (pairs[layer] + 1);
  }
  return areas;
}

// A molecule that blinks again and again within a bin counts once.
void score_pixels_once(GridPoints& grid) {
  std::vector<std::uint32_t> seen(1 << 13);
  for (std::size_t bin = 0; bin < grid.bins(); ++bin) {
    for (Row i = grid.bin_start[bin]; i < grid.bin_start[bin + 1]; ++i) {
      GridPoint& point = grid.points[i];
      const auto place = static_cast<std::int64_t>(bin) * grid.layers + point.layer;
      const std::uint32_t key = scramble(point.pixel[0], point.pixel[1], place);
      point.scored &= std::exchange(seen[key % seen.size()], key) != key;
    }
  }
}

// Runs of rows of pixels that cover the points.
std::vector<Interval> bands_of(const GridPoints& grid) {
  if (grid.points.empty()) return {{0, 1}};
  const auto [lowest, highest] =
      std::ranges::minmax(grid.points, {}, [](const GridPoint& point) { return point.pixel[1]; });
  const double height = 1.0 + highest.pixel[1] - lowest.pixel[1];
  const double per_bin = static_cast<double>(grid.points.size()) / static_cast<double>(grid.bins());
  const int count = static_cast<int>(
      std::clamp(std::min(square(height) / band_pixels, per_bin / band_points), 1.0, most_bands));
  const auto cut = [&, first = lowest.pixel[1]](int k) {
    return static_cast<int>(first + std::floor(height * k / count));
  };
  std::vector<Interval> bands(count);
  for (int k = 0; k < count; ++k) bands[k] = {cut(k), cut(k + 1)};
  return bands;
}

// The points in these rows of pixels, kept in `store`. Which they are is not predictable.
std::span<const GridPoint> within(std::span<const GridPoint> points, Interval rows,
                                  std::vector<GridPoint>& store) {
  store.resize(std::max(store.size(), points.size()));
  std::size_t count = 0;
  for (const GridPoint& point : points) {
    store[count] = point;
    count += (point.pixel[1] >= rows.begin ? 1U : 0U) & (point.pixel[1] < rows.end ? 1U : 0U);
  }
  return std::span(store).first(count);
}

struct Spread {
  double mean = 0;
  double variance = 0;
  float range = 0;
};

Spread spread_of(Patch& logs) {
  // About the first value, so that floats do. The padding stands in with that value.
  const float origin = logs.values[0];
  logs.pad(origin);
  const ValueSummary all = kernels().summarize(logs.values.data(), logs.values.size(), origin);
  const double count = logs.box.width * logs.box.height;
  const double mean = all.sum / count;
  return {origin + mean, std::max(all.squares / count - square(mean), 0.0), all.high - all.low};
}

void soften(Patch& logs, const Spread& spread) {
  if (spread.range > widest_contrast) logs.scale(widest_contrast / spread.range);
}

// What a point at `shift` puts into the image.
Patch footprint(const Shift& shift, bool flat) {
  constexpr int radius = 3;
  Patch patch(Box::around(nearest(shift), {radius, flat ? 0 : radius}));
  std::array<std::array<float, 2 * radius + 1>, 2> along{};
  for (int axis = 0; axis < 2; ++axis) {
    for (int i = 0; i <= 2 * radius; ++i) {
      const double distance = square(patch.box.corner[axis] + i - shift[axis]);
      along[axis][i] = std::exp(static_cast<float>(-distance / (2 * smoothing)));
    }
  }
  for (int y = 0; y < patch.box.height; ++y) {
    for (int x = 0; x < patch.box.width; ++x) patch.row(y)[x] = along[0][x] * along[1][y];
  }
  patch.scale(static_cast<float>(1 / patch.sum()));
  return patch;
}

// The next point is drawn from the image with probability `share`, and otherwise from anywhere.
class Mixture {
 public:
  explicit Mixture(const GridPoints& grid) : areas_(crowded_areas(grid)), counts_(grid.layers) {
    scoring_.background.assign(grid.layers, 1);
  }

  [[nodiscard]] const Scoring& scoring() const { return scoring_; }

  // One step of EM for the share, on points that the image has not seen.
  void learn(const Image& image, std::span<const GridPoint> points, Pixel shift) {
    for (std::size_t i = 0; i < points.size(); i += points.size() / share_points + 1) {
      const GridPoint& point = points[i];
      if (!point.scored || counts_[point.layer] == 0) continue;
      const float seen =
          image.at(point.layer, {point.pixel[0] + shift[0], point.pixel[1] + shift[1]});
      tried_ = std::min(tried_ + 1, share_memory);
      const double rate = 1 / tried_;
      share_ = (1 - rate) * share_ + rate * (seen / (seen + scoring_.background[point.layer]));
    }
    share_ = std::clamp(share_, 0.05, 0.9);
    count(points);
  }

  // Of points that the image has taken in.
  void count(std::span<const GridPoint> points) {
    for (const GridPoint& point : points) ++counts_[point.layer];
    for (std::size_t layer = 0; layer < counts_.size(); ++layer) {
      const double mean = std::max(counts_[layer], 1.0) / areas_[layer];
      scoring_.background[layer] = static_cast<float>(mean * (1 - share_) / share_);
    }
  }

 private:
  std::vector<double> areas_, counts_;
  double share_ = 0.5;
  double tried_ = 100;
  Scoring scoring_;
};

// What the bins gain where they were expected, on an image that has not seen them.
class Gains {
 public:
  explicit Gains(std::size_t bins) : gains_(bins), variances_(bins) {}

  // Threads may add different bins at once.
  void add(std::size_t bin, const Patch& logs, const Spread& spread) {
    gains_[bin] = logs.row(logs.box.height / 2)[logs.box.width / 2] - spread.mean;
    variances_[bin] = spread.variance;
  }

  [[nodiscard]] bool is_faint(std::size_t bin) const { return gains_[bin] < faint_gain; }

  // All but the shifts.
  [[nodiscard]] Followed summary() const {
    const auto count = static_cast<double>(gains_.size());
    const double gain = std::reduce(gains_.begin(), gains_.end());
    const double z = gain / std::sqrt(std::reduce(variances_.begin(), variances_.end(), 1e-9));
    if (z < least_predictive_z) return {{}, z};
    const auto faint = std::ranges::count_if(gains_, [](double own) { return own < faint_gain; });
    const bool peaked = z >= peaked_predictive_z * std::sqrt(count);
    // The first bin may have had no image at all.
    const bool few_faint = static_cast<double>(faint) <= most_faint * count + 2;
    return {{}, z, gain / count, peaked, peaked && few_faint && gain >= ample_gain * count};
  }

 private:
  std::vector<double> gains_, variances_;
};

}  // namespace

Followed follow_at_once(GridPoints grid, int radius, const Job& job) {
  score_pixels_once(grid);
  const std::size_t bins = grid.bins();
  Mixture mixture(grid);
  for (std::size_t bin = 0; bin < bins; bin += 2) mixture.count(grid.bin(bin));
  const Patch in_place = footprint({}, false);
  const Box window = Box::around({}, {radius, radius});
  const int reach = radius + in_place.box.height / 2;
  const std::vector<Interval> bands = bands_of(grid);
  std::vector<Patch> parts(bins * bands.size());
  job.for_each(2 * bands.size(), [&](std::size_t task) {
    const std::size_t band = task / 2, parity = task % 2;
    const Interval rows = bands[band];
    std::vector<GridPoint> some;
    Image others;
    for (std::size_t bin = 1 - parity; bin < bins; bin += 2)
      others.add(within(grid.bin(bin), {rows.begin - reach, rows.end + reach}, some), in_place);
    for (std::size_t bin = parity; bin < bins; bin += 2) {
      add_log_likelihood(others, within(grid.bin(bin), rows, some), {}, mixture.scoring(),
                         parts[bin * bands.size() + band] = Patch(window));
    }
  });
  Gains gains(bins);
  std::vector<Shift> shifts(bins);
  job.for_ranges(bins, task_bins, [&](std::size_t begin, std::size_t end) {
    for (std::size_t bin = begin; bin < end; ++bin) {
      Patch& logs = parts[bin * bands.size()];
      for (const Patch& part : std::span(&logs, bands.size()).subspan(1))
        std::ranges::transform(logs.values, part.values, logs.values.begin(), std::plus{});
      const Spread spread = spread_of(logs);
      gains.add(bin, logs, spread);
      soften(logs, spread);
      to_likelihood(logs);
      shifts[bin] = peak(logs);
    }
  });
  Followed followed = gains.summary();
  for (std::size_t bin = 0; bin < bins; ++bin) {
    if (std::hypot(shifts[bin][0], shifts[bin][1]) >= peak_reach) followed.ample = false;
  }
  followed.shifts = std::move(shifts);
  return followed;
}

Followed follow(GridPoints grid, std::span<const double> times, int radius, const Job& job,
                bool thorough) {
  score_pixels_once(grid);
  const std::size_t bins = grid.bins();
  const Pixel reach{radius, grid.flat ? 0 : radius};
  Chain chain;
  chain.windows.resize(bins);
  chain.times.assign(times.begin(), times.end());
  chain.step_variance = first_step * static_cast<double>(bins) / (times.back() - times[0] + 1);
  chain.creep = 0.25 / static_cast<double>(bins);
  Image image;
  Mixture mixture(grid);
  std::vector<Patch> footprints(bins);
  std::vector<Shift> shifts(bins);
  Gains gains(bins);
  Patch belief({{0, 0}, 1, 1});
  belief.values[0] = 1;
  for (std::size_t bin = bins; bin-- > 0;) {
    const Pixel predicted = nearest(shifts[std::min(bin + 1, bins - 1)]);
    chain.windows[bin] = Box::around(predicted, reach);
    if (bin + 1 < bins) {
      Patch logs(chain.windows[bin]);
      add_log_likelihood(image, grid.bin(bin), {}, mixture.scoring(), logs);
      const Spread spread = spread_of(logs);
      gains.add(bin, logs, spread);
      soften(logs, spread);
      to_likelihood(logs);
      belief = chain.carry(belief, bin + 1, bin, chain.step_variance);
      weigh(belief, logs);
      shifts[bin] = peak(belief);
    }
    mixture.learn(image, grid.bin(bin), predicted);
    footprints[bin] = footprint(shifts[bin], grid.flat);
    image.add(grid.bin(bin), footprints[bin]);
    if (bin % 64 == 63) job.poll();
  }
  Followed followed = gains.summary();
  if (followed.predictive_z < least_predictive_z) return followed;

  // The bins that came first had next to no image, so all are matched once more, to the whole one.
  // Their windows lean toward the first bin that had a fair one, in case they have strayed.
  const std::size_t fair = bins - 1 - bins / 12;
  for (std::size_t bin = 0; bin < bins; ++bin) {
    Shift centre = shifts[bin];
    for (int axis = 0; axis < 2 && bin > fair; ++axis) {
      centre[axis] += std::clamp(shifts[fair][axis] - centre[axis], 2.0 - radius, radius - 2.0);
    }
    chain.windows[bin] = Box::around(nearest(centre), reach);
  }
  const bool ample = followed.ample;
  // After an ample match, only a faint bin can have led those before it astray.
  const std::size_t young = bins - 1 - bins / 6;
  bool is_spared = ample && !thorough;
  for (std::size_t bin = 0; bin < young; ++bin) is_spared &= !gains.is_faint(bin);
  const std::size_t first = is_spared ? young : 0;
  chain.windows.erase(chain.windows.begin(), chain.windows.begin() + static_cast<int>(first));
  chain.times.erase(chain.times.begin(), chain.times.begin() + static_cast<int>(first));
  chain.learns_step = !ample;
  if (!ample) chain.step_variance /= 6;
  std::vector<std::optional<Shift>> own(bins);
  forward_backward(
      chain,
      [&](std::size_t index, Patch& logs) {
        const std::size_t bin = first + index;
        add_log_likelihood(image, grid.bin(bin), footprints[bin], mixture.scoring(), logs);
        const Spread spread = spread_of(logs);
        soften(logs, spread);
        if (spread.range < widest_contrast) return;
        Patch likelihood = logs;
        to_likelihood(likelihood);
        own[bin] = peak(likelihood);
      },
      // The prior picks the peak, but it would smear a jump and hold back a fast start. A bin that
      // is sharp enough places itself.
      [&](std::size_t index, const Patch& posterior) {
        const std::size_t bin = first + index;
        const Shift likely = peak(posterior);
        const Shift alone = own[bin].value_or(likely);
        const bool same_peak = std::hypot(alone[0] - likely[0], alone[1] - likely[1]) < peak_reach;
        shifts[bin] = same_peak ? alone : likely;
      },
      job);
  followed.shifts = std::move(shifts);
  return followed;
}

}  // namespace undrift
