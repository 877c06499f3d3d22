// The settings that every method shares. Lengths are nm.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "undrift/deformation.hpp"

namespace undrift {

/// Where the trace is zero. The offset of a trace cannot be known from the data.
enum class Zero { first, mean, last };

/// A rectangle in x and y, before correction.
struct Region {
  std::array<double, 2> low{};
  std::array<double, 2> high{};

  [[nodiscard]] bool holds(double x, double y) const {
    return x >= low[0] && x <= high[0] && y >= low[1] && y <= high[1];
  }
};

/// Is told the current stage and the share of it that is done. Return false to cancel: the
/// estimate then throws an Error of kind `cancelled`. It is only called on the calling thread.
using Progress = std::function<bool(std::string_view stage, double done)>;

struct Options {
  /// 0 takes OpenMP's default. The result is the same for any number.
  int threads = 0;
  Zero zero = Zero::first;
  /// Where the movie is known to run beyond its localizations, the trace covers these frames too.
  std::optional<std::int64_t> first_frame;
  std::optional<std::int64_t> last_frame;
  /// Localizations inside these regions are left out.
  std::vector<Region> exclude;
  /// Leave out beads too, for a trace from the molecules alone.
  bool exclude_beads = false;
  Progress progress;
  /// How the sample may move. Without it, the default estimator and `align` take the richest model
  /// that the data call for. The other methods are rigid, and refuse any other.
  std::optional<Model> model{};
  /// As `first_frame` and `last_frame`, in seconds, for a table without frames.
  std::optional<double> first_time{};
  std::optional<double> last_time{};
};

}  // namespace undrift
