// Traces measured over a movie's rows, and parts of a movie to measure them on.
#pragma once

#include <span>
#include <vector>

#include "data/movie.hpp"
#include "data/trace.hpp"

namespace undrift {

/// Means over the localizations; over the frames if only beads were there.
class Averager {
 public:
  explicit Averager(const Movie& movie) : movie_(movie) {}

  template <class Value>
  double operator()(const Value& value) const {
    const bool empty = movie_.size() == 0;
    double sum = 0;
    for (int t = 0; t < movie_.frames(); ++t) {
      if (empty || movie_.count(t) > 0) sum += (empty ? 1 : movie_.count(t)) * value(t);
    }
    return sum / (empty ? movie_.frames() : static_cast<double>(movie_.size()));
  }

 private:
  const Movie& movie_;
};

/// For each frame, the squared distance between two traces of one axis, without their offset and
/// averaged over about a hundredth of the movie.
std::vector<double> squared_distance(const Movie& movie, std::span<const double> a,
                                     std::span<const double> b);

/// A band across the field's longer side, which moves with `trace` and holds the rows from the
/// share `from` to the share `to`. Bands that do not overlap share no molecule.
Movie band_of(const Movie& movie, const Trace& trace, double from, double to);

}  // namespace undrift
