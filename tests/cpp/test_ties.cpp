// The pieces of the ties against slow, obvious twins, and `align` as C++ users call it.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <random>
#include <vector>

#include "check.hpp"
#include "runtime/fourier.hpp"
#include "ties/constellation.hpp"
#include "ties/graph.hpp"
#include "ties/search.hpp"
#include "ties/wander.hpp"
#include "ties/warp.hpp"
#include "undrift/align.hpp"

using namespace undrift;
using namespace undrift::ties;
using test::check;
using test::check_near;

namespace {

constexpr double side = 8000;

std::vector<Point> scatter(int count, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> anywhere(0, side);
  std::vector<Point> points(count);
  for (Point& point : points) point = {anywhere(random), anywhere(random)};
  return points;
}

// Sites seen ten to a frame, from `start` and drifting along x.
struct Table {
  static constexpr double speed = 0.05;
  static constexpr double precision = 5;
  std::vector<int> frame;
  std::vector<double> x, y;

  Table(const std::vector<Point>& sites, Point start, unsigned seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> noise(0, precision);
    for (int i = 0; i < 10'000; ++i) {
      const Point& site = sites[random() % sites.size()];
      frame.push_back(i / 10);
      x.push_back(site[0] + start[0] + speed * frame.back() + noise(random));
      y.push_back(site[1] + start[1] + noise(random));
    }
  }

  [[nodiscard]] Acquisition file() const {
    Acquisition own;
    own.locs = {x.size(), frame.data(), {x.data(), y.data()}, {Column(&precision, 0)}, {}};
    return own;
  }
};

// Of a field of sites, with these beads.
Dataset dataset_of(const std::vector<Point>& beads) {
  Job job;
  const Movie movie = load_movie(Table(scatter(300, 1), {}, 1).file().locs, {}, job);
  Dataset own(movie, {}, Trace(2, movie.frames()), {0, movie.frames()}, {});
  for (const auto& [x, y] : beads) own.beads.push_back({{x, y, 0}, {0.01, 0.01, 0}, false, {}, 1});
  return own;
}

Cloud cloud_of(const std::vector<Point>& points, Point shift) {
  Cloud cloud;
  for (const auto& [x, y] : points) {
    Blink blink{};
    blink.position = {static_cast<float>(x + shift[0]), static_cast<float>(y + shift[1]), 0};
    cloud.push_back(blink);
  }
  return cloud;
}

Tie tie_of(int a, int b, double shift, Tie::Kind kind = Tie::Kind::beads) {
  Tie tie;
  tie.kind = kind;
  tie.between = {a, b};
  tie.shift[0] = shift;
  tie.standard_error[0] = 1;
  return tie;
}

std::vector<int> all_of(const std::vector<Tie>& ties) {
  std::vector<int> all(ties.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

TEST(columns_are_transformed_as_each_would_be_alone) {
  constexpr std::size_t rows = 32, columns = 4;
  std::vector<std::complex<float>> all;
  for (const auto& [x, y] : scatter(rows * columns, 1)) all.emplace_back(x / side, y / side);
  std::vector<std::complex<float>> fast = all;
  fourier_transform(fast, columns);
  for (std::size_t column = 0; column < columns; ++column) {
    std::vector<std::complex<float>> alone(rows);
    for (std::size_t row = 0; row < rows; ++row) alone[row] = all[row * columns + column];
    fourier_transform(alone);
    for (std::size_t row = 0; row < rows; ++row) {
      check_near(std::abs(alone[row] - fast[row * columns + column]), 0, 1e-5);
    }
  }
}

TEST(the_search_finds_the_shift_that_most_pairs_have) {
  constexpr double cell = 20;
  const std::vector<Point> first = scatter(400, 1);
  std::vector<Point> second = scatter(400, 2);
  std::copy_n(first.begin(), 100, second.begin());
  const Cloud earlier = cloud_of(first, {}), later = cloud_of(second, {-1234, 567});
  std::vector<std::complex<float>> steps;
  for (const Blink& a : earlier) {
    for (const Blink& b : later) {
      steps.emplace_back(std::round(b.position[0] - a.position[0]),
                         std::round(b.position[1] - a.position[1]));
    }
  }
  std::ranges::sort(steps, {}, [](auto step) { return std::pair(step.real(), step.imag()); });
  const auto commonest = std::ranges::find_if(steps, [&](const auto& step) {
    return &step + 50 < steps.data() + steps.size() && step == (&step)[50];
  });
  const std::vector<Peak> peaks = find_peaks({earlier, cell}, {later, cell}, cell)[0];
  check(commonest != steps.end() && peaks.size() == 1 && peaks[0].clear);
  check_near(peaks[0].shift[0], commonest->real(), cell / 4);
  check_near(peaks[0].shift[1], commonest->imag(), cell / 4);

  const auto none = find_peaks({earlier, cell}, {cloud_of(scatter(400, 3), {}), cell}, cell);
  check(none[0].empty() && none[1].empty());
}

TEST(a_similarity_is_that_of_complex_least_squares) {
  using Complex = std::complex<double>;
  std::mt19937 random(1);
  std::normal_distribution<double> noise;
  std::vector<Place> places;
  Complex mean_at, mean_step, product;
  double squares = 0;
  constexpr int count = 30;
  for (const auto& [x, y] : scatter(count, 1)) {
    const Complex at(x, y);
    const Complex step =
        Complex(40, -20) + Complex(0.002, 0.001) * at + Complex(noise(random), noise(random));
    places.push_back({{x, y}, {step.real(), step.imag()}, {{{1, 0}, {0, 1}}}});
    mean_at += at / double{count};
    mean_step += step / double{count};
    product += step * std::conj(at) / double{count};
    squares += std::norm(at) / count;
  }
  const Complex slope = (product - mean_step * std::conj(mean_at)) / (squares - std::norm(mean_at));
  const Field field = dataset_of({}).field;
  const WarpFit fit = fit_warp(places, field, {}, 0).value_or(WarpFit{});
  check_near(fit.warp.slope[0][0], slope.real(), 1e-9);
  check_near(fit.warp.slope[1][1], slope.real(), 1e-9);
  check_near(fit.warp.slope[1][0], slope.imag(), 1e-9);
  check_near(fit.warp.offset[0], (mean_step - slope * mean_at).real(), 1e-5);
  check(fit.variance[0] > 1.0 / count && fit.variance[0] < 6.0 / count);

  // A shift alone owns up to what it leaves.
  const WarpFit shift =
      fit_warp(places, field, {MapKind::shift, MapKind::shift}, 0).value_or(WarpFit{});
  check_near(shift.warp.offset[1], mean_step.imag(), 1e-9);
  check_near(shift.variance[0], std::norm(slope) * side * side / 12, 6);
}

TEST(beads_are_matched_though_some_are_lost_new_or_moved) {
  const std::vector<Point> first = scatter(9, 1);
  std::vector<Point> second(first.begin() + 2, first.end());
  for (Point& bead : second) bead = {bead[0] + 2500, bead[1] - 900};
  second[0][0] += 4;
  second[1][1] += 300;
  second.push_back({100, 100});
  const auto found = tie_by_beads(dataset_of(first), dataset_of(second), {}, false);
  const Tie tie = found ? found->tie : Tie{};
  check(tie.count == 5);
  check_near(tie.shift[0], 2500, 1e-3);
  check_near(tie.shift[1], -900, 1e-3);
}

TEST(other_beads_and_marks_on_a_grid_tie_nothing) {
  const Dataset first = dataset_of(scatter(12, 1));
  Dataset second = first;
  for (unsigned seed = 2; seed < 200; ++seed) {
    const std::vector<Point> others = scatter(12, seed);
    for (std::size_t i = 0; i < others.size(); ++i)
      second.beads[i].position = {others[i][0], others[i][1], 0};
    check(!tie_by_beads(first, second, {}, false));
  }
  std::vector<Point> grid;
  for (int row = 0; row < 5; ++row) {
    for (int column = 0; column < 5; ++column) grid.push_back({1500.0 * column, 1500.0 * row});
  }
  check(!tie_by_beads(dataset_of(grid), dataset_of(grid), {}, false));
}

TEST(the_graph_is_least_squares_within_each_group) {
  const std::vector<Tie> ties{tie_of(0, 2, 10), tie_of(2, 4, 5), tie_of(0, 4, 16.5),
                              tie_of(1, 3, 7), tie_of(0, 4, 40, Tie::Kind::structure)};
  std::vector<int> chosen = choose_ties(6, ties, all_of(ties), 0);
  check(chosen == std::vector{0, 1, 2, 3}, "beads overrule structure");
  // The loop fails to close by 1.5, which its three ties share.
  const std::vector<double> expected{0, 0, 10.5, 7, 16, 0};
  const std::vector<double> values = solve_shifts(6, ties, chosen, 0);
  for (std::size_t i = 0; i < expected.size(); ++i) check_near(values[i], expected[i], 1e-6);
  const std::vector<Path> paths = best_paths(6, ties, chosen, 0);
  check(paths[4].first == 0 && paths[4].tie == 2 && paths[3].first == 1 && paths[5].first == 5);
}

TEST(a_tie_that_the_others_contradict_is_outvoted) {
  std::vector<Tie> ties;
  for (int a = 0; a < 5; ++a) {
    for (int b = a + 1; b < 5; ++b) ties.push_back(tie_of(a, b, 10.0 * (b - a)));
  }
  ties[2].shift[0] += 80;
  std::vector<int> chosen = all_of(ties);
  check_near(solve_shifts(5, ties, chosen, 0)[3], 30, 1e-6);
  check(chosen.size() == ties.size() - 1 && std::ranges::count(chosen, 2) == 0);
}

TEST(align_ties_the_same_sites_and_no_others) {
  const std::vector<Point> sites = scatter(300, 1);
  const Table first(sites, {}, 1), stranger(scatter(300, 2), {}, 2), again(sites, {700, -300}, 3);
  const Aligned aligned = align(std::vector{first.file(), stranger.file(), again.file()});
  check(aligned.drifts[1].verdict == Verdict::unreliable);
  check(aligned.drifts[2].verdict == Verdict::ok && aligned.drifts[2].map.is_identity());
  check_near(aligned.drifts[2].at(500)[0] - aligned.drifts[0].at(500)[0], 700, 1);
  check_near(aligned.drifts[2].at(500)[1] - aligned.drifts[0].at(500)[1], -300, 1);
  check(aligned.ties.size() == 1 && aligned.ties[0].kind == Tie::Kind::sites);
  check_near(aligned.ties[0].shift[0], 700 - 1000 * Table::speed, 3);

  test::check_refused([&] { align(std::vector{first.file()}); }, "two files or more");
  test::check_refused([&] { align(std::vector{first.file(), first.file()}); },
                      "same localizations");
  test::check_refused([&] { align(std::vector{first.file(), Acquisition{}}); }, "file 2 has no");
}

TEST(a_steep_ramp_is_no_wander) {
  for (const int frames : {129, 600, 1001}) {
    std::vector<double> ramp(frames);
    for (int t = 0; t < frames; ++t) ramp[t] = 2.0 * t;
    check(shared_wander({ramp, ramp}, {ramp, ramp}, 0.01) < 1);
  }
}

TEST(only_the_same_wander_gives_high_odds) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise;
  const auto walk = [&] {
    std::vector<double> values(2000);
    for (std::size_t t = 1; t < values.size(); ++t) values[t] = values[t - 1] + 0.3 * noise(random);
    return values;
  };
  const std::vector<double> x = walk(), y = walk();
  check(shared_wander({x, y}, {x, y}, 0.25) > 20);
  for (int trial = 0; trial < 100; ++trial) {
    for (const double variance : {0.25, 4.0, 100.0}) {
      check(shared_wander({x, y}, {walk(), walk()}, variance) < 7);
    }
  }
}
