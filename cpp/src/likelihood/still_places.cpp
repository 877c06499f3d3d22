#include "likelihood/still_places.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "likelihood/camera_pull.hpp"
#include "likelihood/neighbourhood.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

// In log-likelihood: what a place must gain at the least, and what is enough whatever the mirror
// shows.
constexpr double least_gain = 2.5;
constexpr double decisive_gain = 40;
// What each blink must gain first. A rim, the field's too, gives a little to very many.
constexpr float gain_of_rim = 0.25F;
// Of the places that are kept: how many may be false.
constexpr double false_share = 0.15;
// Two molecules that pass one place at different times also gain, but only at those times. So of
// this many periods of the movie, the best few do not count.
constexpr int periods = 12;
constexpr int chance_periods = 3;
// Pixels are sought with the narrowest kernel, and specks with ones this many steps wider each.
constexpr int stride = 3;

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
  double gain;
  std::vector<Row> blinks;
};

// The places that are sharper in `cloud` than in the image whose densities are `sample`, by falling
// gain.
std::vector<Place> find_places(const Cloud& cloud, const std::vector<float>& sample, int frames,
                               const Kernel& kernel, const Job& job) {
  const std::vector<float> own = densities(cloud, kernel, job);
  std::vector<float> gain(cloud.size());
  std::vector<Row> seeds;
  for (Row i = 0; i < cloud.size(); ++i) {
    gain[i] = std::log((kernel.background + own[i]) / (kernel.background + sample[i]));
    if (gain[i] > 0.5F) seeds.push_back(i);
  }
  std::ranges::stable_sort(seeds, std::greater{}, [&](Row i) { return own[i] - sample[i]; });
  const Cells cells(cloud, kernel.radius());
  std::vector<bool> tried(cloud.size()), taken(cloud.size());
  std::vector<Place> places;
  for (const Row seed : seeds) {
    if (tried[seed]) continue;
    std::array<double, periods> gains{};
    std::array<double, 3> sums{0, 0, 0};
    cells.for_each_near({cloud[seed].position[0], cloud[seed].position[1]}, [&](Row i) {
      tried[i] = true;
      if (taken[i]) return;
      gains[cloud[i].frame() * std::int64_t{periods} / frames] += gain[i] - gain_of_rim;
      const double weight = std::max(gain[i], 0.0F);
      sums = {sums[0] + weight * cloud[i].position[0], sums[1] + weight * cloud[i].position[1],
              sums[2] + weight};
    });
    std::ranges::sort(gains);
    Place place{{sums[0] / sums[2], sums[1] / sums[2]},
                std::reduce(gains.begin(), gains.end() - chance_periods),
                {}};
    if (place.gain < least_gain) continue;
    cells.for_each_near(place.centre, [&](Row i) {
      if (!taken[i]) place.blinks.push_back(i);
      taken[i] = tried[i] = true;
    });
    places.push_back(std::move(place));
    job.poll();
  }
  std::ranges::stable_sort(places, std::greater{}, &Place::gain);
  return places;
}

// The number of `places` that can be kept with no more than `false_share` of them false.
std::size_t count_true(const std::vector<Place>& places, const std::vector<Place>& mirrored) {
  std::size_t kept = 0;
  std::size_t rivals = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    while (rivals < mirrored.size() && mirrored[rivals].gain >= places[i].gain) ++rivals;
    const bool few_false =
        static_cast<double>(rivals + 1) <= false_share * static_cast<double>(i + 1);
    if (few_false || places[i].gain >= decisive_gain) kept = i + 1;
  }
  return kept;
}

}  // namespace

StillPlaces find_still_places(LinkedMovie& linked, const Trace& trace, const Kernel& kernel,
                              const Job& job) {
  linked.locate(trace, job);
  const int frames = linked.movie.frames();
  std::vector<bool> is_camera(linked.cloud.size());
  std::vector<Place> all;
  for (int step = 0; step <= std::max(kernel.step, 1) + stride; step += stride) {
    std::vector<Row> index;
    Cloud cloud;
    for (Row i = 0; i < linked.cloud.size(); ++i) {
      if (is_camera[i]) continue;
      index.push_back(i);
      cloud.push_back(linked.cloud[i]);
    }
    const Kernel sized = long_lag_kernel(linked, kernel, step, cloud.size());
    const std::vector<float> sample = densities(cloud, sized, job);
    shift_along(cloud, trace, 1);
    std::vector<Place> places = find_places(cloud, sample, frames, sized, job);
    if (places.empty()) continue;
    shift_along(cloud, trace, -2);
    places.resize(count_true(places, find_places(cloud, sample, frames, sized, job)));
    for (Place& place : places) {
      for (const Row i : place.blinks) is_camera[index[i]] = true;
      all.push_back(std::move(place));
    }
  }

  StillPlaces found;
  std::ranges::stable_sort(all, std::greater{},
                           [](const Place& place) { return place.blinks.size(); });
  for (const Place& place : all) found.places.push_back(place.centre);
  const Links& links = linked.links;
  const std::vector<Row>& start = linked.movie.frame_start;
  for (std::size_t piece = 0; piece < links.pieces(); ++piece) {
    for (Row row = start[links.cuts[piece]]; row < start[links.cuts[piece + 1]]; ++row) {
      if (!is_camera[links.blink_of(row, piece)]) found.sample_rows.push_back(row);
    }
  }
  return found;
}

// A third of the blinks judge the others. They get a time of their own, so that only they are seen.
Busyness measure_busyness(const LinkedMovie& linked, const Kernel& kernel, const Job& job) {
  Cloud cloud = linked.cloud;
  for (Row i = 0; i < cloud.size(); ++i) cloud[i].time = scramble(i, 0) % 3 == 0 ? 1 : 0;
  Kernel narrow = long_lag_kernel(linked, kernel, 1, cloud.size());
  narrow.blind_frames = 0.5F;
  const std::vector<float> density = densities(cloud, narrow, job);
  Busyness judged;
  for (Row i = 0; i < cloud.size(); ++i) {
    if (cloud[i].time > 0) continue;
    judged.blinks.push_back(linked.cloud[i]);
    judged.density.push_back(density[i]);
  }
  return judged;
}

}  // namespace undrift
