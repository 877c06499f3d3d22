#include "data/compare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/field.hpp"
#include "kernels/wide.hpp"
#include "runtime/numbers.hpp"

namespace undrift {
namespace {

// Of a series over the rows, and the mean of another. Frames without rows may hold anything.
template <class Value, class Other>
Size average(const Movie& movie, const Value& value, const Other& other) {
  const Row least = movie.size() == 0 ? 1 : 0;
  const int frames = movie.frames();
  const Row* start = movie.frame_start.data();
  const double origin = value(least > 0 ? 0 : movie.frame_of(0));
  const Size sums = with_wide_vectors([=] {
    double sum = 0, squares = 0, others = 0;
#pragma omp simd reduction(+ : sum, squares, others)
    for (int t = 0; t < frames; ++t) {
      const double weight = static_cast<int>(start[t + 1] - start[t] + least);
      const double offset = value(t) - origin;
      const double term = weight * other(t);
      const double own = weight > 0 ? offset : 0;
      sum += weight * own;
      squares += weight * own * own;
      others += weight > 0 ? term : 0;
    }
    return Size{sum, squares, others};
  });
  const auto count = static_cast<double>(least > 0 ? frames : movie.size());
  const double mean = sums.mean / count;
  return {origin + mean, std::max(sums.motion / count - square(mean), 0.0), sums.error / count};
}

Size difference(const Movie& movie, std::span<const double> a, std::span<const double> b) {
  return average(movie, [=](int t) { return a[t] - b[t]; }, [](int) { return 0.0; });
}

}  // namespace

std::array<Size, 3> measure(const Movie& movie, const Trace& trace) {
  std::array<Size, 3> sizes{};
  for (int axis = 0; axis < trace.dims(); ++axis) {
    const double* value = trace.value[axis].data();
    const double* variance = trace.variance[axis].data();
    sizes[axis] =
        average(movie, [=](int t) { return value[t]; }, [=](int t) { return variance[t]; });
  }
  return sizes;
}

double lateral_distance(const Movie& movie, const Trace& a, const Trace& b) {
  return std::sqrt(difference(movie, a.value[0], b.value[0]).motion +
                   difference(movie, a.value[1], b.value[1]).motion);
}

double lateral_motion(const Movie& movie, const Trace& trace) {
  const auto motion = [&](std::span<const double> value) {
    return average(movie, [=](int t) { return value[t]; }, [](int) { return 0.0; }).motion;
  };
  return std::sqrt(motion(trace.value[0]) + motion(trace.value[1]));
}

double share_of_rows(const Movie& movie, std::span<const Interval> runs) {
  double rows = 0;
  for (const Interval run : runs) rows += movie.frame_start[run.end] - movie.frame_start[run.begin];
  return rows / std::max(static_cast<double>(movie.size()), 1.0);
}

std::vector<double> squared_distance(const Movie& movie, std::span<const double> a,
                                     std::span<const double> b) {
  const double offset = difference(movie, a, b).mean;
  std::vector<double> squares(a.size());
  for (std::size_t t = 0; t < a.size(); ++t) squares[t] = square(a[t] - b[t] - offset);
  const double decay = std::exp(-100.0 / movie.frames());
  const std::vector<double> weights = exponential_sums(std::vector<double>(a.size(), 1), decay);
  const std::vector<double> nearby = exponential_sums(squares, decay);
  // A short excursion must not be averaged away.
  for (std::size_t t = 0; t < a.size(); ++t)
    squares[t] = std::max(nearby[t] / weights[t], squares[t] / 4);
  return squares;
}

Movie band_of(const Movie& movie, const Trace& trace, double from, double to) {
  const Field field(movie);
  const int axis = field.width(0) > field.width(1) ? 0 : 1;
  const auto place = [&](Row row, int t) {
    return movie.position[axis][row] - trace.value[axis][t];
  };
  std::vector<double> places;
  for (std::size_t row = 0; row < movie.size(); row += movie.size() / 4096 + 1) {
    places.push_back(place(row, movie.frame_of(row)));
  }
  constexpr double endless = std::numeric_limits<double>::infinity();
  const double low = from > 0 ? quantile(places, from) : -endless;
  const double high = to < 1 ? quantile(places, to) : endless;
  std::vector<Row> rows;
  rows.reserve(static_cast<std::size_t>(1.1 * (to - from) * static_cast<double>(movie.size())));
  for (int t = 0; t < movie.frames(); ++t) {
    // Branch-free, since which rows are in the band is not predictable.
    std::size_t kept = rows.size();
    rows.resize(kept + movie.count(t));
    for (Row row = movie.frame_start[t]; row < movie.frame_start[t + 1]; ++row) {
      rows[kept] = row;
      kept += (place(row, t) >= low ? 1U : 0U) & (place(row, t) < high ? 1U : 0U);
    }
    rows.resize(kept);
  }
  return movie.select(rows);
}

Movie part_of(const Movie& movie, Interval frames) {
  std::vector<Row> rows(movie.frame_start[frames.end] - movie.frame_start[frames.begin]);
  std::iota(rows.begin(), rows.end(), movie.frame_start[frames.begin]);
  Movie part = movie.select(rows);
  part.frame_start = {part.frame_start.begin() + frames.begin,
                      part.frame_start.begin() + frames.end + 1};
  part.first_frame += frames.begin;
  return part;
}

Movie without_z(const Movie& movie) {
  Movie flat = movie;
  flat.dims = 2;
  flat.position[2] = flat.axial_variance = flat.stated_variance[1] = Buffer<float>();
  return flat;
}

}  // namespace undrift
