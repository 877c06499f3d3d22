#include "series/kalman.hpp"

#include <algorithm>
#include <limits>

#include "kernels/pair.hpp"
#include "kernels/wide.hpp"
#include "runtime/numbers.hpp"

namespace undrift {
namespace {

using Filter = BasicKalmanFilter<Pair>;
using Vector = Filter::Vector;

// So large that a measurement changes nothing, and no larger, or products would turn subnormal.
constexpr double unlit_variance = 1e40;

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
  PairEvidence absorb(const Vector& gain, Pair weighted_surprise, Pair weight, Pair loading) {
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
                  const MotionPrior& prior)
      : a_(axes[chosen[0]]), b_(axes[chosen[1]]), prior_(prior) {
    const Roughness &a = prior.roughness[chosen[0]], &b = prior.roughness[chosen[1]];
    walk_ = Pair{a.walk, b.walk};
    bend_ = Pair{a.bend, b.bend};
    jitter_ = Pair{a.jitter, b.jitter};
    memory_ = Pair{a_.memory, b_.memory};
    find_span();
  }

  void run(Smoothed& a, Smoothed& b) const {
    struct Step {
      Vector gain;
      Pair weighted_surprise, weight;
      // The state's covariance with this frame's drift, after the measurement.
      Vector with_drift;
    };
    for (Smoothed* out : {&a, &b}) {
      out->value.resize(frames());
      out->variance.resize(frames());
      out->step_gain.resize(frames());
    }
    Buffer<Step> steps(frames());
    const Pair jitter = jitter_;
    forward([&](int t, const Filter& filter, const Filter::Update& update) {
      const auto& [gain, weighted_surprise, weight] = update;
      steps[t] = {gain, weighted_surprise, weight,
                  Vector{filter.pp - jitter * gain[0], filter.pv - jitter * gain[1],
                         filter.pn - jitter * gain[2]}};
      put(filter.mean[0] + jitter * weighted_surprise, a.value[t], b.value[t]);
      put(filter.pp + jitter * (1.0 - jitter * weight - 2.0 * gain[0]), a.variance[t],
          b.variance[t]);
    });
    const Pair least_curvature = 10.0 / span_;
    backward([&](int t, Future& future) {
      const Step& step = steps[t];
      put(Pair{a.value[t], b.value[t]} + dot(step.with_drift, future.slope), a.value[t],
          b.value[t]);
      const Pair variance =
          Pair{a.variance[t], b.variance[t]} - dot(step.with_drift, future.times(step.with_drift));
      a.variance[t] = std::max<double>(variance[0], std::numeric_limits<double>::min());
      b.variance[t] = std::max<double>(variance[1], std::numeric_limits<double>::min());
      future.absorb(step.gain, step.weighted_surprise, step.weight, loading(t));
      put(square(future.slope[0]) / (future.pp + least_curvature), a.step_gain[t], b.step_gain[t]);
    });
  }

  void run(MotionEvidence& a, MotionEvidence& b) const {
    struct Step {
      Vector gain;
      Pair weighted_surprise, weight;
    };
    for (MotionEvidence* out : {&a, &b}) {
      out->seen.resize(frames());
      out->expected.resize(frames());
    }
    Buffer<Step> steps(frames());
    forward([&](int t, const Filter&, const Filter::Update& update) {
      steps[t] = {update.gain, update.weighted_surprise, update.weight};
    });
    PairEvidence white, all_walked, all_bent;
    backward([&](int t, Future& future) {
      white +=
          future.absorb(steps[t].gain, steps[t].weighted_surprise, steps[t].weight, loading(t));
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
    for (const int k : {0, 1}) {
      MotionEvidence& out = k == 0 ? a : b;
      out.walk = all_walked[k];
      out.bend = all_bent[k];
      out.jitter = PairEvidence{jitter_ * white.seen, jitter_ * white.expected}[k];
    }
  }

 private:
  template <class T>
  static void put(Pair values, T& a, T& b) {
    a = static_cast<T>(values[0]);
    b = static_cast<T>(values[1]);
  }

  [[nodiscard]] int frames() const { return a_.frames(); }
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
    const auto first_lit = [](const Measurements& axis) {
      const auto lit = std::ranges::find_if(axis.slow(), [](double weight) { return weight > 0; });
      return lit == axis.slow().end() ? 0 : axis.value[lit - axis.slow().begin()];
    };
    const Pair start{first_lit(a_), first_lit(b_)};
    const std::vector<double>&a = a_.slow(), &b = b_.slow();
    Pair total{}, sum{}, squares{};
    for (int t = 0; t < frames(); ++t) {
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

  template <class Keep>
  void forward(const Keep& keep) const {
    Filter filter;
    filter.mean[0] = middle_;
    filter.pp = span_;
    filter.vv = span_ / square<double>(frames());
    auto next_break = prior_.breaks.begin();
    auto restart = a_.restarts.begin();
    for (int t = 0, dark = 0; t < frames(); ++t) {
      const bool afresh = restart != a_.restarts.end() && *restart == t;
      if (afresh) ++restart;
      filter.advance(active(t) * walk_, active(t) * bend_, lasting(dark, afresh));
      for (; next_break != prior_.breaks.end() && *next_break <= t; ++next_break)
        filter.pp += span_;
      dark = is_dark(t) ? dark + 1 : 0;
      const Pair noise = 1.0 / (Pair{a_.information[t], b_.information[t]} + 1 / unlit_variance);
      keep(t, filter, filter.observe(Pair{a_.value[t], b_.value[t]}, noise + jitter_, loading(t)));
    }
  }

  template <class Take>
  void backward(const Take& take) const {
    Future future;
    auto restart = a_.restarts.end();
    for (int t = frames() - 1, dark = 0; t >= 0; --t) {
      const bool afresh = restart != a_.restarts.begin() && restart[-1] == t + 1;
      if (afresh) --restart;
      future.retreat(lasting(dark, afresh));
      dark = is_dark(t) ? dark + 1 : 0;
      take(t, future);
    }
  }

  const Measurements &a_, &b_;
  const MotionPrior& prior_;
  double per_run_ = 1.0 / prior_.activity_frames;
  Pair walk_{}, bend_{}, jitter_{}, memory_{}, middle_{}, span_{};
};

template <class Result>
std::vector<Result> run_in_pairs(std::span<const Measurements> axes, const MotionPrior& prior,
                                 const Job& job) {
  std::vector<Result> results(axes.size());
  // Threads pay only for a long series.
  (axes[0].frames() > 1000 ? job : Job()).for_each(Job::pieces(axes.size(), 2), [&](std::size_t k) {
    const std::array chosen{2 * k, std::min(2 * k + 1, axes.size() - 1)};
    with_wide_vectors(
        [&] { ForwardBackward(axes, chosen, prior).run(results[chosen[0]], results[chosen[1]]); });
  });
  return results;
}

}  // namespace

std::vector<Smoothed> kalman_smooth(std::span<const Measurements> axes, const MotionPrior& prior,
                                    const Job& job) {
  return run_in_pairs<Smoothed>(axes, prior, job);
}

std::vector<MotionEvidence> weigh_motion(std::span<const Measurements> axes,
                                         const MotionPrior& prior, const Job& job) {
  return run_in_pairs<MotionEvidence>(axes, prior, job);
}

}  // namespace undrift
