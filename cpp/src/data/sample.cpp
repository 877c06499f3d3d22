#include "data/sample.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/wide.hpp"

namespace undrift {

Cloud take_sample(const Cloud& cloud, const TileSample& tiles, double most, const Job& job,
                  const Trace* trace) {
  const double expected = tiles.share() * static_cast<double>(cloud.size());
  const auto step = static_cast<std::size_t>(expected / most) + 1;
  if (tiles.whole() && step == 1) return cloud;
  constexpr std::size_t piece = 1 << 14;
  const std::size_t count = Job::pieces(cloud.size(), step);
  std::vector<Cloud> pieces(Job::pieces(count, piece));
  job.for_ranges(count, piece, [&](std::size_t begin, std::size_t end) {
    Cloud& kept = pieces[begin / piece];
    // Branch-free, since which blinks are in the tiles is not predictable.
    Buffer<Row> held(end - begin);
    std::size_t size = 0;
    with_wide_vectors([&] {
      constexpr std::size_t block = 128;
      std::array<std::array<float, block>, 2> at;
      std::array<std::uint32_t, block> holds;
      for (std::size_t first = begin; first < end; first += block) {
        const std::size_t length = std::min(block, end - first);
        for (std::size_t i = 0; i < length; ++i) {
          const Blink& blink = cloud[(first + i) * step];
          for (int axis = 0; axis < 2; ++axis) {
            const double drift = trace != nullptr ? trace->value[axis][blink.frame()] : 0;
            at[axis][i] = blink.position[axis] - static_cast<float>(drift);
          }
        }
        for (std::size_t i = 0; i < length; ++i) holds[i] = tiles.holds(at[0][i], at[1][i]) ? 1 : 0;
        for (std::size_t i = 0; i < length; ++i) {
          held[size] = static_cast<Row>((first + i) * step);
          size += holds[i];
        }
      }
    });
    kept.resize(size);
    for (std::size_t i = 0; i < size; ++i) kept[i] = cloud[held[i]];
  });
  Cloud sample;
  sample.reserve(std::transform_reduce(pieces.begin(), pieces.end(), std::size_t{0}, std::plus{},
                                       [](const Cloud& kept) { return kept.size(); }));
  for (const Cloud& kept : pieces) sample.insert(sample.end(), kept.begin(), kept.end());
  return sample;
}

Cloud thin_evenly(const Cloud& cloud, std::size_t count) {
  const std::size_t step = std::min<std::size_t>(cloud.size() / count + 1, 32);
  Cloud sample(cloud.size() / step);
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = cloud[i * step + scramble(i, 0) % step];
  return sample;
}

Movie movie_of(const Cloud& blinks, const Movie& movie, int length) {
  Movie out;
  out.dims = movie.dims;
  out.channels = movie.channels;
  out.extent = movie.extent;
  out.precision = movie.precision;
  out.frame_start.assign(Job::pieces(movie.frames(), length) + 1, 0);
  Cloud sorted = blinks;
  std::ranges::stable_sort(sorted, {}, [&](const Blink& blink) {
    return std::pair{blink.frame() / length, blink.position[1]};
  });
  for (const Blink& blink : sorted) {
    ++out.frame_start[blink.frame() / length + 1];
    for (int axis = 0; axis < out.dims; ++axis) out.position[axis].push_back(blink.position[axis]);
    out.lateral_variance.push_back(blink.variance[0]);
    if (out.dims == 3) out.axial_variance.push_back(blink.variance[1]);
    if (out.channels > 1) out.channel.push_back(static_cast<std::uint8_t>(blink.layer));
  }
  std::partial_sum(out.frame_start.begin(), out.frame_start.end(), out.frame_start.begin());
  return out;
}

}  // namespace undrift
