#include "data/field.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "runtime/numbers.hpp"

namespace undrift {

Field::Field(const Movie& movie) {
  constexpr std::size_t sample_size = 8192;
  constexpr double stray_share = 0.001;
  std::vector<float> sample;
  for (int axis = 0; axis < movie.dims && movie.size() > 0; ++axis) {
    sample.clear();
    for (std::size_t k = 0; k < std::min(sample_size, movie.size()); ++k) {
      const bool all = movie.size() <= sample_size;
      sample.push_back(movie.position[axis][all ? k : scramble(k, 0) % movie.size()]);
    }
    low[axis] = quantile(sample, stray_share);
    high[axis] = std::max(quantile(sample, 1 - stray_share),
                          low[axis] + static_cast<float>(movie.precision[axis]));
  }
}

// The tiles form a slanted lattice, which covers the field more evenly than a random choice.
TileSample::TileSample(const Field& field, double share, float least_side, double tiles) {
  const double side = std::max<double>(field.side() * std::sqrt(share / tiles), least_side);
  per_side_ = static_cast<float>(1 / side);
  // However dense the field, a few tiles must fall on it.
  const double most = square(field.side() / side) / 4;
  period_ = std::max<std::int64_t>(1, std::llround(std::min(1 / share, most)));
  skip_ = std::llround(std::sqrt(period_)) + 1;
  while (std::gcd(skip_, period_) != 1) ++skip_;
  reciprocal_ = ~std::uint64_t{0} / period_ + 1;
}

}  // namespace undrift
