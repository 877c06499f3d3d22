#include "series/kalman.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "data/trace.hpp"
#include "kernels/pair.hpp"
#include "kernels/wide.hpp"
#include "runtime/numbers.hpp"

namespace undrift {
namespace {

using Filter = BasicKalmanFilter<Pair>;
using Vector = Filter::Vector;

// So large that a measurement changes nothing, and no larger, or products would turn subnormal.
constexpr double unlit_variance = 1e40;

constexpr int most_kept_frames = 1 << 13;
constexpr int block_frames = 1 << 11;

Pair dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

struct PairEvidence {
  Pair seen{}, expected{};

  void operator+=(const PairEvidence& other) {
    seen += other.seen;
    expected += other.expected;
  }
  Evidence operator[](int k) const { return {seen[k], expected[k]}; }
};

// The gradient and curvature, in the state, of the log-likelihood of all later measurements.
struct Future {
  Vector slope{};
  Pair pp{}, pv{}, pn{}, vv{}, vn{}, nn{};

  [[nodiscard]] Vector times(const Vector& x) const {
    return {pp * x[0] + pv * x[1] + pn * x[2], pv * x[0] + vv * x[1] + vn * x[2],
            pn * x[0] + vn * x[1] + nn * x[2]};
  }

  void retreat(Pair memory) {
    slope[1] += slope[0];
    slope[2] *= memory;
    vv += 2.0 * pv + pp;
    pv += pp;
    vn = memory * (vn + pn);
    pn *= memory;
    nn *= memory * memory;
  }

  // Takes in one measurement, and returns the squared slope and the curvature in its white noise.
  PairEvidence absorb(const Filter::Update& update, Pair loading) {
    const auto& [gain, weighted_surprise, weight] = update;
    const Vector pulled = times(gain);
    const Pair residual = weighted_surprise - dot(gain, slope);
    const Pair curvature = weight + dot(gain, pulled);
    slope[0] += residual;
    slope[2] += loading * residual;
    pp = (pp - 2.0 * pulled[0]) + curvature;
    pv -= pulled[1];
    pn = (pn - pulled[2] - loading * pulled[0]) + loading * curvature;
    vn -= loading * pulled[1];
    nn = (nn - 2.0 * loading * pulled[2]) + loading * loading * curvature;
    return {residual * residual, curvature};
  }
};

// Two axes, which may be the same one, since the steps of one alone would wait on each other.
class ForwardBackward {
 public:
  ForwardBackward(std::span<const Measurements> axes, std::array<std::size_t, 2> chosen,
                  const MotionPrior& prior, Interval frames)
      : a_(axes[chosen[0]]), b_(axes[chosen[1]]), prior_(prior), frames_(frames) {
    const Roughness &a = prior.roughness[chosen[0]], &b = prior.roughness[chosen[1]];
    walk_ = Pair{a.walk, b.walk};
    bend_ = Pair{a.bend, b.bend};
    jitter_ = Pair{a.jitter, b.jitter};
    memory_ = Pair{a_.memory, b_.memory};
    find_span();
  }

  void run(Smoothed& a, Smoothed& b) const {
    struct Step {
      Filter::Update update;
      // The state's covariance with this frame's drift, after the measurement.
      Vector with_drift;
    };
    const Pair jitter = jitter_;
    const Pair least_curvature = 10.0 / span_;
    const auto note = [&](int t, const Filter& filter, const Filter::Update& update) {
      const auto& [gain, weighted_surprise, weight] = update;
      put(filter.mean[0] + jitter * weighted_surprise, a.value[t], b.value[t]);
      put(filter.pp + jitter * (1.0 - jitter * weight - 2.0 * gain[0]), a.variance[t],
          b.variance[t]);
      return Step{update,
                  {filter.pp - jitter * gain[0], filter.pv - jitter * gain[1],
                   filter.pn - jitter * gain[2]}};
    };
    there_and_back(note, [&](int t, const Step& step, Future& future) {
      put(Pair{a.value[t], b.value[t]} + dot(step.with_drift, future.slope), a.value[t],
          b.value[t]);
      const Pair variance =
          Pair{a.variance[t], b.variance[t]} - dot(step.with_drift, future.times(step.with_drift));
      a.variance[t] = std::max<double>(variance[0], std::numeric_limits<double>::min());
      b.variance[t] = std::max<double>(variance[1], std::numeric_limits<double>::min());
      future.absorb(step.update, loading(t));
      put(square(future.slope[0]) / (future.pp + least_curvature), a.step_gain[t], b.step_gain[t]);
    });
  }

  // Returns the evidence of walk, bend and jitter.
  std::array<PairEvidence, 3> run(MotionEvidence& a, MotionEvidence& b) const {
    PairEvidence white, all_walked, all_bent;
    const auto note = [](int, const Filter&, const Filter::Update& update) { return update; };
    there_and_back(note, [&](int t, const Filter::Update& update, Future& future) {
      white += future.absorb(update, loading(t));
      const auto [level, velocity, unused] = future.slope;
      const Pair walk = active(t) * walk_;
      const Pair bend = active(t) * bend_;
      const PairEvidence walked{walk * square(level), walk * future.pp};
      const PairEvidence bent{
          bend * (square(level) * (1.0 / 3) + level * velocity + square(velocity)),
          bend * (future.pp * (1.0 / 3) + future.pv + future.vv)};
      all_walked += walked;
      all_bent += bent;
      put(walked.seen + bent.seen, a.seen[t], b.seen[t]);
      put(walked.expected + bent.expected, a.expected[t], b.expected[t]);
    });
    return {all_walked, all_bent, {jitter_ * white.seen, jitter_ * white.expected}};
  }

 private:
  template <class T>
  static void put(Pair values, T& a, T& b) {
    a = static_cast<T>(values[0]);
    b = static_cast<T>(values[1]);
  }

  [[nodiscard]] bool is_dark(int t) const { return a_.information[t] + b_.information[t] <= 0; }
  [[nodiscard]] Pair loading(int t) const {
    return a_.loading.empty() ? Pair{} : Pair{a_.loading[t], b_.loading[t]};
  }
  [[nodiscard]] double active(int t) const {
    return prior_.activity.empty() ? 1 : prior_.activity[static_cast<int>((t + 0.5) * per_run_)];
  }
  // In a long gap the noise's covariances would decay into slow subnormal numbers.
  [[nodiscard]] Pair lasting(unsigned dark, bool afresh) const {
    return afresh || dark % 64 == 63 ? Pair{} : memory_;
  }

  // A prior wide enough to be flat, and no wider, since variances are later subtracted from it.
  void find_span() {
    const auto first_lit = [&](const Measurements& axis) {
      int t = frames_.begin;
      while (t + 1 < frames_.end && axis.slow()[t] <= 0) ++t;
      return axis.value[t];
    };
    const Pair start{first_lit(a_), first_lit(b_)};
    const std::vector<double>&a = a_.slow(), &b = b_.slow();
    Pair total{}, sum{}, squares{};
    for (int t = frames_.begin; t < frames_.end; ++t) {
      const Pair weight{a[t], b[t]};
      const Pair offset = Pair{a_.value[t], b_.value[t]} - start;
      total += weight;
      sum += weight * offset;
      squares += weight * offset * offset + Pair{a[t] > 0 ? 1.0 : 0.0, b[t] > 0 ? 1.0 : 0.0};
    }
    middle_ = start + sum / (total + 1e-300);
    span_ = Pair{total[0] > 0 ? 100 * squares[0] / total[0] : 1e12,
                 total[1] > 0 ? 100 * squares[1] / total[1] : 1e12};
  }

  // Returns the filter after the frames of `run`.
  template <class Keep>
  Filter forward(Filter filter, Interval run, const Keep& keep) const {
    auto next_break = std::ranges::lower_bound(prior_.breaks, run.begin);
    auto restart = std::ranges::lower_bound(a_.restarts, run.begin);
    for (int t = run.begin, dark = 0; t < run.end; ++t) {
      const bool afresh = restart != a_.restarts.end() && *restart == t;
      if (afresh) ++restart;
      filter.advance(active(t) * walk_, active(t) * bend_, lasting(dark, afresh));
      for (; next_break != prior_.breaks.end() && *next_break <= t; ++next_break)
        filter.pp += span_;
      dark = is_dark(t) ? dark + 1 : 0;
      const Pair noise = 1.0 / (Pair{a_.information[t], b_.information[t]} + 1 / unlit_variance);
      keep(t, filter, filter.observe(Pair{a_.value[t], b_.value[t]}, noise + jitter_, loading(t)));
    }
    return filter;
  }

  // Calls take(t, step, future) from the last frame to the first, with the step that
  // note(t, filter, update) made of that frame. Steps are large, so a long series keeps only the
  // filter at the start of each block, and goes through the block again.
  template <class Note, class Take>
  void there_and_back(const Note& note, const Take& take) const {
    const int length = frames_.size() > most_kept_frames ? block_frames : frames_.size();
    const auto block = [&](std::size_t k) {
      const int begin = frames_.begin + static_cast<int>(k) * length;
      return Interval{begin, std::min(begin + length, frames_.end)};
    };
    std::vector<Filter> starts(Job::pieces(frames_.size(), length));
    starts[0].mean[0] = middle_;
    starts[0].pp = span_;
    starts[0].vv = span_ / square<double>(frames_.size());
    for (std::size_t k = 1; k < starts.size(); ++k)
      starts[k] = forward(starts[k - 1], block(k - 1), [](int, const auto&, const auto&) {});
    Buffer<std::invoke_result_t<Note, int, Filter, Filter::Update>> steps(length);
    Future future;
    auto restart = std::ranges::lower_bound(a_.restarts, frames_.end);
    for (std::size_t k = starts.size(); k-- > 0;) {
      const Interval run = block(k);
      forward(starts[k], run, [&](int t, const Filter& filter, const Filter::Update& update) {
        steps[t - run.begin] = note(t, filter, update);
      });
      for (int t = run.end - 1, dark = 0; t >= run.begin; --t) {
        const bool afresh = restart != a_.restarts.begin() && restart[-1] == t + 1;
        if (afresh) --restart;
        future.retreat(lasting(dark, afresh));
        dark = is_dark(t) ? dark + 1 : 0;
        take(t, steps[t - run.begin], future);
      }
    }
  }

  const Measurements &a_, &b_;
  const MotionPrior& prior_;
  Interval frames_;
  double per_run_ = 1.0 / prior_.activity_frames;
  Pair walk_{}, bend_{}, jitter_{}, memory_{}, middle_{}, span_{};
};

// x and y, or z twice.
std::array<std::size_t, 2> pair_of(std::size_t k, std::size_t axes) {
  return {2 * k, std::min(2 * k + 1, axes - 1)};
}

}  // namespace

std::vector<Smoothed> kalman_smooth(std::span<const Measurements> axes, const MotionPrior& prior,
                                    const Job& job) {
  const int frames = axes[0].frames();
  std::vector<Smoothed> fits(axes.size());
  for_series(frames, Job::pieces(axes.size(), 2), job, [&](std::size_t k) {
    const std::array pair = pair_of(k, axes.size());
    for (const std::size_t axis : pair) {
      fits[axis].value.resize(frames);
      fits[axis].variance.resize(frames);
      fits[axis].step_gain.resize(frames);
    }
    with_wide_vectors(
        [&] { ForwardBackward(axes, pair, prior, {0, frames}).run(fits[pair[0]], fits[pair[1]]); });
  });
  return fits;
}

std::vector<MotionEvidence> weigh_motion(std::span<const Measurements> axes,
                                         const MotionPrior& prior, int stretches, const Job& job) {
  const int frames = axes[0].frames();
  std::vector<MotionEvidence> all(axes.size());
  for (MotionEvidence& axis : all) {
    axis.seen.resize(frames);
    axis.expected.resize(frames);
  }
  std::vector<std::array<PairEvidence, 3>> parts(Job::pieces(axes.size(), 2) * stretches);
  for_series(frames, parts.size(), job, [&](std::size_t part) {
    const std::array pair = pair_of(part / stretches, axes.size());
    const auto cut = [&](std::uint64_t k) { return static_cast<int>(k * frames / stretches); };
    const Interval own{cut(part % stretches), cut(part % stretches + 1)};
    parts[part] = with_wide_vectors(
        [&] { return ForwardBackward(axes, pair, prior, own).run(all[pair[0]], all[pair[1]]); });
  });
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    std::array<PairEvidence, 3> sums{};
    for (const auto& part : std::span(parts).subspan(axis / 2 * stretches, stretches)) {
      for (std::size_t kind = 0; kind < sums.size(); ++kind) sums[kind] += part[kind];
    }
    const auto lane = static_cast<int>(axis % 2);
    all[axis].walk = sums[0][lane];
    all[axis].bend = sums[1][lane];
    all[axis].jitter = sums[2][lane];
  }
  return all;
}

}  // namespace undrift
