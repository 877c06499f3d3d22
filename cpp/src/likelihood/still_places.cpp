#include "likelihood/still_places.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "likelihood/camera_pull.hpp"
#include "likelihood/neighbourhood.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

// In log-likelihood: what a place must gain, among all that could have been found.
constexpr double place_cost = 7;
// Two molecules that pass one place at different times also gain, but only at those times. So of
// this many periods of the movie, the best few do not count.
constexpr int periods = 12;
constexpr int chance_periods = 4;
// Steps of the kernel: one for pixels, and two for ever wider specks.
constexpr std::array<int, 3> steps{0, 3, 6};

std::vector<float> densities(const Cloud& cloud, const Kernel& kernel, const Job& job) {
  std::vector<float> density(cloud.size());
  sum_views(Neighbourhood(cloud, 2, kernel, job), job, 0,
            [&](int, Row i, const View& view) { density[i] = view.density; });
  return density;
}

// The blinks by square cells, for those within one cell's side of a place.
class Cells {
 public:
  Cells(const Cloud& cloud, float side) : cloud_(cloud), side_(side), keyed_(cloud.size()) {
    for (Row i = 0; i < cloud.size(); ++i) {
      keyed_[i] = {key(cell(cloud[i].position[0]), cell(cloud[i].position[1])), i};
    }
    std::ranges::sort(keyed_);
  }

  template <class Visit>
  void for_each_near(const std::array<double, 2>& place, const Visit& visit) const {
    const int x = cell(place[0]);
    for (int y = cell(place[1]) - 1; y <= cell(place[1]) + 1; ++y) {
      auto at = std::ranges::lower_bound(keyed_, std::pair{key(x - 1, y), Row{0}});
      for (; at != keyed_.end() && at->first <= key(x + 1, y); ++at) {
        const auto& position = cloud_[at->second].position;
        if (square(position[0] - place[0]) + square(position[1] - place[1]) < square(side_)) {
          visit(at->second);
        }
      }
    }
  }

 private:
  [[nodiscard]] int cell(double at) const { return cell_of(static_cast<float>(at) / side_); }
  static std::int64_t key(int x, int y) { return (std::int64_t{y} << 32) + x; }

  const Cloud& cloud_;
  float side_;
  std::vector<std::pair<std::int64_t, Row>> keyed_;
};

struct Place {
  std::array<double, 2> centre;
  std::size_t blinks;
};

// Marks the blinks of the places that a kernel of this size shows.
void mark_places(const Cloud& raw, const Cloud& corrected, int frames, const Kernel& kernel,
                 std::vector<bool>& on_place, std::vector<Place>& places, const Job& job) {
  const std::vector<float> camera = densities(raw, kernel, job);
  const std::vector<float> sample = densities(corrected, kernel, job);
  std::vector<float> gain(raw.size());
  std::vector<Row> seeds;
  for (Row i = 0; i < raw.size(); ++i) {
    gain[i] = std::log((kernel.background + camera[i]) / (kernel.background + sample[i]));
    if (gain[i] > 0.5F) seeds.push_back(i);
  }
  std::ranges::stable_sort(seeds, std::greater{}, [&](Row i) { return camera[i] - sample[i]; });
  const Cells cells(raw, kernel.radius());
  std::vector<bool> tried(raw.size());
  for (const Row seed : seeds) {
    if (tried[seed]) continue;
    Place place{{raw[seed].position[0], raw[seed].position[1]}, 0};
    std::array<double, periods> gains{};
    std::array<double, 3> sums{0, 0, 0};
    cells.for_each_near(place.centre, [&](Row i) {
      tried[i] = true;
      if (on_place[i]) return;
      gains[raw[i].frame() * std::int64_t{periods} / frames] += gain[i];
      const double weight = std::max(gain[i], 0.0F);
      sums = {sums[0] + weight * raw[i].position[0], sums[1] + weight * raw[i].position[1],
              sums[2] + weight};
    });
    std::ranges::sort(gains);
    if (std::reduce(gains.begin(), gains.end() - chance_periods) < place_cost) continue;
    place.centre = {sums[0] / sums[2], sums[1] / sums[2]};
    cells.for_each_near(place.centre, [&](Row i) {
      place.blinks += on_place[i] ? 0 : 1;
      on_place[i] = tried[i] = true;
    });
    places.push_back(place);
    job.poll();
  }
}

}  // namespace

StillPlaces find_still_places(LinkedMovie& linked, const Trace& trace, const Kernel& kernel,
                              const Job& job) {
  linked.locate(trace, job);
  Cloud corrected = linked.cloud;
  linked.locate_raw(job);
  Cloud raw = linked.cloud;
  std::vector<Row> index(raw.size());
  std::iota(index.begin(), index.end(), 0);
  std::vector<bool> is_camera(raw.size());
  std::vector<Place> places;
  for (const int step : steps) {
    std::vector<bool> on_place(raw.size());
    mark_places(raw, corrected, linked.movie.frames(),
                long_lag_kernel(linked, kernel, step, raw.size()), on_place, places, job);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < raw.size(); ++i) {
      is_camera[index[i]] = on_place[i];
      if (on_place[i]) continue;
      raw[kept] = raw[i];
      corrected[kept] = corrected[i];
      index[kept++] = index[i];
    }
    raw.resize(kept);
    corrected.resize(kept);
  }

  StillPlaces found;
  std::ranges::stable_sort(places, std::greater{}, &Place::blinks);
  for (const Place& place : places) found.places.push_back(place.centre);
  const Links& links = linked.links;
  const std::vector<Row>& start = linked.movie.frame_start;
  for (std::size_t piece = 0; piece < links.pieces(); ++piece) {
    for (Row row = start[links.cuts[piece]]; row < start[links.cuts[piece + 1]]; ++row) {
      if (!is_camera[links.blink_of(row, piece)]) found.sample_rows.push_back(row);
    }
  }
  return found;
}

std::vector<float> raw_densities(const LinkedMovie& linked, const Kernel& kernel, const Job& job) {
  return densities(linked.cloud, long_lag_kernel(linked, kernel, 0, linked.cloud.size()), job);
}

}  // namespace undrift
