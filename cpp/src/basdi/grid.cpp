#include "basdi/grid.hpp"

#include <algorithm>
#include <cmath>

namespace undrift {

void add_log_likelihood(const Image& image, std::span<const GridPoint> points, const Patch& own,
                        const Scoring& scoring, Patch& out) {
  const Patch left_out = scoring.leave_out ? reframe(own, out.box) : Patch(out.box);
  // Summed in batches, since a float that holds thousands of terms drops the small ones.
  constexpr std::size_t batch = 256;
  for (std::size_t first = 0; first < points.size(); first += batch) {
    Patch sum(out.box);
    for (const GridPoint& point : points.subspan(first, std::min(batch, points.size() - first))) {
      if (!point.scored) continue;
      image.add_log(point.layer, point.pixel, left_out, 1 / scoring.background[point.layer],
                    scoring.flatten, sum);
    }
    for (std::size_t i = 0; i < sum.values.size(); ++i) {
      out.values[i] += scoring.temperature * sum.values[i];
    }
  }
}

void maximize(const GridPoints& grid, std::span<const Patch> posteriors, double smoothing,
              Image& image, const Job& job) {
  job.for_each(image.shards(), [&](std::size_t shard) { image.clear(shard); });
  // A batch adds about this many values, so that it can be cancelled soon and its patches are few.
  constexpr double batch_work = 1 << 26;
  constexpr double least_points = 32;
  const double margin = 6 * std::sqrt(smoothing);
  std::vector<Patch> smoothed;
  for (std::size_t first = 0, end = 0; first < grid.bins(); first = end) {
    double work = 0;
    for (; end < grid.bins() && work < batch_work; ++end) {
      const Box& box = posteriors[end].box;
      work += (box.stride() + margin) * (box.height + (grid.flat ? lanes : margin)) *
              std::max(static_cast<double>(grid.bin(end).size()), least_points);
    }
    smoothed.resize(end - first);
    job.for_each(smoothed.size(), [&](std::size_t i) {
      if (!grid.bin(first + i).empty()) {
        smoothed[i] = blur(posteriors[first + i], smoothing, grid.flat);
      }
    });
    const std::size_t stop = grid.bin_start[end];
    const std::size_t piece =
        Job::pieces(stop - grid.bin_start[first], static_cast<std::size_t>(work / batch_work + 1));
    for (std::size_t begin = grid.bin_start[first]; begin < stop; begin += piece) {
      job.for_each(image.shards(), [&](std::size_t shard) {
        std::size_t bin = first;
        for (std::size_t i = begin; i < std::min(begin + piece, stop); ++i) {
          while (grid.bin_start[bin + 1] <= i) ++bin;
          const GridPoint& point = grid.points[i];
          image.add(point.layer, point.pixel, smoothed[bin - first], static_cast<int>(shard));
        }
      });
      job.poll();
    }
  }
}

}  // namespace undrift
