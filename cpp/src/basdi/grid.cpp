#include "basdi/grid.hpp"

#include <algorithm>
#include <cmath>

namespace undrift {

void add_log_likelihood(const Image& image, std::span<const GridPoint> points, const Patch& own,
                        const Scoring& scoring, Patch& out) {
  const bool leaves_out = scoring.leave_out && !own.values.empty();
  image.add_logs(points, leaves_out ? reframe(own, out.box) : Patch(), scoring.background,
                 scoring.flatten, out);
  if (scoring.temperature != 1) out.scale(scoring.temperature);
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
        for (std::size_t bin = first; bin < end; ++bin) {
          const std::size_t from = std::max<std::size_t>(grid.bin_start[bin], begin);
          const std::size_t to = std::min<std::size_t>(grid.bin_start[bin + 1], begin + piece);
          if (from >= to) continue;
          image.add(std::span(grid.points).subspan(from, to - from), smoothed[bin - first],
                    static_cast<int>(shard));
        }
      });
      job.poll();
    }
  }
}

}  // namespace undrift
