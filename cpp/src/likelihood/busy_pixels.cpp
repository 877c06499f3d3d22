#include "likelihood/busy_pixels.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include "data/cell_index.hpp"
#include "data/sample.hpp"
#include "likelihood/camera_pull.hpp"
#include "likelihood/neighbourhood.hpp"
#include "runtime/numbers.hpp"

namespace undrift {
namespace {

using Place = std::array<double, 2>;

// The grid is sought among the first of the places, and goes through one of the very first.
constexpr std::size_t most_places = 300;
constexpr std::size_t tested_places = 40;
constexpr std::size_t anchors = 2;
constexpr double least_blinks = 5;
// In nm: the pitches of cameras, and the distance within which places may be parts of one
// structure.
constexpr double least_pitch = 50;
constexpr double most_pitch = 400;
constexpr double least_distance = 200;
// In pixels: how far a place on the grid may be from its point, on either axis.
constexpr double tolerance = 0.08;
// Of the busiest places: the share that are on the grid, if there is one.
constexpr double usual_share = 0.7;
// Chance gives this log-likelihood once in 60 million pitches, and some 10,000 are tried.
constexpr double evident_grid = 18;

template <class Visit>
void for_each_within(const CellIndex& cells, const Place& at, double radius, const Visit& visit) {
  cells.for_each_near(static_cast<float>(at[0]), static_cast<float>(at[1]),
                      static_cast<float>(radius), visit);
}

// By falling density over long lags.
std::vector<Place> busiest_places(const Cloud& sample, const Kernel& kernel, const Job& job) {
  const std::vector<float> density =
      Neighbourhood(sample, 2, kernel, job, Purpose::check).densities(job);
  std::vector<Row> ranked(sample.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::erase_if(ranked, [&](Row i) { return density[i] < 3 * kernel.background; });
  std::ranges::stable_sort(ranked, std::greater{}, [&](Row i) { return density[i]; });
  const CellIndex cells(sample, 2 * kernel.radius());
  std::vector<bool> tried(sample.size());
  std::vector<Place> places;
  for (const Row seed : ranked) {
    if (tried[seed] || places.size() == most_places) continue;
    const Place start{sample[seed].position[0], sample[seed].position[1]};
    Place sum{};
    double count = 0;
    for_each_within(cells, start, 2 * kernel.width(), [&](const CellIndex::Entry& blink) {
      sum = {sum[0] + blink.x, sum[1] + blink.y};
      ++count;
    });
    for_each_within(cells, start, std::max<double>(least_distance, kernel.radius()),
                    [&](const CellIndex::Entry& blink) { tried[blink.index] = true; });
    if (count >= least_blinks) places.push_back({sum[0] / count, sum[1] / count});
  }
  return places;
}

struct Grid {
  Place anchor{};
  double frequency = 0;

  [[nodiscard]] bool holds(const Place& place) const {
    const auto off = [&](int axis) {
      const double pixels = std::abs(place[axis] - anchor[axis]) * frequency + 0.5;
      return std::abs(pixels - static_cast<double>(static_cast<std::int64_t>(pixels)) - 0.5);
    };
    return std::max(off(0), off(1)) < tolerance;
  }

  // A sequential test, since the places that come last are the likeliest to be the sample's.
  [[nodiscard]] double log_likelihood(std::span<const Place> places) const {
    constexpr double by_chance = 4 * tolerance * tolerance;
    const double hit = std::log(usual_share / by_chance);
    const double miss = std::log((1 - usual_share) / (1 - by_chance));
    double sum = 0;
    double most = 0;
    for (std::size_t i = 0; i < places.size() && sum > -2 * hit; ++i)
      most = std::max(most, sum += holds(places[i]) ? hit : miss);
    return most;
  }
};

}  // namespace

std::vector<StillPlace> find_busy_pixels(const LinkedMovie& linked, const Kernel& kernel,
                                         const Job& job) {
  const Cloud sample = thin_evenly(linked.cloud, 50'000);
  const Kernel lasting = long_lag_kernel(linked, kernel, kernel.step, sample.size());
  const std::vector<Place> places = busiest_places(sample, lasting, job);
  const std::span tested = std::span(places).first(std::min(places.size(), tested_places));
  const double side = std::max(linked.field.width(0), linked.field.width(1));
  // Far above any camera's width in pixels.
  constexpr double widest = 1e4 * least_pitch;
  const double step = tolerance / 2 / std::min(side, widest);
  Grid best;
  double most = evident_grid;
  for (std::size_t k = 0; k < std::min(anchors, tested.size()); ++k) {
    for (Grid grid{tested[k], 1 / most_pitch}; grid.frequency < 1 / least_pitch;
         grid.frequency += step) {
      const double own = grid.log_likelihood(tested.subspan(k + 1));
      if (own > most) best = grid;
      most = std::max(most, own);
    }
  }
  if (best.frequency == 0) return {};
  const CellIndex cells(linked.cloud, 2 * lasting.radius());
  std::vector<StillPlace> pixels;
  for (const Place& place : places) {
    if (!best.holds(place)) continue;
    StillPlace& pixel = pixels.emplace_back(StillPlace{place, most, {}});
    for_each_within(cells, place, lasting.radius(),
                    [&](const CellIndex::Entry& blink) { pixel.blinks.push_back(blink.index); });
  }
  return pixels;
}

}  // namespace undrift
