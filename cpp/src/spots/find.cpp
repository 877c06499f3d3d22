// A few frames are probed for steady lights, which are followed into stretches. The search goes on
// around the ends of those, and stretches that continue each other are joined.
#include "spots/find.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "data/linked.hpp"
#include "runtime/numbers.hpp"

namespace undrift {
namespace {

constexpr int fewest_frames = 8;
// A spot that is back within so many frames has jumped, rather than blinked out.
constexpr int jump_frames = 12;
// A stretch can outlast its spot, on a passing molecule or on the wrong one of a double fit.
constexpr int overlap_frames = 128;

// How far a spot can be from where it was last seen. The second terms serve other units than nm.
float reach(const Movie& movie, bool jumped) {
  return static_cast<float>(jumped ? std::min(3000.0, 3000 * movie.precision[0])
                                   : std::min(700.0, 700 * movie.precision[0]));
}

float distance(const Movie& movie, Row a, Row b) {
  return std::hypot(movie.position[0][a] - movie.position[0][b],
                    movie.position[1][a] - movie.position[1][b]);
}

// The frames that a spot must last for: most of a short movie, and a tenth of a long one.
int least_span(int lit_frames) {
  return std::min(lit_frames * 4 / 5, std::clamp(lit_frames / 10, 500, 5000));
}

std::vector<Sighting> probe(const Movie& movie, int first, int frames, int span, const Job& job) {
  const int probes = std::min(frames, std::max(32, 6 * frames / span));
  const int stride = std::min(span / 40, 25);
  constexpr Row piece_rows = 1024;
  std::vector<Sighting> pieces;
  for (std::size_t i = 0; std::cmp_less(i, probes); ++i) {
    // The added 0 or 1 meets both of two channels that take turns.
    const std::size_t offset = (i * frames / probes & ~std::size_t{1}) + i % 2;
    const int frame = first + std::min(static_cast<int>(offset), frames - 1);
    for (Row row = movie.frame_start[frame]; row < movie.frame_start[frame + 1];
         row += piece_rows) {
      pieces.push_back({frame, row});
    }
  }
  std::vector<std::vector<Sighting>> found(pieces.size());
  job.for_each(pieces.size(), [&](std::size_t i) {
    const auto [frame, begin] = pieces[i];
    for (Row row = begin; row < std::min(begin + piece_rows, movie.frame_start[frame + 1]); ++row) {
      if (may_be_spot(movie, {frame, row}, stride)) found[i].push_back({frame, row});
    }
  });
  std::vector<Sighting> seeds;
  for (const auto& some : found) seeds.insert(seeds.end(), some.begin(), some.end());
  return seeds;
}

class SpotFinder {
 public:
  SpotFinder(const Movie& movie, const Job& job)
      : movie_(movie), job_(job), taken_(movie.size()), tried_(movie.size()) {}

  // Keeps the stretch through `seed` if it is steady and outlasts any blink, or if it begins or
  // ends just beside the frame `jump` and is only cut short by the movie's end.
  void try_seed(Sighting seed, int jump = -1) {
    if (tried_[seed.row]) return;
    Stretch stretch = follow(movie_, seed, taken_);
    for (const Sighting& one : stretch.sightings) tried_[one.row] = true;
    job_.poll_if_due();
    const bool cut_short =
        jump >= 0 && stretch.span() > 2 &&
        ((stretch.first() == jump + 1 && stretch.last() == movie_.frames() - 1) ||
         (stretch.last() == jump - 1 && stretch.first() == 0));
    const auto outlasts = [&](double blink) {
      const double least = std::max<double>(blink, std::min(48, movie_.frames() / 4));
      return (stretch.span() >= least || cut_short) && stretch.lighting.steady(blink, 1);
    };
    // Most searches never get as far as measuring the blinks.
    if (!outlasts(0) || !outlasts(longest_blink())) return;
    for (const Sighting& one : stretch.sightings) taken_[one.row] = true;
    stretches.push_back(std::move(stretch));
  }

  // Looks for what becomes of a stretch after its `end`, in the direction `step`.
  void look_beyond(Sighting end, int step) {
    const float x = movie_.position[0][end.row];
    const float y = movie_.position[1][end.row];
    bool found = false;
    for (int gap = 1; !found; gap += gap < jump_frames ? 1 : 15) {
      const int frame = end.frame + step * gap;
      if (frame < 0 || frame >= movie_.frames()) break;
      if (movie_.count(frame) == 0) continue;
      job_.poll_if_due();
      const bool jumped = gap <= jump_frames;
      visit_near(movie_, frame, x, y, reach(movie_, jumped), [&](Row row, float squared) {
        const bool near = squared < square(reach(movie_, false));
        if (movie_.channel_of(row) != movie_.channel_of(end.row)) return;
        if (taken_[row]) {
          found = found || (near && !jumped);
        } else if (jumped || may_be_spot(movie_, {frame, row}, 1)) {
          try_seed({frame, row}, jumped ? end.frame : -1);
        }
      });
    }
  }

  void look_around(std::array<double, 2> place, double radius) {
    for (int frame = 0; frame < movie_.frames(); frame += 7) {
      visit_near(movie_, frame, static_cast<float>(place[0]), static_cast<float>(place[1]),
                 static_cast<float>(radius), [&](Row row, float) { try_seed({frame, row}); });
    }
  }

  double longest_blink() {
    if (!longest_blink_) longest_blink_ = undrift::longest_blink(movie_, job_);
    return *longest_blink_;
  }

  std::vector<Stretch> stretches;

 private:
  const Movie& movie_;
  const Job& job_;
  std::vector<bool> taken_;
  std::vector<bool> tried_;
  std::optional<double> longest_blink_;
};

using Chain = std::vector<const Stretch*>;

// Joins each stretch's end to the start that follows it soonest and lies nearest.
std::vector<Chain> join(const Movie& movie, std::vector<Stretch>& stretches) {
  std::ranges::stable_sort(stretches, {}, &Stretch::first);
  std::vector<std::tuple<bool, float, std::size_t, std::size_t>> links;
  for (std::size_t from = 0; from < stretches.size(); ++from) {
    const Sighting end = stretches[from].sightings.back();
    const int earliest = std::max(end.frame - overlap_frames, stretches[from].first());
    int soonest = movie.frames();
    for (auto to = std::ranges::upper_bound(stretches, earliest, {}, &Stretch::first);
         to != stretches.end() && to->first() - jump_frames <= soonest; ++to) {
      const Sighting start = to->sightings.front();
      // Frames in which nothing at all was seen, as with the shutter closed, can hide a jump.
      const bool jumped = start.frame - end.frame <= jump_frames ||
                          movie.frame_start[end.frame + jump_frames] ==
                              movie.frame_start[std::max(start.frame - jump_frames, 0)];
      const float apart = distance(movie, end.row, start.row);
      if (movie.channel_of(end.row) != movie.channel_of(start.row)) continue;
      if (to->last() <= end.frame) continue;
      if (apart > reach(movie, jumped && start.frame > end.frame)) continue;
      links.emplace_back(!jumped, apart, from, to - stretches.begin());
      soonest = std::min(soonest, start.frame);
    }
  }
  std::ranges::sort(links);
  const std::size_t none = stretches.size();
  std::vector<std::size_t> next(stretches.size(), none);
  std::vector<bool> continues(stretches.size());
  for (const auto& [late, apart, from, to] : links) {
    if (next[from] != none || continues[to]) continue;
    next[from] = to;
    continues[to] = true;
  }
  std::vector<Chain> chains;
  for (std::size_t first = 0; first < stretches.size(); ++first) {
    if (continues[first]) continue;
    Chain& chain = chains.emplace_back();
    for (std::size_t i = first; i != none; i = next[i]) chain.push_back(&stretches[i]);
  }
  return chains;
}

Lighting lighting_of(const Chain& chain) {
  Lighting all;
  for (const Stretch* stretch : chain) all.add(stretch->lighting);
  return all;
}

bool is_spot(const Chain& chain, int least_span, double longest_blink) {
  const Lighting all = lighting_of(chain);
  const bool unbroken =
      std::ranges::any_of(chain, [&](const Stretch* one) { return one->span() >= least_span; });
  // A busy site's chance runs of activity can be joined too, but they cover little of their span.
  const bool mostly_there = all.frames >= 0.6 * (chain.back()->last() - chain.front()->first());
  return all.frames >= least_span && (unbroken || mostly_there) && all.steady(longest_blink, 0);
}

bool passes(const Movie& movie, const Chain& chain, std::array<double, 2> place, double radius) {
  return std::ranges::any_of(chain, [&](const Stretch* stretch) {
    return std::ranges::any_of(stretch->sightings, [&](Sighting one) {
      return square(movie.position[0][one.row] - place[0]) +
                 square(movie.position[1][one.row] - place[1]) <=
             square(radius);
    });
  });
}

}  // namespace

std::vector<std::vector<Sighting>> find_spots(const Movie& movie, const Job& job,
                                              const SpotHints& hints) {
  if (movie.size() == 0) return {};
  const int first = movie.frame_of(0);
  const int frames = movie.frame_of(movie.size() - 1) - first + 1;
  if (frames < fewest_frames) return {};
  // A track ends with its channel, which may be one of many that take turns.
  const int turn = std::max(frames / static_cast<int>(seams_of(movie).size() + 1), fewest_frames);
  const int span = std::min(least_span(frames), std::max(least_span(turn), turn / 2));
  const std::vector<Sighting> seeds = probe(movie, first, frames, span, job);
  if (seeds.empty() && hints.places.empty()) return {};

  SpotFinder search(movie, job);
  for (const Sighting& seed : seeds) search.try_seed(seed);
  for (const auto& place : hints.places) search.look_around(place, hints.radius);
  // A short stretch is only pursued once it is known to continue a long one.
  const std::size_t probed = search.stretches.size();
  for (std::size_t i = 0; i < search.stretches.size(); ++i) {
    if (i < probed && search.stretches[i].span() < span / 10) continue;
    search.look_beyond(search.stretches[i].sightings.back(), 1);
    search.look_beyond(search.stretches[i].sightings.front(), -1);
  }

  const std::vector<Chain> chains = join(movie, search.stretches);
  std::vector<bool> wanted;
  wanted.reserve(chains.size());
  for (const Chain& chain : chains) {
    wanted.push_back(is_spot(chain, span, search.longest_blink()));
  }
  for (const auto& place : hints.places) {
    double most = 0;
    std::size_t best = 0;
    for (std::size_t i = 0; i < chains.size(); ++i) {
      const double lit = lighting_of(chains[i]).lit;
      if (lit > most && passes(movie, chains[i], place, hints.radius)) {
        most = lit;
        best = i;
      }
    }
    if (most > 0) wanted[best] = true;
  }
  std::vector<std::vector<Sighting>> spots;
  for (std::size_t i = 0; i < chains.size(); ++i) {
    if (!wanted[i]) continue;
    std::vector<Sighting>& all = spots.emplace_back();
    for (const Stretch* one : chains[i]) {
      while (!all.empty() && all.back().frame >= one->first()) all.pop_back();
      all.insert(all.end(), one->sightings.begin(), one->sightings.end());
    }
  }
  return spots;
}

}  // namespace undrift
