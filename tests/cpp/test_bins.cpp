// The bins of the coarse search, and the trace through their knots.
#include <algorithm>
#include <vector>

#include "basdi/bins.hpp"
#include "check.hpp"

using namespace undrift;
using test::check;
using test::check_near;

namespace {

// One row in each frame but the dark ones.
Movie steady_movie(int frames, Interval dark = {}) {
  Movie movie;
  movie.frame_start = {0};
  for (int t = 0; t < frames; ++t)
    movie.frame_start.push_back(movie.frame_start.back() + (dark.holds(t) ? 0 : 1));
  movie.position[0].resize(movie.frame_start.back());
  return movie;
}

template <class Drift>
Trace joined(const Drift& drift) {
  const Movie movie = steady_movie(2000);
  std::vector<int> cuts;
  for (int t = 0; t <= movie.frames(); t += 100) cuts.push_back(t);
  const Bins bins(movie.frame_start, cuts);
  Knots knots;
  for (const double time : bins.times) {
    knots[0].push_back(drift(time));
    knots[1].push_back(0);
  }
  return join_knots(bins, knots, {30, 30, 30});
}

}  // namespace

TEST(no_bin_straddles_a_long_gap) {
  for (const int begin : {1010, 1050, 1090}) {
    const Movie movie = steady_movie(3000, {begin, begin + 700});
    const std::vector<int> cuts = cut_evenly(movie.frame_start, 23);
    check(std::ranges::adjacent_find(cuts, std::greater_equal{}) == cuts.end(), "ascending");
    check(std::ranges::any_of(cuts, [&](int t) { return t >= begin && t <= begin + 700; }), "cut");
  }
}

TEST(a_part_of_a_movie_is_cut_as_if_it_were_alone) {
  const Movie whole = steady_movie(3000, {1400, 1900});
  const Movie alone = steady_movie(1500, {400, 900});
  const auto part = std::span(whole.frame_start).subspan(1000, 1501);
  check(cut_evenly(part, 23) == cut_evenly(alone.frame_start, 23));
  check(cut_by_rows(part, 300) == std::vector{0, 300, 1100, 1500});
}

TEST(a_fast_drift_goes_on_through_a_jump) {
  const auto drift = [](double t) { return 0.6 * t + (t >= 1000 ? 300 : 0); };
  const Trace trace = joined(drift);
  check(trace.jumps == std::vector{1000}, "one jump");
  for (int t = 0; t < trace.frames(); ++t) check_near(trace.value[0][t], drift(t), 1e-6);
}

TEST(a_pause_of_a_fast_drift_is_no_jump) {
  const auto drift = [](double t) { return 0.6 * (t - std::clamp(t - 850, 0.0, 200.0)); };
  check(joined(drift).jumps.empty(), "no jump");
}
