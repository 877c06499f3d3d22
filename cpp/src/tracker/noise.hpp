// What a frame's measurement holds besides white noise and slow drift.
#pragma once

#include <array>
#include <cstddef>

#include "likelihood/jitter.hpp"
#include "tracker/score_sums.hpp"

namespace undrift::tracking {

/// A molecule's offset from the structure lasts as long as it is lit; see Measurements.
class LastingNoise {
 public:
  /// `earlier` holds the sums of the same blink so far.
  void add(const Score& score, const Score& earlier, bool continues);

  /// The correlation of the lasting noise between neighbouring frames.
  [[nodiscard]] double memory() const;
  [[nodiscard]] double blink_length() const { return 1 / (1 - memory()); }
  /// Its share of the variance: lateral (part 0) or axial.
  [[nodiscard]] double share(int part) const;
  /// Whether far too few of a frame's `count` localizations continue a blink, as after a jump.
  /// `before` of them did in the frame before.
  [[nodiscard]] bool blinks_broke(std::size_t count, std::size_t continued,
                                  std::size_t before) const;
  /// How many localizations count as one, if all of their noise lasts.
  [[nodiscard]] double repeats() const { return (1 + memory()) / (1 - memory()); }

 private:
  double count_ = 0;
  double weight_ = 0;
  double continued_ = 0;
  std::array<double, 2> squares_{}, products_{};
};

/// One axis of a frame's measurement, or of that of one half of the field.
struct Measurement {
  double value = 0;
  double information = 0;
};
using Halves = std::array<Measurement, 2>;

/// The jitter of the recent frames.
class RecentJitter {
 public:
  void add(int frame, const Halves& halves);
  /// nm², or 0 unless it is evident.
  [[nodiscard]] double variance() const { return jitter_.variance(); }

 private:
  SharedJitter jitter_;
  Halves before_{};
  int frame_before_ = 0;
};

}  // namespace undrift::tracking
