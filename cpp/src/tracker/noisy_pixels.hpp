// Tells the rows of the camera's noisy pixels from those of the sample.
//
// Each row joins a place in raw coordinates, which keeps log-likelihood ratios for being a pixel. A
// pixel is a point, unlike a patch of structure; it neither blinks nor drifts, unlike a site.
//
// A tracker that follows the pixels sees no drift, and could never tell them by it. So a point is
// left out until it shows that it is a site, and not the other way round.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "tracker/point.hpp"
#include "undrift/drift.hpp"

namespace undrift::tracking {

class NoisyPixels {
 public:
  NoisyPixels() : cells_(std::size_t{side} * side) {}

  /// Forgets all places if they were found at quite another lateral precision.
  void set_precision(double precision);

  /// Begins a lit frame. `drift` includes the commanded moves, and is missing while the sample is
  /// lost. `area` is the field's.
  void next_frame(const std::optional<Estimate>& drift, float area);
  /// Fetches the memory that `claims` will need.
  void expect(const Point& point);
  /// Takes a raw row, and returns whether it is to be left out.
  bool claims(const Point& point);

  /// The places that are surely the camera's, unless they hold too few rows to matter.
  [[nodiscard]] std::optional<CameraMark> found(const Vector& origin) const;

 private:
  static constexpr unsigned side = 256;

  struct Place {
    /// Means over its recent rows. The drift is NaN until it is known.
    std::array<float, 2> position{}, drift{};
    float rows = 0;
    /// In lit frames.
    int first = 0;
    int last = 0;
    /// The log-likelihood ratios, from the scatter of its rows, their times and the drift.
    float pointlike = 0;
    float unblinking = 0;
    float still = 0;
  };
  using Cell = std::array<Place, 4>;

  std::array<Cell*, 4> cells_near(const Point& point);
  Place* place_of(const Point& point);
  void store(const Place& place);
  void weigh_time(Place& place);
  void weigh_position(Place& place, const Point& point) const;
  [[nodiscard]] bool is_sure(const Place& place) const;
  [[nodiscard]] bool is_hot(const Place& place) const;

  /// A grid that wraps around.
  std::vector<Cell> cells_;
  float per_cell_ = 0;
  /// Of a pixel's fits.
  float variance_ = 1;

  int frame_ = 0;
  std::array<float, 2> drift_{};
  float drift_variance_ = 0;
  float area_ = 0;
  double rows_ = 0;

  /// Of the recent rows, less what their places' rates explain: all, and those that a row followed.
  float seen_ = 0;
  float continued_ = 0;
  /// The chance that a row of the sample is followed by another of its blink.
  float blink_chance_ = 0;
  /// The rows that an undecided place needs to be left out.
  float least_rows_ = 1;
};

}  // namespace undrift::tracking
