// How localizations become the bins of an image.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "correlation/images.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/scramble.hpp"

namespace undrift::correlation {

using Position = std::array<double, 3>;

inline Position drift_at(const Trace& trace, int frame) {
  return {trace.value[0][frame], trace.value[1][frame],
          trace.dims() == 3 ? trace.value[2][frame] : 0};
}

/// The lateral view is the image in x and y, with the channels laid out far apart. The axial view
/// has z across, and one row for each channel and each narrow column of the sample, so that only
/// localizations of the same structure are compared.
struct View {
  double bin = 1;
  /// The columns' width; 0 for the lateral view.
  double column = 0;

  [[nodiscard]] bool axial() const { return column > 0; }
  [[nodiscard]] int first_axis() const { return axial() ? 2 : 0; }
  [[nodiscard]] int axes() const { return axial() ? 1 : 2; }
  [[nodiscard]] Reach reach(int bins) const { return {bins, axial() ? 0 : bins}; }

  /// The bin of a row after `drift` is subtracted; empty for a z that says nothing. Coordinates
  /// wrap around at Point's limits, which only lays far-out strays over the image.
  [[nodiscard]] std::optional<Point> locate(const Movie& movie, Row row,
                                            const Position& drift) const {
    const auto index = [&](int axis, double size) {
      const double bins = (movie.position[axis][row] - drift[axis]) * (1 / size);
      return static_cast<std::uint32_t>(static_cast<std::int64_t>(bins + 0x1p32));
    };
    const auto channel = static_cast<std::uint32_t>(movie.channel_of(row));
    if (!axial()) {
      constexpr std::uint32_t rows = Point::y_limit / 256;
      return Point{index(0, bin) % Point::x_limit, index(1, bin) % rows + channel * rows};
    }
    if (!Movie::is_known(movie.axial_variance[row])) return std::nullopt;
    const std::uint32_t place = scramble(index(0, column), index(1, column));
    return Point{index(2, bin) % Point::x_limit, (place + channel) % (1U << 22)};
  }
};

}  // namespace undrift::correlation
