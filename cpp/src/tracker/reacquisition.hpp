// Finds the sample again, after it has moved further than a kernel reaches.
//
// New blinks vote for their offsets from the blinks of the map. Each round looks further than the
// last, and each frame does a bounded share of a round's work.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tracker/map.hpp"
#include "tracker/point.hpp"

namespace undrift::tracking {

class Reacquisition {
 public:
  struct Candidate {
    /// To be added to the drift by which the blinks were corrected.
    Vector offset{};
    /// Whether the round before, with other blinks and a shorter reach, found the same.
    bool confirmed = false;
  };

  Reacquisition();

  /// Goes back to the first round.
  void restart();
  [[nodiscard]] std::size_t rounds() const { return round_; }
  void add(const Point& blink);
  /// Works on, and returns the result if that ends a round. `width` is the kernel's, and `depth`
  /// the axial precision, or 0 in 2D.
  std::optional<Candidate> advance(const Map& map, float width, float depth);

 private:
  /// Votes in a square of offsets.
  struct Histogram {
    std::vector<float> votes;
    Vector centre{};
    float reach = 0;
    int side = 0;

    /// The bins are as near to `finest` as the memory allows.
    void open(const Vector& around, float new_reach, float finest);
    [[nodiscard]] float bin() const { return 2 * reach / static_cast<float>(side); }
    std::size_t vote(const Point& blink, const Map& map);
    [[nodiscard]] Vector peak() const;
  };

  [[nodiscard]] std::size_t round_size() const;
  [[nodiscard]] double axial_offset(const Map& map, const Vector& lateral, float width,
                                    float depth) const;

  Histogram histogram_;
  std::vector<Point> blinks_;
  std::size_t voted_ = 0;
  std::size_t round_ = 0;
  Vector last_offset_{};
};

}  // namespace undrift::tracking
