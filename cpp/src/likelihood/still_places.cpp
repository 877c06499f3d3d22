#include "likelihood/still_places.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "likelihood/camera_pull.hpp"
#include "likelihood/edges.hpp"
#include "likelihood/neighbourhood.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

// In log-likelihood: what a place must gain at the least. One that gains much more, and many times
// what any does in the mirror, needs no others beside it.
constexpr double least_gain = 2.5;
constexpr double lone_gain = 20;
constexpr double lone_lead = 4;
// Of the places that are kept: how many may be false.
constexpr double false_share = 0.15;
// Two molecules that pass one place at different times also gain, but only at those times. So of
// this many periods of the movie, the best few do not count.
constexpr int periods = 12;
constexpr int chance_periods = 3;
// A pixel's fits can scatter less than a molecule's, so the narrowest kernel has this much of their
// variance. Specks are sought with ones this many steps wider each.
constexpr float narrowest = 1.0F / 3;
constexpr int stride = 3;
// A place is sought around a blink that sees this many times the background.
constexpr float seed_density = 1.5F;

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

// The places that are sharper in `cloud` than in the image whose densities are `sample`, by falling
// gain.
std::vector<StillPlace> find_places(const Cloud& cloud, const std::vector<float>& sample,
                                    int frames, const Kernel& kernel, const Job& job) {
  const std::vector<float> own = densities(cloud, kernel, job);
  std::vector<float> gain(cloud.size());
  std::vector<Row> seeds;
  for (Row i = 0; i < cloud.size(); ++i) {
    if (cloud[i].at_edge) continue;
    gain[i] = std::log((kernel.background + own[i]) / (kernel.background + sample[i]));
    if (gain[i] > 0 && own[i] > seed_density * kernel.background) seeds.push_back(i);
  }
  std::ranges::stable_sort(seeds, std::greater{}, [&](Row i) { return own[i] - sample[i]; });
  if (seeds.empty()) return {};
  const Cells cells(cloud, kernel.radius());
  std::vector<bool> tried(cloud.size()), taken(cloud.size());
  std::vector<StillPlace> places;
  for (const Row seed : seeds) {
    if (tried[seed]) continue;
    std::array<double, periods> gains{};
    std::array<double, 3> sums{0, 0, 0};
    cells.for_each_near({cloud[seed].position[0], cloud[seed].position[1]}, [&](Row i) {
      tried[i] = true;
      if (taken[i]) return;
      gains[cloud[i].frame() * std::int64_t{periods} / frames] += gain[i];
      const double weight = std::max(gain[i], 0.0F);
      sums = {sums[0] + weight * cloud[i].position[0], sums[1] + weight * cloud[i].position[1],
              sums[2] + weight};
    });
    std::ranges::sort(gains);
    StillPlace place{{sums[0] / sums[2], sums[1] / sums[2]},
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
  std::ranges::stable_sort(places, std::greater{}, &StillPlace::gain);
  return places;
}

// The number of `places` that can be kept with no more than `false_share` of them false.
std::size_t count_true(const std::vector<StillPlace>& places,
                       const std::vector<StillPlace>& mirrored) {
  const double alone = std::max(lone_gain, mirrored.empty() ? 0 : lone_lead * mirrored[0].gain);
  std::size_t kept = 0;
  std::size_t rivals = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    while (rivals < mirrored.size() && mirrored[rivals].gain >= places[i].gain) ++rivals;
    const bool few_false =
        static_cast<double>(rivals + 1) <= false_share * static_cast<double>(i + 1);
    if (few_false || places[i].gain >= alone) kept = i + 1;
  }
  return kept;
}

}  // namespace

std::vector<StillPlace> find_still_places(const LinkedMovie& linked, Cloud cloud,
                                          const Trace& trace, const Kernel& kernel,
                                          const Job& job) {
  Kernel plain = kernel;
  plain.poor_variance = plain.typical_variance *= narrowest;
  for (Blink& blink : cloud) blink.variance[0] = plain.typical_variance / 2;
  std::vector<Row> index(cloud.size());
  std::iota(index.begin(), index.end(), 0);
  const int frames = linked.movie.frames();
  std::vector<StillPlace> all;
  for (int step = 0; step <= kernel.step + 2 * stride - 1; step += stride) {
    const Kernel sized = long_lag_kernel(linked, plain, step, cloud.size());
    mark_edges(cloud, linked.field, trace, sized.radius(), job);
    const std::vector<float> sample = densities(cloud, sized, job);
    const auto places_at = [&](double times) {
      Cloud shifted = cloud;
      shift_along(shifted, trace, times);
      return find_places(shifted, sample, frames, sized, job);
    };
    std::vector<StillPlace> places = places_at(1);
    if (count_true(places, {}) == 0) continue;
    places.resize(count_true(places, places_at(-1)));
    std::vector<bool> taken(cloud.size());
    for (StillPlace& place : places) {
      for (Row& i : place.blinks) {
        taken[i] = true;
        i = index[i];
      }
      all.push_back(std::move(place));
    }
    std::size_t kept = 0;
    for (std::size_t i = 0; i < cloud.size(); ++i) {
      if (taken[i]) continue;
      cloud[kept] = cloud[i];
      index[kept++] = index[i];
    }
    cloud.resize(kept);
  }
  return all;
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
