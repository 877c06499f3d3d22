#include "basdi/coarse.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "basdi/bins.hpp"
#include "basdi/follow.hpp"
#include "data/compare.hpp"
#include "data/sample.hpp"
#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"
#include "series/smooth.hpp"

namespace undrift {
namespace {

// Blinks in the sample: at first, at most, and the share of a large cloud.
constexpr double first_sample = 16'000;
constexpr double largest_sample = 1'000'000;
constexpr double least_share = 1.0 / 64;
// The sample grows until its predictive_z per bin is this.
constexpr double enough_predictive_z = 1.5;
// There are this many bins, unless each would hold fewer or more blinks than this.
constexpr double usual_bins = 192;
constexpr double least_bin_blinks = 20;
constexpr double most_bin_blinks = 200;
// An outline, and an epoch however short, takes this share of the blinks and of the bins.
constexpr double outline_share = 1.0 / 3;
static_assert(fully_outlined_blinks == usual_bins * least_bin_blinks / 3);
// A finer grid first tries this share of the sample.
constexpr double quick_share = 1.0 / 3;
// The last grid takes more, up to this many, which place the start as well as it needs to be.
constexpr double most_afforded = 250'000;
// The first grid has this many pixels across the field, and the last one pixels of this many
// precisions.
constexpr double coarsest_pixels = 64;
constexpr double finest_pixel = 3;
// Each is at most this many times finer than the one before: usually, and after an ample match.
constexpr double usual_ratio = 3.4;
constexpr double ample_ratio = 6;
// In pixels. The wide window is for a grid that has no coarser one to go by.
constexpr int narrow_radius = 7;
constexpr int wide_radius = 15;
constexpr double least_tile_pixels = 32;
constexpr double least_jump_pixels = 2.5;
// In pixels: how well a grid places a bin.
constexpr double grid_noise = 0.25;
// More long steps than this, as a share of all, are not a few jumps.
constexpr double rough_share = 0.025;
constexpr double never = std::numeric_limits<double>::infinity();

// The next of the fewest equal steps down to `finest`.
double finer(double pixel, double finest, double largest_ratio) {
  const double steps = std::ceil(std::log(pixel / finest) / std::log(largest_ratio) - 1e-9);
  return steps > 1 ? pixel * std::pow(finest / pixel, 1 / steps) : finest;
}

// The share of the steps from bin to bin that are longer than `pixels` on either axis.
double share_beyond(const Followed& followed, double pixels) {
  double count = 0;
  for (std::size_t bin = 1; bin < followed.shifts.size(); ++bin) {
    const auto step = [&](int axis) {
      return std::abs(followed.shifts[bin][axis] - followed.shifts[bin - 1][axis]);
    };
    count += std::max(step(0), step(1)) > pixels ? 1 : 0;
  }
  return count / static_cast<double>(followed.shifts.size());
}

// A grid cannot place a bin to much under a pixel. Left in the trace, that noise would smear the
// bins on the next grid and pass for motion. Larger departures from a smooth course are real.
void calm(std::span<std::vector<double>> axes, double noise) {
  std::vector<Measurements> measured(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    measured[axis].value = axes[axis];
    measured[axis].information.assign(axes[axis].size(), 1 / square(noise));
  }
  const Trace smooth = smooth_measurements(measured, Job());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (std::size_t bin = 0; bin < axes[axis].size(); ++bin) {
      const double calmed = smooth.value[axis][bin];
      if (std::abs(axes[axis][bin] - calmed) < 3 * noise) axes[axis][bin] = calmed;
    }
  }
}

// A zigzag of the knots must not pass for a jump.
void drop_zigzags(std::vector<double>& knots, double least_jump) {
  const std::vector<double> raw = knots;
  for (std::size_t bin = 1; bin + 1 < raw.size(); ++bin) {
    const auto [low, high] = std::minmax(raw[bin - 1], raw[bin + 1]);
    const double between = std::clamp(raw[bin], low, high);
    if (std::abs(between - raw[bin]) < least_jump) knots[bin] = between;
  }
}

// The frames between two seams, counted from their first.
struct Epoch {
  const Movie& movie;
  const Field& field;
  std::span<const Row> frame_start;
  const Cloud& cloud;
  Detail detail;
};

class Descent {
 public:
  Descent(const Epoch& epoch, double size, double work, const Job& job)
      : movie_(epoch.movie),
        field_(epoch.field),
        cloud_(epoch.cloud),
        size_(size),
        is_outline_(epoch.detail == Detail::outline),
        job_(job),
        bins_(epoch.frame_start, cut_evenly(epoch.frame_start, count_bins(work))) {
    for (int axis = 0; axis < movie_.dims; ++axis) knots_[axis].resize(bins_.size());
    found_.trace = Trace(movie_.dims, bins_.cuts.back());
  }

  [[nodiscard]] double bins() const { return static_cast<double>(bins_.size()); }

  /// Of the steps from bin to bin on the last lateral grid: the share that were over a pixel. It
  /// is 1 if that grid found nothing where a coarser one had.
  [[nodiscard]] double roughness() const { return roughness_; }

  CoarseTrace run(bool finest_only) {
    if (bins_.size() < 2) return found_;
    const double coarsest = std::max(field_.width(0), field_.width(1)) / coarsest_pixels;
    found_.predictive_z =
        descend(finest_only ? finest() : coarsest, finest(), 0, [&](double pixel, bool guided) {
          // The narrow window needs a guide, or else must span much of the field.
          const bool wide = !guided && (pixel < coarsest || pixel == finest());
          return match_lateral(pixel, guided, wide, guided || (wide && 1.5 * pixel >= coarsest));
        });
    if (movie_.dims == 3 && found_.predictive_z >= least_predictive_z) {
      const double cell = 3 * least_jump_[0] / least_jump_pixels;
      descend(field_.width(2) / wide_radius, 1.5 * movie_.precision[2], 2,
              [&](double pixel, bool) { return match_axial(pixel, cell); });
    }
    for (int axis = 0; axis < movie_.dims; ++axis) drop_zigzags(knots_[axis], least_jump_[axis]);
    found_.trace = join_knots(bins_, knots_, least_jump_);
    return found_;
  }

 private:
  [[nodiscard]] double finest() const { return finest_pixel * movie_.precision[0]; }

  [[nodiscard]] std::size_t count_bins(double work) const {
    const double points = std::min(static_cast<double>(cloud_.size()), size_);
    const double bins = std::max(std::clamp(points / least_bin_blinks, 8.0, work * usual_bins),
                                 points / most_bin_blinks);
    return static_cast<std::size_t>(bins);
  }

  // A quick look, with fewer blinks or a narrower window, counts if the bins match amply.
  Followed match_lateral(double pixel, bool guided, bool wide, bool may_hurry) {
    const double all = std::min(size_, static_cast<double>(cloud_.size()));
    const bool is_last = pixel <= finest();
    // A poor start would cost a large cloud another pass.
    const double affordable =
        is_last ? std::min(static_cast<double>(cloud_.size()) / 12, most_afforded) : 0;
    const double few = std::max({quick_share * size_, least_bin_blinks * bins(), affordable});
    const auto match = [&](int radius, double size) {
      return follow(lateral(pixel, radius, size), bins_.times, radius, job_, is_last);
    };
    if (guided && found_.ample && tries_at_once_) {
      Followed at_once = follow_at_once(lateral(pixel, narrow_radius, tries_quickly_ ? few : size_),
                                        narrow_radius, job_);
      if (at_once.ample) return at_once;
      tries_at_once_ = false;
    }
    // An outline is not worth a wider window than the coarsest grid's.
    wide &= !(may_hurry && is_outline_);
    if (tries_quickly_ && may_hurry && (wide || 1.5 * few < all)) {
      Followed quick = match(narrow_radius, few);
      if (quick.ample) return quick;
    }
    Followed full = match(wide ? wide_radius : narrow_radius, size_);
    // A finer grid usually gains several times as much as the first.
    tries_quickly_ =
        full.peaked && full.gain >= (guided ? ample_gain / quick_share : ample_gain / 2);
    return full;
  }

  // On the blinks of the last lateral grid, or on more if those were few and do not match amply.
  Followed match_axial(double pixel, double cell) {
    const auto match = [&] {
      return follow(to_axial_grid(sample_, bins_, found_.trace, cell, pixel), bins_.times,
                    wide_radius, job_);
    };
    Followed followed = match();
    if (followed.ample || sampled_ == size_) return followed;
    resample(cell / 3, size_);
    return match();
  }

  void resample(double pixel, double size) {
    // A tile's edge looks like structure that stays where the trace is, so it must be far between.
    const TileSample tiles(field_, size / static_cast<double>(cloud_.size()),
                           static_cast<float>(least_tile_pixels * pixel));
    sample_ = take_sample(cloud_, tiles, 1.4 * size, job_, &found_.trace);
    sampled_ = size;
  }

  GridPoints lateral(double pixel, int radius, double size) {
    resample(pixel, size);
    const double per_pixel = 1 / pixel;
    std::array<float, 2> low{}, high{};
    for (int axis = 0; axis < 2; ++axis) {
      // The window of a point nearer the edge would look past the camera's field.
      const auto margin =
          static_cast<float>(std::min((radius + 2) * pixel, 0.15 * field_.width(axis)));
      low[axis] = field_.low[axis] + margin;
      high[axis] = field_.high[axis] - margin;
    }
    const std::array drift{found_.trace.value[0].data(), found_.trace.value[1].data()};
    return to_grid(sample_, bins_, [=](const Blink& blink, int frame) {
      const auto pixel_of = [&](int axis) {
        return cell_of(static_cast<float>((blink.position[axis] - drift[axis][frame]) * per_pixel));
      };
      const auto beyond = [&](int axis) {
        return std::max(low[axis] - blink.position[axis], blink.position[axis] - high[axis]);
      };
      return GridPoint{
          {pixel_of(0), pixel_of(1)}, blink.layer, std::max(beyond(0), beyond(1)) <= 0};
    });
  }

  // What a grid measures is relative to this. It is smoother than the knots, but unlike a mean it
  // is not dragged by the slope toward a jump.
  [[nodiscard]] double usual_in_bin(int axis, std::size_t bin) const {
    // The trace is two straight lines there, so a few frames stand for all.
    constexpr int most_frames = 9;
    const std::int64_t length = bins_.cuts[bin + 1] - bins_.cuts[bin];
    std::array<double, most_frames> values{};
    for (int k = 0; k < most_frames; ++k)
      values[k] =
          found_.trace.value[axis][bins_.cuts[bin] + (2 * k + 1) * length / (2 * most_frames)];
    std::ranges::sort(values);
    return values[most_frames / 2];
  }

  // Returns the best predictive_z.
  template <class Match>
  double descend(double coarsest, double last, int first_axis, const Match& match) {
    double best = 0;
    bool repeated = false;
    for (double pixel = coarsest > 1.5 * last ? coarsest : last;;) {
      const bool guided = best >= least_predictive_z;
      const Followed followed = match(pixel, guided);
      best = std::max(best, followed.predictive_z);
      if (first_axis == 0) found_.ample = followed.ample;
      if (followed.shifts.empty() && guided && first_axis == 0) roughness_ = 1;
      if (followed.shifts.empty() && guided) break;
      if (!followed.shifts.empty()) {
        take(followed, pixel, first_axis, pixel > last);
        // A grid that had to correct much saw a blurred image, so it is worth a second look.
        const double strained = share_beyond(followed, pixel > last ? narrow_radius / 2.0 : 1.5);
        // Bins that place themselves are less likely to have slipped than to have seen a jump.
        if (first_axis == 0 && !repeated) roughness_ = followed.ample ? strained / 2 : strained;
        repeated = !repeated && guided && strained > 0;
        if (repeated) continue;
      }
      if (pixel <= last) break;
      pixel = finer(pixel, last, followed.ample ? ample_ratio : usual_ratio);
    }
    return best;
  }

  void take(const Followed& followed, double pixel, int first_axis, bool guides) {
    for (int axis = first_axis; axis < std::min(first_axis + 2, 3); ++axis) {
      for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
        knots_[axis][bin] =
            usual_in_bin(axis, bin) - pixel * followed.shifts[bin][axis - first_axis];
      }
      least_jump_[axis] = least_jump_pixels * pixel;
    }
    // An ample match has had no prior to calm it. On the last grid, that would smear a jump.
    const std::array small{least_jump_[0] / 2, least_jump_[1] / 2, least_jump_[2] / 2};
    if (guides || (followed.ample && join_knots(bins_, knots_, small).jumps.empty())) {
      calm(std::span(knots_).subspan(first_axis, first_axis == 0 ? 2 : 1),
           grid_noise * pixel * (guides ? 1 : std::sqrt(ample_gain / followed.gain)));
    }
    found_.trace = join_knots(bins_, knots_, {never, never, never});
  }

  const Movie& movie_;
  const Field& field_;
  const Cloud& cloud_;
  double size_;
  bool is_outline_;
  const Job& job_;
  Bins bins_;
  Cloud sample_;
  double sampled_ = 0;
  Knots knots_;
  std::array<double, 3> least_jump_{1, 1, 1};
  double roughness_ = 0;
  bool tries_quickly_ = true;
  bool tries_at_once_ = true;
  CoarseTrace found_;
};

CoarseTrace search_epoch(const Epoch& epoch, double work, const Job& job) {
  const auto count = static_cast<double>(epoch.cloud.size());
  for (double size = work * std::clamp(least_share * count, first_sample, largest_sample);;
       size *= 4) {
    Descent descent(epoch, size, work, job);
    CoarseTrace found = descent.run(false);
    // Coarse grids can slip by the period of a regular structure, which leaves the last one rough.
    // Alone, the finest keeps to the nearest peak from bin to bin.
    if (descent.roughness() > rough_share) {
      Descent fine(epoch, size, work, job);
      CoarseTrace other = fine.run(true);
      const bool sure = other.predictive_z >= enough_predictive_z * std::sqrt(fine.bins());
      const bool better = fine.roughness() < rough_share || other.predictive_z > found.predictive_z;
      if (sure && better && fine.roughness() < descent.roughness() / 2) return other;
    }
    const bool clear = found.predictive_z >= enough_predictive_z * std::sqrt(descent.bins());
    if (clear || size >= count || size >= largest_sample) return found;
  }
}

}  // namespace

// Channels that take turns share no image, so a bin across their seam would belong to neither.
CoarseTrace search_coarsely(const LinkedMovie& linked, const Cloud& cloud, Job& job,
                            Detail detail) {
  job.report("searching", 0);
  const Movie& movie = linked.movie;
  const double work = detail == Detail::outline ? outline_share : 1;
  if (linked.seams.empty())
    return search_epoch({movie, linked.field, movie.frame_start, cloud, detail}, work, job);
  const std::vector<Interval> epochs = linked.epochs();
  std::vector<CoarseTrace> found(epochs.size());
  job.for_each(epochs.size(), [&](std::size_t k) {
    const Interval frames = epochs[k];
    Cloud own(cloud.begin() + first_from(cloud, frames.begin),
              cloud.begin() + first_from(cloud, frames.end));
    std::erase_if(own, [&](const Blink& blink) { return !frames.holds(blink.frame()); });
    for (Blink& blink : own) blink.time -= static_cast<float>(frames.begin);
    const auto starts = std::span(movie.frame_start).subspan(frames.begin, frames.size() + 1);
    const double share = std::max(share_of_rows(movie, {&frames, 1}), outline_share);
    found[k] = search_epoch({movie, linked.field, starts, own, detail}, work * share, job);
  });
  CoarseTrace whole{{}, 0, true};
  for (const CoarseTrace& next : found) {
    whole.trace.append(next.trace);
    whole.predictive_z = std::max(whole.predictive_z, next.predictive_z);
    whole.ample &= next.ample;
  }
  for (int axis = 0; axis < movie.dims; ++axis) {
    for (const int seam : linked.seams) close_seam(seam, 0, axis, whole.trace);
  }
  return whole;
}

}  // namespace undrift
