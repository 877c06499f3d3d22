#include "data/sample.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace undrift {

Cloud take_sample(const Cloud& cloud, const TileSample& tiles, double most, const Job& job,
                  const Trace* trace) {
  const double expected = tiles.share() * static_cast<double>(cloud.size());
  const auto step = static_cast<std::size_t>(expected / most) + 1;
  constexpr std::size_t piece = 1 << 15;
  const std::size_t count = Job::pieces(cloud.size(), step);
  std::vector<Cloud> pieces(Job::pieces(count, piece));
  job.for_ranges(count, piece, [&](std::size_t begin, std::size_t end) {
    Cloud& kept = pieces[begin / piece];
    // Branch-free, since which blinks are in the tiles is not predictable.
    Buffer<Row> held(end - begin);
    std::size_t size = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const Blink& blink = cloud[i * step];
      const auto at = [&](int axis) {
        const double drift = trace != nullptr ? trace->value[axis][blink.frame()] : 0;
        return blink.position[axis] - static_cast<float>(drift);
      };
      held[size] = static_cast<Row>(i * step);
      size += tiles.holds(at(0), at(1)) ? 1 : 0;
    }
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

}  // namespace undrift
