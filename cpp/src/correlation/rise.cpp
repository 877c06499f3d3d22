#include <algorithm>
#include <cmath>

#include "undrift/correlation.hpp"

namespace undrift {

std::vector<double> rise(const Drift& a, const Drift& b) {
  const bool by_frame = a.has_frames && b.has_frames;
  if (!by_frame && (a.times.size() != a.frames() || b.times.empty())) {
    throw Error("one trace is in frames and the other in seconds, so they cannot be compared");
  }
  const auto shared = [&](std::size_t row, std::int64_t frame) {
    if (!by_frame) return a.times[row] >= b.times.front() && a.times[row] <= b.times.back();
    return frame >= b.first_frame && frame - b.first_frame < static_cast<std::int64_t>(b.frames());
  };
  std::vector<double> result;
  for (int axis = 0; axis < std::min(a.dims, b.dims); ++axis) {
    double count = 0;
    double mean = 0;
    double squares = 0;
    for (std::size_t row = 0; row < a.frames(); ++row) {
      const std::int64_t frame = a.first_frame + static_cast<std::int64_t>(row);
      if (!shared(row, frame)) continue;
      const double other = (by_frame ? b.at(frame) : b.at_time(a.times[row]))[axis];
      const double difference = a.at(frame)[axis] - other;
      const double off = difference - mean;
      mean += off / ++count;
      squares += off * (difference - mean);
    }
    if (count == 0)
      throw Error(by_frame ? "the two traces share no frame" : "the two traces share no time");
    result.push_back(std::sqrt(squares / count));
  }
  return result;
}

}  // namespace undrift
