// Finding spots among molecules, judging them against a reference, and combining the beads.
#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "check.hpp"
#include "runtime/numbers.hpp"
#include "spots/combine.hpp"
#include "spots/follow.hpp"
#include "spots/spots.hpp"

namespace {

using namespace undrift;
using test::check;
using test::check_near;
using Path = std::function<double(int)>;
using Lit = std::function<bool(int)>;

constexpr int frames = 4000;

double stage(int frame) { return 150 * (1 - std::exp(-frame / 1500.0)); }
double camera(int /*frame*/) { return 0; }
bool always(int /*frame*/) { return true; }

struct Scene {
  std::mt19937 random{1};
  std::vector<double> frame, x, y;

  double uniform(double most) { return std::uniform_real_distribution<>(0, most)(random); }
  double normal(double sigma) { return std::normal_distribution<>(0, sigma)(random); }

  // Returns the number of localizations added.
  std::size_t light(double at_x, double at_y, double sigma, const Path& path, const Lit& lit) {
    const std::size_t before = frame.size();
    for (int t = 0; t < frames; ++t) {
      if (!lit(t)) continue;
      frame.push_back(t);
      x.push_back(at_x + path(t) + normal(sigma));
      y.push_back(at_y + normal(sigma));
    }
    return frame.size() - before;
  }

  Lit bursts(double share, double on_frames) {
    return [this, share, on_frames, on = false](int) mutable {
      if (on && uniform(on_frames) < 1) on = false;
      if (!on) on = uniform(on_frames) < share / (1 - share + share / on_frames);
      return on;
    };
  }

  void sites(int count, double share, double on_frames, int per_cluster = 1, double sigma = 10) {
    for (int i = 0; i < count; ++i) {
      const double at_x = uniform(10'000);
      const double at_y = uniform(10'000);
      for (int k = 0; k < per_cluster; ++k) {
        const int row = k / 4;
        light(at_x + 20 * (k % 4), at_y + 20 * row, sigma, stage, bursts(share, on_frames));
      }
    }
  }

  [[nodiscard]] Localizations view() const {
    Localizations locs;
    locs.count = frame.size();
    locs.frame = frame.data();
    locs.position = {x.data(), y.data(), {}};
    return locs;
  }
};

struct Separated {
  Movie movie;
  std::vector<SpotTrack> tracks;

  explicit Separated(const Scene& scene, int threads = 1) {
    Job job(threads);
    movie = load_movie(scene.view(), {}, job);
    tracks = separate_spots(movie, job);
    std::ranges::sort(tracks, {}, [](const SpotTrack& track) { return track.position[1][0]; });
  }
};

Trace reference(const Path& path, double variance) {
  Trace trace(2, frames);
  for (int t = 0; t < frames; ++t) {
    trace.value[0][t] = path(t);
    trace.variance[0][t] = trace.variance[1][t] = variance;
  }
  return trace;
}

Path loose(Scene& scene) {
  return [&scene, walked = 0.0](int t) mutable { return stage(t) + (walked += scene.normal(2)); };
}

}  // namespace

TEST(the_search_of_a_frame_equals_a_look_at_every_row) {
  Scene scene;
  scene.sites(100, 0.1, 2);
  const Movie movie = Separated(scene).movie;
  for (int frame = 0; frame < 500; ++frame) {
    const auto x = static_cast<float>(scene.uniform(10'000));
    const auto y = static_cast<float>(scene.uniform(10'000));
    std::vector<Row> fast;
    std::vector<Row> slow;
    visit_near(movie, frame, x, y, 3000, [&](Row row, float) { fast.push_back(row); });
    for (Row row = movie.frame_start[frame]; row < movie.frame_start[frame + 1]; ++row) {
      if (std::hypot(movie.position[0][row] - x, movie.position[1][row] - y) <= 3000) {
        slow.push_back(row);
      }
    }
    check(fast == slow);
  }
}

TEST(binding_sites_and_their_clusters_are_not_spots) {
  for (const double on_frames : {1.0, 4.0, 20.0, 100.0}) {
    for (const int per_cluster : {1, 4, 12}) {
      for (const double share : {0.05, 0.15}) {
        Scene scene;
        scene.sites(120 / per_cluster, share, on_frames, per_cluster, per_cluster == 4 ? 10 : 4);
        check(Separated(scene).tracks.empty(), to_text(per_cluster) + " sites, lit " +
                                                   to_text(share) + " for " + to_text(on_frames));
      }
    }
  }
}

TEST(a_dense_structure_with_one_fit_a_frame_is_not_a_spot) {
  Scene scene;
  for (int i = 0; i < 5; ++i) {
    scene.light(2000 * i, 2000 * i, 60, stage, [&](int) { return scene.uniform(1) < 0.7; });
  }
  check(Separated(scene).tracks.empty());
}

TEST(every_kind_of_spot_is_taken_whole_and_named) {
  Scene scene;
  scene.sites(200, 0.05, 3);
  const auto jumping = [](int t) { return stage(t) + (t >= 2500 ? 500 : 0); };
  const std::vector<std::size_t> counts{
      scene.light(500, 1000, 2, stage, always),
      scene.light(500, 2000, 2, stage, [](int t) { return t < 1200; }),
      scene.light(500, 3000, 2, stage, [](int t) { return t % 700 < 500; }),
      scene.light(500, 4000, 2, jumping, always),
      scene.light(500, 5000, 2, loose(scene), always),
      scene.light(500, 6000, 12, camera, [&](int) { return scene.uniform(3) < 1; })};
  const Separated found(scene);
  check(found.tracks.size() == counts.size(), to_text(found.tracks.size()) + " tracks");
  const Trace truth = reference(stage, 1);
  using enum Spot::Kind;
  for (const Trace* given : {&truth, static_cast<const Trace*>(nullptr)}) {
    const std::vector<Spot> spots = classify_spots(found.tracks, found.movie, given).spots;
    const std::vector kinds{bead, bead, bead, loose_bead, loose_bead, hot_pixel};
    for (std::size_t i = 0; i < counts.size(); ++i) {
      check_near(spots[i].count, counts[i], 0.02 * counts[i]);
      check(spots[i].kind == kinds[i], "spot " + to_text(i));
      check(spots[i].used == (kinds[i] == bead));
    }
  }
  check_near(std::sqrt(median(found.tracks[0].variance[0])), 2, 0.15);
  check_near(found.movie.precision[0], 10, 1);
  check(found.movie.size() + found.movie.left_out.spots == scene.frame.size());
  check(Separated(scene, 3).tracks[5].frame == found.tracks[5].frame);
}

TEST(a_still_spot_is_no_hot_pixel_on_a_still_stage_and_pins_nothing) {
  Scene scene;
  scene.light(500, 500, 3, camera, always);
  const Separated found(scene);
  const Trace vague = reference([](int t) { return t / 1000.0; }, 9);
  const Spot spot = classify_spots(found.tracks, found.movie, &vague).spots.at(0);
  check(spot.kind == Spot::Kind::bead && !spot.used);
}

TEST(a_wandering_bead_leaves_the_slow_course_to_good_molecules) {
  Scene scene;
  scene.light(500, 500, 1, [](int t) { return stage(t) + 4 * std::sin(t / 400.0); }, always);
  const Separated found(scene);
  const Trace truth = reference(stage, 0.25);
  const SpotKinds kinds = classify_spots(found.tracks, found.movie, &truth);
  check(kinds.spots.at(0).used);
  const BeadSignal signal = combine_beads(found.tracks, kinds.spots, found.movie, &truth);
  for (int begin = 0; begin < frames; begin += 200) {
    double error = 0;
    for (int t = begin; t < begin + 200; ++t) error += (signal.axes[0].value[t] - stage(t)) / 200;
    check_near(error, 0, 0.5);
  }
  check_near(signal.axes[0].information[100], 1, 0.2);
  check_near(signal.lasting_variance[0][100], 0.25, 0.05);
}

TEST(marker_free_methods_keep_the_beads_only_if_there_is_nothing_else) {
  Scene scene;
  const std::size_t beads =
      scene.light(500, 500, 2, stage, always) + scene.light(900, 3000, 2, stage, always);
  Job job;
  std::vector<Spot> spots;
  check(load_molecules(scene.view(), {}, job, spots).size() == beads);
  check(spots.size() == 2 && spots[0].used);
  Options without;
  without.exclude_beads = true;
  test::check_refused([&] { load_molecules(scene.view(), without, job, spots); }, "none is left");

  scene.sites(100, 0.05, 3);
  check_near(load_molecules(scene.view(), {}, job, spots).left_out.spots, beads, 20);
  check(spots.size() == 2 && !spots[0].used);
}
