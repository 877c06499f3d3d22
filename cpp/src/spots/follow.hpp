// Follows one light from frame to frame, and tells a steady one from blinking molecules.
#pragma once

#include <vector>

#include "data/movie.hpp"

namespace undrift {

struct Sighting {
  int frame;
  Row row;
};

/// Calls visit(row, squared distance) for each row of a frame within `radius` of (x, y).
template <class Visit>
void visit_near(const Movie& movie, int frame, float x, float y, float radius, const Visit& visit) {
  const float* ys = movie.position[1].data();
  const Row end = movie.frame_start[frame + 1];
  Row row = movie.frame_start[frame];
  // Bisection without branches: std::lower_bound mispredicts half of its steps.
  for (Row left = end - row; left > 1; left -= left / 2) {
    row += ys[row + left / 2 - 1] < y - radius ? left / 2 : 0;
  }
  for (; row < end && ys[row] <= y + radius; ++row) {
    const float dx = movie.position[0][row] - x;
    const float squared = dx * dx + (ys[row] - y) * (ys[row] - y);
    if (squared <= radius * radius) visit(row, squared);
  }
}

/// How a place was lit, beside what chance would give at the same share of lit frames.
struct Lighting {
  double frames = 0;
  double lit = 0;
  /// Changes between lit and dark. Molecules come in bursts, and so change less often than chance.
  double flips = 0;
  double chance_flips = 0;
  /// Second localizations in a frame. A cluster of molecules has them, and a single spot does not.
  double extras = 0;
  double chance_extras = 0;
  /// nm: the summed distances of the localizations from where they were expected.
  double misses = 0;

  void add(const Lighting& other);

  /// Whether this is a spot's lighting, given `slack` standard deviations of the benefit of doubt.
  /// `longest_blink` is the number of frames that no molecule stays lit for.
  [[nodiscard]] bool steady(double longest_blink, double slack) const;
};

/// A run of sightings with no long gap and no jump.
struct Stretch {
  std::vector<Sighting> sightings;
  Lighting lighting;

  [[nodiscard]] int first() const { return sightings.front().frame; }
  [[nodiscard]] int last() const { return sightings.back().frame; }
  [[nodiscard]] int span() const { return last() - first() + 1; }
};

/// A quick look at a few frames, up to `stride` apart, which nearly every molecule fails.
bool may_be_spot(const Movie& movie, Sighting seed, int stride);

/// The number of frames that the molecules' blinks do not reach; 0 if there are hardly any blinks.
double longest_blink(const Movie& movie, const Job& job);

/// Follows the light at `seed` forwards and backwards, for as long as it is there and could be
/// steady, or until it runs into a row that is `taken`.
Stretch follow(const Movie& movie, Sighting seed, const std::vector<bool>& taken);

}  // namespace undrift
