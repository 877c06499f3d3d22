#include "likelihood/still_places.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "data/cell_index.hpp"
#include "data/compare.hpp"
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
// Of a kernel's width: a trace that moves less leaves a place as sharp as it was.
constexpr double least_motion = 0.25;
// A place is sought around a blink that sees this many times the background.
constexpr float seed_density = 1.5F;
// More blinks than this are only searched once places have been seen, so the mirror will be needed.
constexpr std::size_t expecting_blinks = 40'000;

std::vector<float> densities(const Cloud& cloud, const Kernel& kernel, const Job& job) {
  return Neighbourhood(cloud, 2, kernel, job, Purpose::check).densities(job);
}

// By falling `excess`, which is positive, to within a tenth.
std::vector<Row> rank_roughly(const std::vector<std::pair<float, Row>>& excess) {
  constexpr int dropped_bits = 20;
  constexpr Row ranks = 1U << (31 - dropped_bits);
  const auto rank = [](float value) {
    return ~std::bit_cast<Row>(value) >> dropped_bits & (ranks - 1);
  };
  std::vector<Row> next(ranks), ranked(excess.size());
  for (const auto& [value, index] : excess) ++next[rank(value)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
  for (const auto& [value, index] : excess) ranked[next[rank(value)]++] = index;
  return ranked;
}

// The places that are sharper in `cloud` than in the image whose densities are `sample`, by falling
// gain.
std::vector<StillPlace> find_places(const Cloud& cloud, const std::vector<float>& sample,
                                    int frames, const Kernel& kernel, const Job& job) {
  const std::vector<float> own = densities(cloud, kernel, job);
  std::vector<float> gain(cloud.size());
  std::vector<std::pair<float, Row>> seeds;
  for (std::size_t i = 0; i < gain.size(); ++i)
    gain[i] = (kernel.background + own[i]) / (kernel.background + sample[i]);
  kernels().take_logarithms(gain.data(), gain.size(), 1);
  // Branch-free, since which blinks are seeds is not predictable.
  seeds.resize(cloud.size());
  std::size_t count = 0;
  for (Row i = 0; i < cloud.size(); ++i) {
    gain[i] *= static_cast<float>(!cloud[i].at_edge);
    seeds[count] = {own[i] - sample[i], i};
    count += (gain[i] > 0 ? 1U : 0U) & (own[i] > seed_density * kernel.background ? 1U : 0U);
  }
  seeds.resize(count);
  if (seeds.empty()) return {};
  const float radius = kernel.radius();
  const CellIndex cells(cloud, 2 * radius);
  const auto for_each_near = [&](float x, float y, const auto& visit) {
    cells.for_each_near(x, y, radius, [&](const CellIndex::Entry& other) {
      if (square(other.x - x) + square(other.y - y) < square(radius)) visit(other.index);
    });
  };
  const double per_frame = periods / static_cast<double>(frames);
  std::vector<std::uint8_t> tried(cloud.size()), taken(cloud.size());
  std::vector<StillPlace> places;
  for (const Row seed : rank_roughly(seeds)) {
    if (tried[seed] != 0) continue;
    std::array<double, periods> gains{};
    std::array<double, 3> sums{0, 0, 0};
    for_each_near(cloud[seed].position[0], cloud[seed].position[1], [&](Row i) {
      tried[i] = 1;
      if (taken[i] != 0) return;
      gains[static_cast<int>(cloud[i].frame() * per_frame)] += gain[i];
      const double weight = std::max(gain[i], 0.0F);
      sums = {sums[0] + weight * cloud[i].position[0], sums[1] + weight * cloud[i].position[1],
              sums[2] + weight};
    });
    if (std::reduce(gains.begin(), gains.end()) < least_gain) continue;
    std::ranges::sort(gains);
    StillPlace place{{sums[0] / sums[2], sums[1] / sums[2]},
                     std::reduce(gains.begin(), gains.end() - chance_periods),
                     {}};
    if (place.gain < least_gain) continue;
    for_each_near(static_cast<float>(place.centre[0]), static_cast<float>(place.centre[1]),
                  [&](Row i) {
                    if (taken[i] == 0) place.blinks.push_back(i);
                    taken[i] = tried[i] = 1;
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
  const double motion = lateral_motion(linked.movie, trace);
  std::vector<StillPlace> all;
  for (int step = 0; step <= kernel.step + 2 * stride - 1; step += stride) {
    const Kernel sized = long_lag_kernel(linked, plain, step, cloud.size());
    if (motion < least_motion * sized.width()) break;
    mark_edges(cloud, linked.field, trace, sized.radius(), job);
    const std::vector<float> sample = densities(cloud, sized, job);
    const auto places_at = [&](double times) {
      Cloud shifted = cloud;
      shift_along(shifted, trace, times);
      return find_places(shifted, sample, frames, sized, job);
    };
    std::vector<StillPlace> places, mirrored;
    if (cloud.size() > expecting_blinks) {
      job.run_all([&] { places = places_at(1); }, [&] { mirrored = places_at(-1); });
    } else if (places = places_at(1); count_true(places, {}) > 0) {
      mirrored = places_at(-1);
    }
    places.resize(count_true(places, mirrored));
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

void Busyness::add_quiet(float limit, Cloud& quiet) const {
  for (std::size_t i = 0; i < blinks.size(); ++i) {
    if (density[i] <= limit) quiet.push_back(blinks[i]);
  }
}

// Each part gets a time of its own, so that it sees only the other.
std::array<Busyness, 2> measure_busyness(const LinkedMovie& linked, const Kernel& kernel,
                                         const Job& job) {
  Cloud cloud = linked.cloud;
  for (Row i = 0; i < cloud.size(); ++i) cloud[i].time = scramble(i, 0) % 3 == 0 ? 1 : 0;
  Kernel narrow = long_lag_kernel(linked, kernel, 1, cloud.size());
  narrow.blind_frames = 0.5F;
  const std::vector<float> density = densities(cloud, narrow, job);
  std::array<Busyness, 2> parts;
  for (Busyness& part : parts) {
    part.blinks.reserve(cloud.size());
    part.density.reserve(cloud.size());
  }
  for (Row i = 0; i < cloud.size(); ++i) {
    Busyness& part = parts[cloud[i].frame()];
    part.blinks.push_back(linked.cloud[i]);
    part.density.push_back(density[i] / (1 + cloud[i].time));
  }
  return parts;
}

}  // namespace undrift
