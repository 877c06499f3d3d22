#include "likelihood/choice.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "data/sample.hpp"
#include "likelihood/edges.hpp"
#include "likelihood/neighbourhood.hpp"

namespace undrift {
namespace {

constexpr double first_sample = 12'000;
constexpr double largest_sample = 400'000;
// The sample grows until the structure stands out by this many standard errors.
constexpr double enough_significance = 20;
// The best of many candidates is lucky by about this many standard errors.
constexpr double luck = 2;
// The sample also grows while another width could hold this many times the information.
constexpr double tolerable_hope = 1.2;
// Wider kernels than this share of the field would see its lighting, which does not drift.
constexpr float widest_share = 1.0F / 12;
constexpr int most_steps = 12;

// Blinks by their density, in half octaves, so that every background can be tried in one pass.
struct Spectrum {
  static constexpr int size = 64;
  struct Band {
    double count = 0, density = 0;
    // p = trust * -laplacian(f) / f and s = trust * |grad(f) / f|^2, with their products.
    double p = 0, s = 0, pp = 0, ps = 0, ss = 0, noise = 0;
  };
  std::array<Band, size> bands{};

  void add(const View& view, float unit) {
    if (view.trust * view.density <= 0) return;
    constexpr int lowest = 2 * (127 - 12);
    const int index = (std::bit_cast<std::int32_t>(view.density * unit) >> 22) - lowest;
    Band& band = bands[std::clamp(index, 0, size - 1)];
    const double p = view.trust * (view.peak[0] + view.peak[1]);
    const double s = view.trust * (square(view.slope[0]) + square(view.slope[1]));
    add(band, {1, view.density, p, s, p * p, p * s, s * s, view.trust * s});
  }

  static void add(Band& to, const Band& from) {
    to = {to.count + from.count, to.density + from.density, to.p + from.p,   to.s + from.s,
          to.pp + from.pp,       to.ps + from.ps,           to.ss + from.ss, to.noise + from.noise};
  }

  void operator+=(const Spectrum& other) {
    for (int i = 0; i < size; ++i) add(bands[i], other.bands[i]);
  }
};

struct Rating {
  Kernel kernel;
  Information sums;
  // Less what could be luck, and with as much added.
  double information = -1;
  double hope = 0;
};

// Each band's `density` is its mean.
Rating rate(std::span<const Spectrum::Band> bands, const Kernel& kernel) {
  Information sums;
  for (const Spectrum::Band& band : bands) {
    const double belief = kernel.belief(static_cast<float>(band.density));
    const double share = kernel.slope_share(static_cast<float>(belief));
    // The variance counts twice, since each pair is seen from both of its ends.
    sums += {belief * (band.p + share * band.s),
             2 * square(belief) * (band.pp + 2 * share * band.ps + square(share) * band.ss),
             square(belief) * band.noise};
  }
  return {kernel, sums, sums.value(-luck), sums.value(luck)};
}

class Trial {
 public:
  Trial(const Movie& movie, const Field& field, const Cloud& cloud, const Trace& trace,
        double share, const Kernel& base, const Job& job)
      : dims_(movie.dims),
        field_(field),
        trace_(trace),
        tiles_(field, share, 40 * base.radius()),
        base_(base),
        job_(job),
        sample_(take_sample(cloud, tiles_, largest_sample, job)) {}

  [[nodiscard]] bool whole() const { return tiles_.whole(); }

  // The best background for one width of kernel.
  const Rating& at(int step) {
    prepare({step, step});
    return ratings_.at(step);
  }

  // Rates two widths at once.
  void prepare(std::array<int, 2> steps) {
    std::vector<std::pair<const int, Rating>*> open;
    for (const int step : steps) {
      if (const auto [found, is_new] = ratings_.try_emplace(step); is_new) open.push_back(&*found);
    }
    job_.for_each(open.size(),
                  [&](std::size_t i) { open[i]->second = rate_width(open[i]->first); });
  }

  // The most that any width tried so far could hold.
  [[nodiscard]] double hope() const {
    double most = 0;
    for (const auto& [step, rating] : ratings_) most = std::max(most, rating.hope);
    return most;
  }

  [[nodiscard]] Cloud marked(const Kernel& kernel) const {
    const float radius = kernel.radius();
    Cloud blinks = sample_;
    mark_edges(blinks, field_, trace_, radius, job_);
    if (whole()) return blinks;
    with_wide_vectors([&] {
      for (Blink& blink : blinks)
        blink.at_edge |= !tiles_.surrounds(blink.position[0], blink.position[1], radius);
    });
    return blinks;
  }

 private:
  [[nodiscard]] Rating rate_width(int step) const {
    Kernel kernel = base_;
    kernel.step = step;
    Rating best{kernel, {}};
    const float unit = Kernel::reach_per_variance * square(kernel.width());
    const Cloud blinks = marked(kernel);
    const Spectrum spectrum =
        sum_views(Neighbourhood(blinks, dims_, kernel, job_), job_, Spectrum{},
                  [&](Spectrum& total, Row, const View& view) { total.add(view, unit); });
    std::vector<Spectrum::Band> bands;
    for (const Spectrum::Band& band : spectrum.bands) {
      if (band.count > 0) bands.emplace_back(band).density /= band.count;
    }
    for (int half_octave = -12; half_octave < 30; ++half_octave) {
      kernel.background = std::exp2(static_cast<float>(half_octave) / 2) / unit;
      for (const bool flatten : {false, true}) {
        kernel.flatten = flatten;
        const Rating rating = rate(bands, kernel);
        if (rating.information > best.information) best = rating;
      }
    }
    return best;
  }

  int dims_;
  const Field& field_;
  const Trace& trace_;
  TileSample tiles_;
  Kernel base_;
  const Job& job_;
  Cloud sample_;
  std::map<int, Rating> ratings_;
};

}  // namespace

Kernel narrowest_kernel(const Movie& movie, const Cloud& cloud, Lags lags) {
  std::vector<float> variances;
  for (std::size_t i = 0; i < cloud.size(); i += cloud.size() / 2048 + 1) {
    variances.push_back(cloud[i].variance[0]);
  }
  Kernel kernel;
  kernel.typical_variance = 2 * quantile(variances, 0.5);
  kernel.poor_variance = std::min(2 * quantile(variances, 0.8), 4 * kernel.typical_variance);
  const auto frames = static_cast<float>(movie.frames());
  const float short_lag = frames / 8;
  kernel.blind_frames = std::max(
      lags == Lags::long_only ? short_lag
                              : std::min(frames / (movie.has_blinks ? 25.0F : 100.0F), 100.0F),
      0.5F);
  kernel.near_frames = lags == Lags::short_first ? short_lag : 0;
  return kernel;
}

Choice choose_kernel(const Movie& movie, const Field& field, const Cloud& cloud, const Trace& trace,
                     const Choice* previous, const Job& job, Lags lags) {
  const Kernel base = previous ? previous->kernel : narrowest_kernel(movie, cloud, lags);
  int last_step = 0;
  for (Kernel wider = base; last_step < most_steps; ++last_step) {
    wider.step = last_step + 1;
    if (wider.radius() > widest_share * field.side()) break;
  }
  Kernel narrowest = base;
  narrowest.step = 0;
  double size = std::max(first_sample, previous ? static_cast<double>(previous->sample.size()) : 0);
  for (;; size *= 4) {
    const double share = size / static_cast<double>(cloud.size());
    Trial trial(movie, field, cloud, trace, share, narrowest, job);
    int step = std::min(base.step, last_step);
    const auto move_to = [&](int other) {
      if (other < 0 || other > last_step) return false;
      if (trial.at(other).information <= trial.at(step).information) return false;
      step = other;
      return true;
    };
    trial.prepare({step, previous ? std::max(step - 1, 0) : std::min(2, last_step)});
    // Single molecules and the structure can each make a peak, so look beyond the first.
    for (int other = 2; !previous && other <= last_step; other += 2) {
      move_to(other);
      const Rating& best = trial.at(step);
      if (best.sums.significance() > enough_significance / 2 &&
          trial.at(other).hope < best.information / 4)
        break;
    }
    // A better trace only sharpens an image that was clearly seen.
    const bool may_widen = !previous || previous->information.significance() < enough_significance;
    trial.prepare({std::max(step - 1, 0), may_widen ? std::min(step + 1, last_step) : step});
    while (move_to(step - 1) || (may_widen && move_to(step + 1))) job.poll();
    const Rating best = trial.at(step);
    const bool sure = best.sums.significance() >= enough_significance &&
                      trial.hope() < tolerable_hope * best.hope;
    if (sure || trial.whole() || size >= largest_sample) {
      return {best.kernel, best.sums, trial.marked(best.kernel)};
    }
  }
}

}  // namespace undrift
