#include "data/binning.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace undrift {

int sparse_binning(const Movie& movie) {
  constexpr int least_bins = 1000;
  constexpr double most_rows = 4;
  // The rate of rows is measured over this many parts of them.
  constexpr std::size_t parts = 16;
  double binning = movie.frames() / static_cast<double>(least_bins);
  const std::size_t rows = movie.size() / parts;
  for (std::size_t part = 0; part < parts && rows > 0; ++part) {
    const int frames = movie.frame_of((part + 1) * rows - 1) - movie.frame_of(part * rows) + 1;
    binning = std::min(binning, most_rows * frames / static_cast<double>(rows));
  }
  return std::max(static_cast<int>(binning), 1);
}

Movie binned(Movie movie, int binning) {
  std::vector<Row> starts;
  for (int t = 0; t < movie.frames(); t += binning) starts.push_back(movie.frame_start[t]);
  starts.push_back(movie.frame_start.back());
  movie.frame_start = std::move(starts);
  movie.clock = nullptr;
  return movie;
}

Trace binned(const Trace& trace, int binning) {
  Trace bins(trace.dims(), static_cast<int>(Job::pieces(trace.frames(), binning)));
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (int bin = 0; bin < bins.frames(); ++bin)
      bins.value[axis][bin] =
          trace.value[axis][std::min(bin * binning + binning / 2, trace.frames() - 1)];
  }
  return bins;
}

Trace unbinned(const Trace& trace, int binning, int frames) {
  Trace fine(trace.dims(), frames);
  const int last = trace.frames() - 1;
  const auto jumps_to = [&](int bin) { return std::ranges::binary_search(trace.jumps, bin); };
  for (int axis = 0; axis < trace.dims(); ++axis) {
    const std::vector<double>& value = trace.value[axis];
    for (int bin = 0; bin <= last; ++bin) {
      const double before = bin > 0 && !jumps_to(bin) ? value[bin] - value[bin - 1] : 0;
      const double after = bin < last && !jumps_to(bin + 1) ? value[bin + 1] - value[bin] : 0;
      for (int t = bin * binning; t < std::min((bin + 1) * binning, frames); ++t) {
        const double lag = (t + 0.5) / binning - (bin + 0.5);
        fine.value[axis][t] = value[bin] + lag * (lag < 0 ? before : after);
        fine.variance[axis][t] = trace.variance[axis][bin];
      }
    }
  }
  for (const int jump : trace.jumps) fine.jumps.push_back(jump * binning);
  return fine;
}

}  // namespace undrift
