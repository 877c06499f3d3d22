#include "likelihood/choice.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "data/sample.hpp"
#include "likelihood/edges.hpp"
#include "likelihood/neighbourhood.hpp"

namespace undrift {
namespace {

constexpr double rough_sample = 4000;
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

Kernel narrowed(Kernel kernel) {
  kernel.step = 0;
  return kernel;
}

// The widths of a kernel, rated on one sample.
class Trial {
 public:
  Trial(const Movie& movie, const Field& field, const Cloud& cloud, const Trace& trace,
        double share, const Kernel& first, bool rough, const Job& job)
      : dims_(movie.dims),
        field_(field),
        trace_(trace),
        base_(narrowed(first)),
        tiles_(field, share, 40 * base_.radius()),
        rated_(field, rough ? std::min(share / tiles_.share(), 1.0) : 1, 4 * base_.radius()),
        job_(job),
        sample_(take_sample(cloud, tiles_, largest_sample, job)) {
    for (Kernel wider = base_; last_step_ < most_steps; ++last_step_) {
      wider.step = last_step_ + 1;
      if (wider.radius() > widest_share * field.side()) break;
    }
    step_ = std::min(first.step, last_step_);
  }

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

  // Whether the structure is clear, and no width tried so far could hold much more.
  bool is_sure() {
    const auto is_rival = [most = tolerable_hope * best().hope](const auto& rated) {
      return rated.second.hope >= most;
    };
    return best().sums.significance() >= enough_significance &&
           std::ranges::none_of(ratings_, is_rival);
  }

  // Single molecules and the structure can each make a peak, so this looks beyond the first.
  void scan() {
    prepare({0, std::min(2, last_step_)});
    for (int other = 2; other <= last_step_; other += 2) {
      move_to(other);
      const Rating& own = best();
      if (own.sums.significance() > enough_significance / 2 && at(other).hope < own.information / 4)
        break;
    }
  }

  void climb(bool may_widen) {
    prepare({step_, std::max(step_ - 1, 0)});
    prepare({std::max(step_ - 1, 0), may_widen ? std::min(step_ + 1, last_step_) : step_});
    while (move_to(step_ - 1) || (may_widen && move_to(step_ + 1))) job_.poll();
  }

  const Rating& best() { return at(step_); }
  Choice choice() { return {best().kernel, best().sums, marked(best().kernel)}; }

 private:
  bool move_to(int other) {
    if (other < 0 || other > last_step_ || at(other).information <= best().information)
      return false;
    step_ = other;
    return true;
  }

  [[nodiscard]] Cloud marked(const Kernel& kernel) const {
    const float radius = kernel.radius();
    Cloud blinks = sample_;
    mark_edges(blinks, field_, trace_, radius, job_);
    if (whole() && rated_.whole()) return blinks;
    with_wide_vectors([&] {
      for (Blink& blink : blinks) {
        const auto [x, y, z] = blink.position;
        blink.at_edge |= !(tiles_.surrounds(x, y, radius) && rated_.holds(x, y));
      }
    });
    return blinks;
  }

  [[nodiscard]] Rating rate_width(int step) const {
    Kernel kernel = base_;
    kernel.step = step;
    Rating best{kernel, {}};
    const float unit = Kernel::reach_per_variance * square(kernel.width());
    const Cloud blinks = marked(kernel);
    const Spectrum spectrum = sum_views(
        Neighbourhood(blinks, dims_, kernel, job_), job_, Spectrum{},
        [&](Spectrum& total, Row, const View& view) { total.add(view, unit); },
        Sought::trusted_views);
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
  Kernel base_;
  TileSample tiles_;
  // A small field has too few tiles, so of its blinks only these are rated.
  TileSample rated_;
  const Job& job_;
  Cloud sample_;
  std::map<int, Rating> ratings_;
  int last_step_ = 0;
  int step_ = 0;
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
  const Kernel first = previous ? previous->kernel : narrowest_kernel(movie, cloud, lags);
  const bool follows = previous != nullptr && !previous->is_rough;
  double size = std::max(first_sample, follows ? static_cast<double>(previous->sample.size()) : 0);
  for (;; size *= 4) {
    Trial trial(movie, field, cloud, trace, size / static_cast<double>(cloud.size()), first, false,
                job);
    if (previous == nullptr) trial.scan();
    // A better trace only sharpens an image that was clearly seen.
    trial.climb(!previous || previous->information.significance() < enough_significance);
    if (trial.is_sure() || trial.whole() || size >= largest_sample) return trial.choice();
  }
}

Choice choose_kernel_roughly(const Movie& movie, const Field& field, const Cloud& cloud,
                             const Trace& trace, const Job& job, Lags lags) {
  if (const double share = rough_sample / static_cast<double>(cloud.size()); share < 0.5) {
    Trial trial(movie, field, cloud, trace, share, narrowest_kernel(movie, cloud, lags), true, job);
    trial.scan();
    trial.climb(true);
    if (trial.is_sure()) {
      Choice choice = trial.choice();
      choice.is_rough = true;
      return choice;
    }
  }
  return choose_kernel(movie, field, cloud, trace, nullptr, job, lags);
}

}  // namespace undrift
