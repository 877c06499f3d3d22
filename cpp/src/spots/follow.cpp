#include "spots/follow.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "runtime/numbers.hpp"

namespace undrift {
namespace {

// A binding site is lit in up to 15% of the frames, and a hot pixel in a third or more.
constexpr double least_share = 0.25;
// Above this share, too few frames are dark to show bursts.
constexpr double full_share = 0.9;
// A spot that is lit in a third of the frames is dark for this long once in 400,000 times.
constexpr int longest_dark = 32;
// Chance is reckoned over so many frames at a time, so that a fading bead does not look bursty.
constexpr int window_frames = 64;
// A fitter reports one localization for all that is lit within the width of the point-spread
// function, so a small, dense structure can be lit like a spot. Its scatter gives it away. In nm.
constexpr double most_mean_miss = 40;
constexpr float widest_gate = 200;

// Wide, because a spot can be noisier than the molecules and its precision may not be stated.
float search_radius(const Movie& movie, Row row) {
  const auto typical = static_cast<float>(movie.precision[0]);
  const float own = std::clamp(std::sqrt(movie.lateral_variance[row]), typical, 3 * typical);
  // Rounded coordinates can make the precision look far finer than any fit is.
  const float least = std::min(10.0F, std::max(movie.extent[0], movie.extent[1]) / 1000);
  return std::clamp(12 * own, least, widest_gate);
}

// The nearest row of the same channel as `like`.
std::optional<Row> nearest(const Movie& movie, int frame, Row like, float radius) {
  std::optional<Row> best;
  float least = 0;
  visit_near(movie, frame, movie.position[0][like], movie.position[1][like], radius,
             [&](Row row, float squared) {
               if (movie.channel_of(row) != movie.channel_of(like)) return;
               if (best && squared >= least) return;
               best = row;
               least = squared;
             });
  return best;
}

// Whether far more rows of its own frame lie around `seed` than double fits could explain.
bool in_a_crowd(const Movie& movie, Sighting seed, float radius) {
  constexpr int crowd = 16;
  const auto offset = [&](int axis, Row row) {
    return square(movie.position[axis][row] - movie.position[axis][seed.row]);
  };
  const Row begin = movie.frame_start[seed.frame];
  const Row end = movie.frame_start[seed.frame + 1];
  int near = 0;
  for (const int step : {-1, 1}) {
    for (Row row = seed.row; row >= begin && row < end && near < crowd; row += step) {
      if (offset(1, row) > square(radius)) break;
      near += offset(0, row) + offset(1, row) < square(radius) ? 1 : 0;
    }
  }
  return near >= crowd;
}

struct Hit {
  Sighting sighting;
  int extras;
  float miss = 0;
};

Lighting lighting_of(const std::vector<Hit>& hits, int frames) {
  Lighting all;
  const auto age = [&](std::size_t i) {
    return std::abs(hits[i].sighting.frame - hits[0].sighting.frame);
  };
  std::size_t i = 0;
  for (int begin = 0; begin < frames; begin += window_frames) {
    Lighting window;
    window.frames = std::min(window_frames, frames - begin);
    for (; i < hits.size() && age(i) < begin + window_frames; ++i) {
      ++window.lit;
      window.extras += hits[i].extras;
      window.misses += hits[i].miss;
      if (i > 0 && age(i) - age(i - 1) > 1) window.flips += 2;
    }
    const double share = window.lit / window.frames;
    window.chance_flips = 2 * window.lit * (1 - share);
    // Independent molecules that light this share of the frames give -log(1 - share) a frame.
    const double capped = std::min(share, full_share);
    window.chance_extras = window.frames * (-std::log1p(-capped) - capped);
    all.add(window);
  }
  return all;
}

// After a spot has gone, a passing molecule can add a few late hits. The end is put where the
// hits' lead over half of their usual rate is greatest.
void trim(std::vector<Hit>& hits) {
  const auto age = [&](std::size_t i) {
    return std::abs(hits[i].sighting.frame - hits[0].sighting.frame);
  };
  const std::size_t from = hits.size() - std::min<std::size_t>(hits.size(), window_frames);
  const double rate =
      static_cast<double>(hits.size() - from) / (age(hits.size() - 1) - age(from) + 1);
  if (rate < 0.5) return;  // a flickering spot's own last hits look no different
  const auto lead = [&](std::size_t i) { return static_cast<double>(i) - rate / 2 * age(i); };
  std::size_t best = from;
  for (std::size_t i = from; i < hits.size(); ++i) {
    if (lead(i) >= lead(best)) best = i;
  }
  hits.resize(best + 1);
}

std::vector<Hit> follow_in_direction(const Movie& movie, Sighting seed, int step,
                                     const std::vector<bool>& taken) {
  constexpr float gate_ratio = 5;  // to the mean miss: six standard deviations
  const float start = search_radius(movie, seed.row);
  float x = movie.position[0][seed.row];
  float y = movie.position[1][seed.row];
  float miss = start / gate_ratio;
  std::vector<Hit> hits{{seed, 0}};
  int next_check = window_frames / 2;
  for (int frame = seed.frame + step; frame >= 0 && frame < movie.frames(); frame += step) {
    if (std::abs(frame - hits.back().sighting.frame) > longest_dark) break;
    if (std::abs(frame - seed.frame) == next_check) {
      if (!lighting_of(hits, next_check).steady(0, 2)) break;
      next_check *= 2;
    }
    const float gate =
        std::clamp(gate_ratio * miss, start * 2 / 3, std::min(3 * start, widest_gate));
    Hit hit{{frame, 0}, -1};
    float least = 0;
    visit_near(movie, frame, x, y, gate, [&](Row row, float squared) {
      if (movie.channel_of(row) != movie.channel_of(seed.row)) return;
      if (++hit.extras > 0 && squared >= least) return;
      hit.sighting.row = row;
      least = squared;
    });
    if (hit.extras < 0) continue;
    if (taken[hit.sighting.row]) break;
    hit.miss = std::sqrt(least);
    hits.push_back(hit);
    x += (movie.position[0][hit.sighting.row] - x) / 3;
    y += (movie.position[1][hit.sighting.row] - y) / 3;
    miss += (hit.miss - miss) / 16;
  }
  trim(hits);
  return hits;
}

}  // namespace

void Lighting::add(const Lighting& other) {
  frames += other.frames;
  lit += other.lit;
  flips += other.flips;
  chance_flips += other.chance_flips;
  extras += other.extras;
  chance_extras += other.chance_extras;
  misses += other.misses;
}

bool Lighting::steady(double longest_blink, double slack) const {
  const auto reaches = [&](double count, double wanted) {
    return count >= wanted - slack * std::sqrt(wanted);
  };
  const double lit_run = lit / (flips / 2 + 1);
  const bool unbroken = lit >= full_share * frames || lit_run > std::max(longest_blink / 2, 20.0);
  const double most_extras = std::min(0.4 * chance_extras, 0.2 * lit);
  const bool sharp = misses <= most_mean_miss * (lit + slack * std::sqrt(lit));
  return sharp && reaches(lit, least_share * frames) && reaches(most_extras, extras) &&
         (unbroken || reaches(flips, 0.75 * chance_flips));
}

bool may_be_spot(const Movie& movie, Sighting seed, int stride) {
  constexpr int looks = 20;
  const int step = seed.frame < movie.frames() / 2 ? 1 : -1;
  const int room = step > 0 ? movie.frames() - 1 - seed.frame : seed.frame;
  // An odd stride meets both of two channels that take turns.
  stride = std::min(room / (looks + 1), stride) | 1;
  const float radius = search_radius(movie, seed.row);
  if (in_a_crowd(movie, seed, radius / 2)) return false;
  Row last = seed.row;
  int hits = 0;
  int bursts = 0;
  int look = 1;
  for (; look <= looks && look * stride < room; ++look) {
    const int frame = seed.frame + step * look * stride;
    if (const std::optional<Row> row = nearest(movie, frame, last, radius)) {
      last = *row;
      ++hits;
      bursts += nearest(movie, frame + step, last, radius).has_value();
    }
    if (look >= 4 + 3 * hits) return false;
  }
  // Lit now and then, but nearly always for two frames running: molecules.
  return 3 * hits >= 2 * (look - 1) || 3 * bursts <= 2 * hits;
}

double longest_blink(const Movie& movie, const Job& job) {
  constexpr std::size_t sample_size = 4000;
  constexpr int most_frames = 1000;
  const int dark_before = std::clamp(movie.frames() / 4, 1, 12);
  // Of the blink that `row` begins, or 0.
  const auto length_from = [&](Row row) {
    const int frame = movie.frame_of(row);
    const float radius = search_radius(movie, row) / 2;
    int dark = 0;
    while (dark < std::min(dark_before, frame) && !nearest(movie, frame - dark - 1, row, radius)) {
      ++dark;
    }
    if (dark < dark_before) return 0;
    int length = 1;
    for (std::optional<Row> at = row; length < std::min(most_frames, movie.frames() - frame);) {
      at = nearest(movie, frame + length, *at, radius);
      if (!at) break;
      ++length;
    }
    // What lasts to the end has no known length, and may be a bead that came into view.
    return frame + length < movie.frames() ? length : 0;
  };
  const std::size_t step = movie.size() / sample_size + 1;
  std::vector<int> lengths(Job::pieces(movie.size(), step));
  job.for_ranges(lengths.size(), 64, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) lengths[i] = length_from(static_cast<Row>(i * step));
  });
  std::erase(lengths, 0);
  if (lengths.size() < 12) return 0;
  // Lengths are about exponential, so one blink in a million outlasts six times the 90% quantile.
  return 6.0 * quantile(lengths, 0.9);
}

Stretch follow(const Movie& movie, Sighting seed, const std::vector<bool>& taken) {
  std::vector<Hit> hits = follow_in_direction(movie, seed, -1, taken);
  std::ranges::reverse(hits);
  const std::vector<Hit> later = follow_in_direction(movie, seed, 1, taken);
  hits.insert(hits.end(), later.begin() + 1, later.end());
  Stretch stretch;
  for (const Hit& hit : hits) stretch.sightings.push_back(hit.sighting);
  stretch.lighting = lighting_of(hits, stretch.span());
  return stretch;
}

}  // namespace undrift
