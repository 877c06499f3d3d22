// What the tracker keeps of every frame, and the smoothed trace that it makes of that.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "undrift/drift.hpp"

namespace undrift::tracking {

/// A list that grows without moving its entries, and whose copies share nearly all of them.
template <class Entry>
class Log {
 public:
  void add(const Entry& entry) {
    if (recent_.size() == page_entries) {
      pages_.push_back(std::make_shared<const Page>(std::exchange(recent_, {})));
      recent_.reserve(page_entries);
    }
    recent_.push_back(entry);
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& page : pages_) {
      for (const Entry& entry : *page) visit(entry);
    }
    for (const Entry& entry : recent_) visit(entry);
  }

 private:
  static constexpr std::size_t page_entries = 2048;
  using Page = std::vector<Entry>;

  std::vector<std::shared_ptr<const Page>> pages_;
  Page recent_;
};

/// Frames count from the first that was pushed.
struct History {
  /// One frame's measurement of the drift, less the commanded moves.
  struct Measured {
    int frame = 0;
    float rows = 0;
    std::array<float, 3> value{};
    std::array<float, 3> information{};
  };

  /// The sum of the commanded moves, from a frame on.
  struct Commanded {
    int frame = 0;
    std::array<float, 3> total{};
  };

  /// The measurements from `onset` up to the frame `found` were made at the wrong place.
  struct Recovery {
    Measured onset;
    int found = 0;
  };

  /// One for each frame with molecules, without information where they were not followed.
  Log<Measured> measured;
  Log<Recovery> recoveries;
  Log<Commanded> commanded;
  std::int64_t first_frame = 0;
  int frames = 0;
  LeftOut left_out;
  /// The localizations in all frames, and in those that were measured.
  std::size_t localizations = 0;
  std::size_t followed = 0;
  bool was_ever_reliable = false;

  /// The latest values of what was learned: for each axis, then lateral and axial.
  std::array<double, 3> precision{}, jitter{};
  std::array<double, 2> lasting_share{};
  double memory = 0;
};

/// The trace with its verdict.
Drift smooth_history(const History& history, int dims);

}  // namespace undrift::tracking
