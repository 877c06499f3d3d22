#include "tracker/noisy_pixels.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <utility>

#include "data/blinks.hpp"
#include "runtime/numbers.hpp"
#include "runtime/platform.hpp"
#include "runtime/scramble.hpp"

namespace undrift::tracking {
namespace {

// Fits to noise scatter by about this many nm even where the sample's fits are finer. The scatter
// is taken to lie between one and three precisions.
constexpr double usual_scatter = 15;
// In scatters: the side of a cell, and the width of the finest patch of structure.
constexpr float cell_side = 8;
constexpr float patch_width = 2;
// In squared scatters: the reach of a place.
constexpr float gate = LinkRule::gate(2);

// Log-likelihood ratios. A place's own are kept within twice `sure`, so that it can change.
constexpr float likely = 3;
constexpr float sure = 10;

// Still sites that do not blink look just like pixels, so places that are only likely to be the
// camera's take at most this share of the rows, the busiest first.
constexpr float most_undecided = 0.5F;
// No site is lit in this share of the frames.
constexpr float hot_rate = 0.3F;
// A place this many times as busy as the field's mean is no chance cluster of stray rows.
constexpr float busy = 5;
// Rows in dense structures follow each other by chance about this often.
constexpr float chance_links = 0.05F;
// Among thousands of places a few pass by luck, but they hold less than this share of the rows.
constexpr double least_reported_share = 0.01;

}  // namespace

void NoisyPixels::set_precision(double precision) {
  const auto scatter = static_cast<float>(std::clamp(usual_scatter, precision, 3 * precision));
  variance_ = square(scatter);
  // The four nearest cells must hold a place's reach, and few other places.
  const float cell_share = cell_side * scatter * per_cell_;
  if (cell_share > 0.5F && cell_share < 1.3F) return;
  std::ranges::fill(cells_, Cell{});
  per_cell_ = 1 / (cell_side * scatter);
  rows_ = 0;
}

void NoisyPixels::next_frame(const std::optional<Estimate>& drift, float area) {
  constexpr float remembered_rows = 20'000;
  ++frame_;
  area_ = area;
  drift_.fill(std::numeric_limits<float>::quiet_NaN());
  if (drift) {
    drift_ = {static_cast<float>(drift->value[0]), static_cast<float>(drift->value[1])};
    drift_variance_ = static_cast<float>(drift->variance[0] + drift->variance[1]);
  }
  if (seen_ > remembered_rows) {
    seen_ /= 2;
    continued_ /= 2;
  }
  blink_chance_ = std::clamp(continued_ / (seen_ + 100) - chance_links, 0.0F, 0.9F);
}

std::array<NoisyPixels::Cell*, 4> NoisyPixels::cells_near(const Point& point) {
  const int left = cell_of(point.position[0] * per_cell_ - 0.5F);
  const int top = cell_of(point.position[1] * per_cell_ - 0.5F);
  const auto at = [&](int x, int y) { return &cells_[wrapped_cell(left + x, top + y, side)]; };
  return {at(0, 0), at(1, 0), at(0, 1), at(1, 1)};
}

void NoisyPixels::expect(const Point& point) {
  for (const Cell* cell : cells_near(point)) prefetch(cell);
}

// The busiest within reach, so that a pixel's outliers do not found places that split it.
NoisyPixels::Place* NoisyPixels::place_of(const Point& point) {
  const auto [x, y, z] = point.position;
  const float reach = gate * variance_;
  Place* best = nullptr;
  for (Cell* cell : cells_near(point)) {
    for (Place& place : *cell) {
      if (place.rows == 0) break;  // a cell fills from its front
      const float apart = square(x - place.position[0]) + square(y - place.position[1]);
      if (apart * place.rows >= reach * (place.rows + 1)) continue;
      if (best == nullptr || place.rows > best->rows) best = &place;
    }
  }
  return best;
}

// In place of the one that has been quiet for longest, for its rows.
void NoisyPixels::store(const Place& place) {
  const auto activity = [&](const Place& other) {
    return other.rows / static_cast<float>(frame_ - other.last + 1);
  };
  const auto [x, y] = place.position;
  Cell& cell = cells_[wrapped_cell(cell_of(x * per_cell_), cell_of(y * per_cell_), side)];
  *std::ranges::min_element(cell, {}, activity) = place;
}

// A pixel fires at a steady rate, whatever it did in the frame before.
void NoisyPixels::weigh_time(Place& place) {
  // The extra frames keep a first blink from passing for a high rate.
  const float rate = std::min(place.rows / static_cast<float>(frame_ - place.first + 10), 1.0F);
  const bool continues = frame_ == place.last + 1;
  if (!is_sure(place)) {
    seen_ += 1 - rate;
    continued_ += (continues ? 1.0F : 0.0F) - rate;
  }
  const float for_site = continues ? 1 / std::max(rate, chance_links) - 1 : -1;
  place.unblinking -= std::log(1 + blink_chance_ * for_site);
  place.unblinking = std::clamp(place.unblinking, -sure, 2 * sure);
}

void NoisyPixels::weigh_position(Place& place, const Point& point) const {
  constexpr float remembered_rows = 64;
  const float share = 1 / std::min(place.rows + 1, remembered_rows);
  const float variance = variance_ / (1 - share);
  if (std::isnan(place.drift[0])) place.drift = drift_;
  // Squared, in standard deviations: from the place, from where the drift took it, and between.
  float raw = 0, corrected = 0, moved = 0;
  for (int axis = 0; axis < 2; ++axis) {
    const float offset = point.position[axis] - place.position[axis];
    const float shift = std::isnan(drift_[axis]) ? 0 : drift_[axis] - place.drift[axis];
    raw += square(offset) / variance;
    corrected += square(offset - shift) / variance;
    moved += square(shift) / variance;
    place.position[axis] += share * offset;
    place.drift[axis] += share * shift;
  }
  // The later rows of a blink say nothing new.
  if (frame_ - place.last <= 1) return;

  // Densities within the reach, over that at the centre of a point.
  constexpr float patch = square(patch_width);
  const float as_patch = std::exp(-raw / (2 * patch)) / (patch * -std::expm1(-gate / (2 * patch)));
  place.pointlike = std::clamp(place.pointlike - raw / 2 - std::log(as_patch), -sure / 2, 2 * sure);
  // A move within three standard errors may be the tracker's own.
  if (moved * variance <= square(3) * drift_variance_) return;
  // Once a site has left the reach, the rows there come from other structure.
  const auto gone = std::erfc((std::sqrt(gate) - std::sqrt(moved)) / std::sqrt(2.0F)) / 2;
  const float as_site = std::exp(-corrected / 2) + gone * as_patch;
  place.still = std::clamp(place.still - raw / 2 - std::log(as_site), -sure, 2 * sure);
}

// Dust is no point, but it is busy and does not blink.
bool NoisyPixels::is_sure(const Place& place) const {
  if (is_hot(place) && place.still > sure) return true;
  const double by_chance = rows_ * std::numbers::pi * gate * variance_ / area_;
  if (place.unblinking > sure && place.rows > busy * (by_chance + 1)) return true;
  // Each rival must be ruled out: a line along the drift looks still, and now and then pointlike.
  return place.pointlike > sure && place.unblinking > -likely &&
         place.unblinking + place.still > sure;
}

// At such a rate, a pixel's rows follow each other too often to be told from blinks.
bool NoisyPixels::is_hot(const Place& place) const {
  return place.rows > hot_rate * static_cast<float>(frame_ - place.first) + 10 &&
         place.pointlike > likely && place.still > -likely;
}

bool NoisyPixels::claims(const Point& point) {
  ++rows_;
  Place place{{point.position[0], point.position[1]}, drift_, 0, frame_};
  bool decided = false;
  bool suspect = false;
  if (Place* known = place_of(point)) {
    place = std::exchange(*known, {});
    weigh_time(place);
    // The row's own position has no say, or the rows that are kept would be pushed off the place.
    const float fixed = place.unblinking + place.still;
    decided = is_sure(place) || is_hot(place);
    suspect = fixed > -likely && fixed + place.pointlike > likely && place.rows >= least_rows_;
    weigh_position(place, point);
  } else {
    ++seen_;
  }
  if (!decided) {
    constexpr float gain = 0.002F;
    least_rows_ *= 1 + gain * ((suspect ? 1.0F : 0.0F) - most_undecided);
    least_rows_ = std::max(least_rows_, 1.0F);
  }
  ++place.rows;
  place.last = frame_;
  store(place);
  return decided || suspect;
}

std::optional<CameraMark> NoisyPixels::found(const Vector& origin) const {
  constexpr std::size_t most_listed = 1000;
  std::vector<Place> places;
  for (const Cell& cell : cells_) {
    for (const Place& place : cell) {
      if (place.rows > 0 && is_sure(place)) places.push_back(place);
    }
  }
  std::ranges::stable_sort(places, std::greater{}, &Place::rows);
  CameraMark mark;
  for (const Place& place : places) {
    mark.share += place.rows / rows_;
    if (mark.places.size() == most_listed) continue;
    mark.places.push_back({origin[0] + place.position[0], origin[1] + place.position[1]});
  }
  if (mark.share < least_reported_share) return std::nullopt;
  return mark;
}

}  // namespace undrift::tracking
