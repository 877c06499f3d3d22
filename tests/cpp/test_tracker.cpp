#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <random>
#include <thread>
#include <vector>

#include "../../cpp/examples/microscope.hpp"
#include "check.hpp"
#include "runtime/numbers.hpp"
#include "tracker/map.hpp"
#include "tracker/noisy_pixels.hpp"
#include "tracker/stage_filter.hpp"
#include "undrift/tracker.hpp"

namespace {

using namespace undrift;
using test::check;
using test::check_near;
using test::check_refused;
using tracking::Point;

struct Rig {
  Microscope microscope;
  Tracker tracker;
  int frame = 0;

  Reading run(int frames) {
    for (int i = 0; i < frames; ++i) tracker.push(frame++, view_of(microscope.snap()));
    return tracker.latest();
  }

  [[nodiscard]] double error(int axis) const {
    return tracker.latest().value[axis] - microscope.offset()[axis];
  }
};

// The kernel of kernels.hpp, pair by pair.
double density(const std::vector<Point>& blinks, const Point& point, const Kernel& kernel, int axis,
               double step) {
  double sum = 0;
  for (const Point& blink : blinks) {
    const auto reach = [&](int part) {
      return 12.0 * (blink.variance[part] + point.variance[part] + kernel.blur_variance());
    };
    double u = 1;
    for (int a = 0; a < 3; ++a) {
      const double apart = point.position[a] - blink.position[a] + (a == axis ? step : 0);
      u -= square(apart) / (a < 2 ? std::min<double>(reach(0), square(kernel.radius())) : reach(1));
    }
    sum += std::pow(std::max(u, 0.0), 4) / reach(0);
  }
  return sum;
}

}  // namespace

TEST(the_map_agrees_with_a_sum_over_all_blinks) {
  for (const int dims : {2, 3}) {
    std::mt19937 random(dims);
    std::uniform_real_distribution<float> place(-200, 200), variance(10, 60);
    const auto draw = [&] {
      return Point{{place(random), place(random), dims == 3 ? place(random) / 10 : 0},
                   {variance(random), variance(random)}};
    };
    tracking::Map map(dims);
    map.restart(5);
    std::vector<Point> blinks(300);
    for (Point& blink : blinks) map.add(blink = draw(), 0);
    // Too recent to be seen.
    for (int i = 0; i < 30; ++i) map.add(draw(), 95);
    const Kernel kernel{40, 60, 2, 1, false, 10};
    for (int trial = 0; trial < 30; ++trial) {
      const Point point = draw();
      const View view = map.look(point, 100, kernel);
      const double here = density(blinks, point, kernel, 0, 0);
      check_near(view.density / here, 1, 1e-4);
      for (int axis = 0; axis < dims; ++axis) {
        constexpr double step = 0.01;
        const double ahead = density(blinks, point, kernel, axis, step) / here;
        const double behind = density(blinks, point, kernel, axis, -step) / here;
        check_near(view.slope[axis], (ahead - behind) / (2 * step), 1e-4);
        check_near(view.peak[axis], (2 - ahead - behind) / square(step), 1e-4);
      }
    }
  }
}

TEST(a_full_cell_stands_for_all_its_blinks) {
  tracking::Map map(2);
  map.restart(5);
  const Point point{{20, 20, 0}, {25, 25}};
  const Kernel kernel{40, 60};
  map.add(point, 0);
  const double one = map.look(point, 100, kernel).density;
  for (int i = 1; i < 1000; ++i) map.add(point, 0);
  check_near(map.look(point, 100, kernel).density / one, 1000, 0.1);
}

TEST(the_stage_filter_nearly_matches_one_that_knows_the_roughness) {
  for (const double walk : {0.05, 0.5, 5.0}) {
    std::mt19937 random(7);
    std::normal_distribution<double> normal;
    tracking::StageFilter learned;
    KalmanFilter told;
    double truth = 0, learned_error = 0, told_error = 0, claimed = 0;
    for (int frame = 1; frame < 8000; ++frame) {
      truth += walk * normal(random);
      told.advance(square(walk), 0, 0);
      if (frame % 5 > 2) continue;
      const double seen = truth + 3 * normal(random);
      told.observe(seen, 9);
      const auto [value, variance] = learned.observe(frame, {seen, 9});
      if (frame < 1000) continue;
      learned_error += square(value - truth);
      told_error += square(told.mean[0] - truth);
      claimed += variance;
    }
    check_near(std::sqrt(learned_error / told_error), 1.1, 0.2);
    check_near(std::sqrt(learned_error / claimed), 1, 0.3);
  }
}

TEST(points_that_stay_while_the_sample_drifts_are_the_cameras) {
  std::mt19937 random(5);
  std::normal_distribution<float> scatter(0, 10);
  tracking::NoisyPixels pixels;
  pixels.set_precision(10);
  // Even places are pixels, and odd ones are sites. Neither kind blinks.
  std::array<double, 2> rows{}, claimed{};
  for (int frame = 0; frame < 4000; ++frame) {
    const float drift = 0.1F * static_cast<float>(frame);
    pixels.next_frame(tracking::Estimate{{drift, 0, 0}, {1, 1, 0}}, 1e8F);
    for (int place = 0; place < 40; ++place) {
      if (random() % 20 != 0) continue;
      const int kind = place % 2;
      const float x = (kind == 1 ? drift : 0) + scatter(random);
      const float y = 250.0F * static_cast<float>(place) + scatter(random);
      ++rows[kind];
      claimed[kind] += pixels.claims({{x, y, 0}}) ? 1 : 0;
    }
  }
  check(claimed[0] > 0.9 * rows[0] && claimed[1] < 0.5 * rows[1]);
  const CameraMark mark = pixels.found({7000, 0, 0}).value_or(CameraMark{});
  check(mark.places.size() == 20);
  check_near(mark.share, rows[0] / (rows[0] + rows[1]), 0.01);
  for (const auto& [x, y] : mark.places)
    check_near(std::hypot(x - 7000, std::remainder(y, 500)), 0, 5);
}

TEST(a_knock_is_noticed_at_once_and_then_measured) {
  Rig rig;
  check(rig.run(5).verdict == Verdict::unreliable);
  check(rig.run(1000).verdict == Verdict::ok);
  const std::array<double, 2> before{rig.error(0), rig.error(1)};
  rig.microscope.knock(-270, 360);
  check(rig.run(1).verdict == Verdict::unreliable);
  check(rig.run(49).verdict == Verdict::ok);
  for (int axis = 0; axis < 2; ++axis) check_near(rig.error(axis), before[axis], 5);
  rig.run(300);
  const Drift drift = rig.tracker.trace();
  check(drift.jumps.size() == 1 && drift.jumps[0].frame == 1005);
  check_near(drift.jumps[0].size[1], 360, 5);
}

TEST(a_refused_call_changes_nothing) {
  Rig plain, pestered;
  plain.run(300);
  pestered.run(150);
  const std::vector<Molecule> some{{1, 2, 3}};
  Localizations with_z = view_of(some), without_y = view_of(some);
  with_z.position[2] = with_z.position[0];
  without_y.position[1] = {};
  Tracker& tracker = pestered.tracker;
  check_refused([&] { tracker.push(149, view_of(some)); }, "ascending");
  check_refused([&] { tracker.push(std::numeric_limits<std::int64_t>::max(), {}); }, "limit");
  check_refused([&] { tracker.push(150, with_z); }, "no z");
  check_refused([&] { tracker.push(150, without_y); }, "x and y");
  check_refused([&] { tracker.move_stage({1, std::nan(""), 0}); }, "finite");
  check_refused([&] { tracker.move_stage({1, 1, 1}); }, "in z");
  check(pestered.run(150).value == plain.tracker.latest().value);
  check_refused([] { Tracker(4); }, "2 or 3");
  check_refused([] { static_cast<void>(Tracker().trace()); }, "no frame");
}

TEST(absurd_frames_are_survived) {
  Rig rig;
  rig.run(400);
  std::mt19937 random(3);
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr std::array<float, 8> odd{0, -1, 1e-30F, 1e30F, 4e6F, -4e6F, infinity, 5000};
  const auto draw = [&] { return odd[random() % odd.size()]; };
  Tracker fresh;
  for (int i = 0; i < 400; ++i) {
    std::vector<Molecule> molecules(1 + random() % 20);
    for (Molecule& molecule : molecules) molecule = {draw(), draw(), draw()};
    rig.frame += i % 100 == 99 ? 5000 : 1;
    for (Tracker* tracker : {&rig.tracker, &fresh}) {
      const Reading now = tracker->push(rig.frame, view_of(molecules));
      check(std::isfinite(now.value[0]) && std::isfinite(now.standard_error[1]));
    }
  }
  check(rig.tracker.latest().verdict == Verdict::unreliable);
  check(std::isfinite(rig.tracker.trace().values.back()));
}

TEST(other_threads_read_whole_values_while_frames_are_pushed) {
  constexpr int frames = 1500;
  Rig alone, watched;
  std::vector<Reading> expected;
  expected.reserve(frames);
  for (int frame = 0; frame < frames; ++frame) expected.push_back(alone.run(1));

  watched.run(1);
  std::atomic<bool> done = false;
  std::atomic<int> torn = 0;
  std::thread reader([&] {
    while (!done) {
      const Reading now = watched.tracker.latest();
      const Reading& right = expected[now.frame];
      if (now.value != right.value || now.standard_error != right.standard_error) ++torn;
      std::this_thread::yield();
    }
  });
  std::thread smoother([&] {
    while (!done) {
      const auto pushed = static_cast<std::size_t>(watched.tracker.latest().frame + 1);
      if (watched.tracker.trace().frames() < pushed) ++torn;
      watched.tracker.move_stage({0, 0, 0});
    }
  });
  watched.run(frames - 1);
  done = true;
  reader.join();
  smoother.join();
  check(torn == 0);
}
