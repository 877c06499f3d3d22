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
// A rough choice rates only this share of a sample that has this many blinks, in this many bands.
constexpr float rough_share = 1.0F / 3;
constexpr std::size_t least_thinned = 8000;
// Of a sample that is much larger than was asked for, as in a dense field, at least this is rated.
constexpr double least_share = 1.0 / 6;
// A rough rating that is this many times as significant as it must be needs no second one.
constexpr double ample_surplus = 1.5;
constexpr float least_bands = 4;
constexpr float most_bands = 10;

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

// Tiles of a cloud.
struct Sample {
  Sample(const Field& bounds, const Cloud& cloud, const Trace& correction, double size,
         const Kernel& kernel, const Job& job)
      : field(bounds),
        trace(correction),
        whole(cloud.size()),
        tiles(field, size / static_cast<double>(cloud.size()), 40 * narrowed(kernel).radius()),
        blinks(take_sample(cloud, tiles, largest_sample, job)),
        per_period(std::clamp(1 / (16 * narrowed(kernel).radius()), least_bands / field.width(1),
                              most_bands / field.width(1))) {}

  // Those in `share` of the bands across the field, and their neighbours as an edge.
  [[nodiscard]] Cloud marked(float radius, float share, const Job& job) const {
    Cloud kept = blinks;
    mark_edges(kept, field, trace, radius, job);
    if (tiles.whole() && share == 1) return kept;
    std::size_t count = 0;
    with_wide_vectors([&] {
      for (Blink blink : kept) {
        const float periods = blink.position[1] * per_period;
        const float beyond =
            std::abs(periods - static_cast<float>(cell_of(periods)) - 0.5F) - share / 2;
        blink.at_edge |= !tiles.surrounds(blink.position[0], blink.position[1], radius);
        blink.at_edge |= beyond > 0;
        kept[count] = blink;
        count += beyond < radius * per_period ? 1 : 0;
      }
    });
    kept.resize(count);
    return kept;
  }

  const Field& field;
  const Trace& trace;
  std::size_t whole;
  TileSample tiles;
  Cloud blinks;
  // Bands in a nm.
  float per_period;
};

// The widths of a kernel, rated on `share` of one sample.
class Trial {
 public:
  Trial(const Sample& sample, float share, int dims, const Kernel& first, const Job& job)
      : sample_(sample), share_(share), dims_(dims), base_(first), job_(job) {
    for (Kernel wider = base_; last_step_ < most_steps; ++last_step_) {
      wider.step = last_step_ + 1;
      if (wider.radius() > widest_share * sample.field.side()) break;
    }
    step_ = std::min(first.step, last_step_);
  }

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

  // Whether the structure is clear, and no width that was tried could hold much more, but perhaps
  // those within `near` steps.
  bool is_sure(double significance, int near = 0) {
    const auto is_rival = [&, most = tolerable_hope * best().hope](const auto& rated) {
      return std::abs(rated.first - step_) > near && rated.second.hope >= most;
    };
    return best().sums.significance() >= significance && std::ranges::none_of(ratings_, is_rival);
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
    // Single molecules may have been too blurred to make a peak before.
    if (step_ > 2) move_to(1);
    while (move_to(step_ - 1) || (may_widen && move_to(step_ + 1))) job_.poll();
  }

  const Rating& best() { return at(step_); }
  Choice rough_choice() { return {best().kernel, best().sums, marked(best().kernel), true}; }

  // For the whole sample.
  Choice choice(double needed) {
    Information sums = best().sums;
    sums *= 1 / share_;
    return {best().kernel, sums, sample_.marked(best().kernel.radius(), 1, job_), false, needed};
  }

 private:
  bool move_to(int other) {
    if (other < 0 || other > last_step_ || at(other).information <= best().information)
      return false;
    step_ = other;
    return true;
  }

  [[nodiscard]] Cloud marked(const Kernel& kernel) const {
    return sample_.marked(kernel.radius(), share_, job_);
  }

  [[nodiscard]] Rating rate_width(int step) const {
    Kernel kernel = base_;
    kernel.step = step;
    Rating best{kernel, {}};
    const float unit = Kernel::reach_per_variance * square(kernel.width());
    const Cloud blinks = marked(kernel);
    const Spectrum spectrum = sum_views(
        Neighbourhood(blinks, dims_, kernel, job_, Purpose::estimate, sample_.whole), job_,
        Spectrum{}, [&](Spectrum& total, Row, const View& view) { total.add(view, unit); },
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

  const Sample& sample_;
  float share_;
  int dims_;
  Kernel base_;
  const Job& job_;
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
                     const Choice* previous, const Job& job, Lags lags, Care care) {
  const Kernel first = previous ? previous->kernel : narrowest_kernel(movie, cloud, lags);
  double size = std::max(first_sample, previous ? previous->needed : 0);
  for (;; care = Care::full) {
    const Sample sample(field, cloud, trace, size, first, job);
    const double wanted = std::max(size / static_cast<double>(sample.blinks.size()), least_share);
    const auto share = static_cast<float>(wanted > 0.5 ? 1 : wanted);
    Trial trial(sample, share, movie.dims, first, job);
    bool scans = previous == nullptr;
    if (care == Care::rough && sample.blinks.size() >= least_thinned) {
      Trial rough(sample, share * rough_share, movie.dims, first, job);
      rough.scan();
      rough.climb(true);
      const double enough = enough_significance * std::sqrt(rough_share);
      scans = !rough.is_sure(enough, 1);
      if (!scans && rough.best().kernel.step > 0) return rough.rough_choice();
      // The narrowest is not going to be chosen again, so it must be rated well.
      if (rough.is_sure(ample_surplus * enough_significance)) return rough.choice(size);
      if (rough.is_sure(enough) && trial.is_sure(enough_significance)) return trial.choice(size);
    }
    if (scans) trial.scan();
    // A better trace only sharpens an image that was clearly seen.
    trial.climb(previous == nullptr || previous->is_rough ||
                previous->information.significance() < enough_significance);
    if (trial.is_sure(enough_significance) || (sample.tiles.whole() && share == 1) ||
        size >= largest_sample)
      return trial.choice(size);
    size *= trial.best().sums.significance() > 0.75 * enough_significance ? 2 : 4;
  }
}

}  // namespace undrift
