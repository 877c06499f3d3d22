#include <random>
#include <utility>

#include "check.hpp"
#include "runtime/numbers.hpp"
#include "series/kalman.hpp"
#include "series/smooth.hpp"

using namespace undrift;
using test::check;
using test::check_near;

namespace {

using Matrix = std::vector<std::vector<double>>;

Matrix inverse(Matrix a) {
  const std::size_t n = a.size();
  for (std::size_t k = 0; k < n; ++k) {
    const double pivot = std::exchange(a[k][k], 1);
    for (double& entry : a[k]) entry /= pivot;
    for (std::size_t i = 0; i < n; ++i) {
      if (i == k) continue;
      const double factor = std::exchange(a[i][k], 0);
      for (std::size_t j = 0; j < n; ++j) a[i][j] -= factor * a[k][j];
    }
  }
  return a;
}

struct Stage {
  std::array<std::vector<double>, 2> truth;
  std::array<Measurements, 2> axes;
};

// A random walk with a step of `jump` nm at frame 3,000, measured to 3 nm in every frame.
Stage walk_with_jump(double walk, double jump, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  Stage stage;
  for (int axis = 0; axis < 2; ++axis) {
    double position = 0;
    for (int t = 0; t < 8000; ++t) {
      position += walk * normal(random) + (t == 3000 ? jump : 0);
      stage.truth[axis].push_back(position);
      stage.axes[axis].value.push_back(position + 3 * normal(random));
      stage.axes[axis].information.push_back(1.0 / 9);
    }
  }
  return stage;
}

}  // namespace

TEST(the_smoother_equals_dense_gaussian_conditioning) {
  constexpr int frames = 40;
  constexpr int step_at = 25;
  constexpr int restart_at = 18;
  const Roughness roughness{0.3, 0.01, 0.2};
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(0.5, 2);
  Measurements measured;
  measured.memory = 0.7;
  measured.restarts = {restart_at};
  for (int t = 0; t < frames; ++t) {
    measured.value.push_back(0.3 * t + 2 * uniform(random) + (t >= step_at ? 30 : 0));
    measured.information.push_back(t > 10 && t < 15 ? 0 : uniform(random));
    measured.loading.push_back(uniform(random));
  }
  const auto prior = [&](int s, int t) {
    const double low = std::min(s, t) + 1;
    const double high = std::max(s, t) + 1;
    const double flat = 1e6 * (1 + low * high / square(frames) + (low > step_at ? 1 : 0));
    return flat + roughness.walk * low + roughness.bend * low * low * (3 * high - low) / 6 +
           (s == t ? roughness.jitter : 0);
  };
  Matrix total(frames, std::vector<double>(frames));
  for (int s = 0; s < frames; ++s) {
    for (int t = 0; t < frames; ++t) {
      const bool parted = (s < restart_at) != (t < restart_at);
      const double lasts = parted ? 0 : std::pow(measured.memory, std::abs(s - t));
      total[s][t] = prior(s, t) + measured.loading[s] * measured.loading[t] * lasts;
    }
    total[s][s] += 1 / std::max(measured.information[s], 1e-12);
  }
  const Matrix precision = inverse(total);
  const Smoothed fit = kalman_smooth({&measured, 1}, {{roughness}, {}, 1, {step_at}}, Job())[0];
  for (int t = 0; t < frames; ++t) {
    double mean = 0;
    double variance = prior(t, t);
    for (int i = 0; i < frames; ++i) {
      double gain = 0;
      for (int j = 0; j < frames; ++j) gain += precision[i][j] * prior(j, t);
      mean += gain * measured.value[i];
      variance -= gain * prior(i, t);
    }
    check_near(fit.value[t], mean, 0.01);
    check_near(fit.variance[t], variance, 0.02);
  }
}

TEST(axes_that_are_smoothed_together_do_not_mix) {
  const Stage stage = walk_with_jump(0.1, 0, 1);
  std::array<Measurements, 3> axes{stage.axes[0], stage.axes[1], stage.axes[0]};
  std::fill_n(axes[1].information.begin() + 100, 500, 0);
  const MotionPrior prior{{{{0.01, 1e-6, 0}, {0.3, 1e-9, 0.5}, {1e-4, 1e-4, 0}}}};
  const std::vector<Smoothed> together = kalman_smooth(axes, prior, Job(2));
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Smoothed alone = kalman_smooth({&axes[axis], 1}, {{prior.roughness[axis]}}, Job())[0];
    for (int t = 0; t < axes[axis].frames(); t += 7) {
      check_near(together[axis].value[t], alone.value[t], 1e-9);
      check_near(together[axis].variance[t], alone.variance[t], 1e-9);
    }
  }
}

// The short one is smoothed in one piece, and the long one in blocks.
TEST(a_long_series_is_smoothed_as_its_start_is_alone) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform(0.2, 1);
  Measurements whole;
  whole.memory = 0.7;
  whole.restarts = {2048, 3000, 4095};
  const auto lengthen = [&](int frames) {
    for (int t = whole.frames(); t < frames; ++t) {
      whole.value.push_back(0.01 * t + 2 * uniform(random) + (t >= 4096 ? 30 : 0));
      whole.information.push_back(t > 2040 && t < 2060 ? 0 : uniform(random));
      whole.loading.push_back(uniform(random));
    }
    return kalman_smooth({&whole, 1}, {{{{0.05, 1e-5, 0.1}}}, {}, 1, {4096}}, Job())[0];
  };
  const Smoothed alone = lengthen(7000);
  const Smoothed longer = lengthen(40'000);
  for (int t = 500; t < 6000; ++t) {
    check_near(longer.value[t], alone.value[t], 1e-4);
    check_near(longer.variance[t], alone.variance[t], 1e-4);
  }
}

TEST(stretches_say_nearly_the_same_of_the_motion_as_the_whole) {
  const Stage stage = walk_with_jump(0.5, 0, 1);
  const MotionPrior prior{{{{0.1, 1e-9, 0}, {0.6, 1e-9, 0}}}};
  const std::vector<MotionEvidence> whole = weigh_motion(stage.axes, prior, 1, Job());
  const std::vector<MotionEvidence> parts = weigh_motion(stage.axes, prior, 4, Job(2));
  check(whole[0].walk.seen > whole[0].walk.expected, "x walks more than its prior");
  check(whole[1].walk.seen < whole[1].walk.expected, "y walks less");
  for (const int axis : {0, 1}) {
    check_near(parts[axis].walk.seen / whole[axis].walk.seen, 1, 0.04);
    check_near(parts[axis].walk.expected / whole[axis].walk.expected, 1, 0.04);
  }
}

TEST(the_roughness_is_learned_and_the_error_bars_hold) {
  const Stage stage = walk_with_jump(0.3, 0, 2);
  Motion motion;
  const Trace trace = smooth_measurements(stage.axes, motion, Job());
  check(trace.jumps.empty());
  check_near(std::sqrt(motion.roughness[0].walk), 0.3, 0.05);
  double ratio = 0;
  for (int t = 0; t < 8000; ++t) {
    ratio += square(trace.value[0][t] - stage.truth[0][t]) / trace.variance[0][t] / 8000;
  }
  check_near(ratio, 1, 0.2);
}

TEST(a_jump_is_found_at_its_frame) {
  for (const double size : {12.0, 40.0, 3000.0}) {
    const Trace trace = smooth_measurements(walk_with_jump(0.1, size, 3).axes, Job());
    check(trace.jumps == std::vector{3000}, "jump of " + to_text(size));
    check_near(trace.value[0][3000] - trace.value[0][2999], size, 2.5);
  }
}

TEST(a_jump_in_a_gap_is_placed_after_it) {
  Stage stage = walk_with_jump(0.1, 80, 4);
  for (Measurements& axis : stage.axes) std::fill_n(axis.information.begin() + 2500, 1000, 0);
  const Trace trace = smooth_measurements(stage.axes, Job());
  check(trace.jumps == std::vector{3500});
  check(trace.variance[0][3000] > square(40));
}

TEST(a_seam_is_closed_and_is_no_jump) {
  Motion motion;
  motion.seams = {3000};
  const Trace trace = smooth_measurements(walk_with_jump(0.1, 80, 5).axes, motion, Job());
  check(trace.jumps.empty());
  check_near(trace.value[0][3010], trace.value[0][2990], 2);
}
