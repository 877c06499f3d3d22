// BaSDI as a method: from a table, through the rounds, to a Drift.
#include <algorithm>
#include <cmath>
#include <utility>

#include "basdi/bins.hpp"
#include "basdi/coarse.hpp"
#include "basdi/em.hpp"
#include "basdi/plan.hpp"
#include "basdi/theta.hpp"
#include "data/clock.hpp"
#include "likelihood/edges.hpp"
#include "methods/camera.hpp"
#include "methods/deformation.hpp"
#include "refine/placement.hpp"
#include "runtime/numbers.hpp"
#include "spots/spots.hpp"
#include "undrift/basdi.hpp"
#include "verdict/conclude.hpp"

namespace undrift {
namespace {

constexpr const char* stage = "BaSDI's rounds";
constexpr int most_pilots = 3;
// A window grows, up to this radius, while more than this share of the points press against it.
constexpr int widest_grown = 31;
constexpr double tolerable_pressure = 0.02;
// The paper's image has no background. This share of one only keeps its logarithm finite.
constexpr double token_background = 0.01;
// z is compared within cells of this many smoothing widths, on pixels of this many precisions.
constexpr double axial_cell = 4;
constexpr double axial_pixel = 0.6;

// The rounds' state for x and y, or for z.
struct Axes {
  int first = 0;
  int count = 2;
  double pixel = 1;
  /// The smoothing that suits them, in nm.
  double width = 1;
  double pressed = 0;
  Em em;
};

Bins bin_frames(const Movie& movie, int binning, std::vector<int> cuts) {
  for (std::int64_t t = 0; t < movie.frames(); t += binning) cuts.push_back(static_cast<int>(t));
  cuts.push_back(movie.frames());
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  return {movie.frame_start, std::move(cuts)};
}

}  // namespace

// NOLINTBEGIN(bugprone-unchecked-optional-access): complete() sets what is read of used_
class BasdiRun::State {
 public:
  State(const Localizations& locs, const Basdi& method, const Options& options)
      : options_(options),
        job_(options),
        movie_(load_sample(locs)),
        raw_(movie_, job_, method.leave_out),
        bins_(movie_.frame_start, {0, movie_.frames()}) {
    raw_.locate_raw(job_);
    Trace start = search_coarsely(raw_, raw_.cloud, job_).trace;
    Choice choice = survey(start, std::nullopt);
    // The drift that is left blurs the image, which then seems to need more smoothing than it does.
    for (int pilot = 0; pilot < most_pilots && choice.kernel.step > 0; ++pilot) {
      lay_out(Basdi{}, start, choice);
      for (Axes& axes : axes_)
        iterate(axes, {kernel_.width(), 6, 0.3}, "choosing the settings", 0, 0);
      start = trace();
      const int step = choice.kernel.step;
      choice = survey(start, choice);
      if (choice.kernel.step >= step) break;
    }
    lay_out(method, start, choice);
    if (used_.keep_image) require_theta_fits(raw_.field, movie_.channels, axes_[0].pixel);
  }

  [[nodiscard]] const std::vector<Round>& schedule() const { return used_.schedule; }

  RoundResult run(const Round& round, double from, double to) {
    require_round(round, axes_[0].pixel);
    const double middle = axes_.size() > 1 ? (from + to) / 2 : to;
    RoundResult result = iterate(axes_[0], round, stage, from, middle);
    if (axes_.size() > 1) {
      result.stop = std::max(result.stop, iterate(axes_[1], round, stage, middle, to).stop);
    }
    return rounds_.emplace_back(std::move(result));
  }

  BasdiDrift result() {
    if (rounds_.empty()) throw Error("no round of BaSDI has been run; run at least one");
    Trace found = trace();
    if (bins_.size() < static_cast<std::size_t>(movie_.frames()) && !found.jumps.empty()) {
      place_jumps(movie_, corrected(found), kernel_, found, job_);
    }
    BasdiDrift drift{
        pronounce(movie_, cross_check(movie_, found, job_), options_), used_, rounds_, {}};
    drift.spots = tracks_.empty() ? spots_ : label_unused_spots(tracks_, movie_, found);
    const Axes& lateral = axes_[0];
    drift.settings.step_size = std::sqrt(lateral.em.chain.step_variance) * lateral.pixel;
    if (grows_) drift.settings.range = lateral.em.radius * lateral.pixel;
    drift.settings.schedule.clear();
    for (const RoundResult& done : rounds_) drift.settings.schedule.push_back(done.round);
    add_reasons(drift.reasons);
    if (used_.keep_image) drift.theta = theta(found, drift);
    label(movie_, drift);
    return drift;
  }

 private:
  Movie load_sample(const Localizations& locs) {
    Movie movie = load_molecules(locs, options_, job_, spots_, tracks_);
    remove_camera_marks(movie, job_);
    return movie;
  }

  [[nodiscard]] Cloud corrected(const Trace& trace) const {
    Cloud cloud;
    locate_blinks(movie_, raw_.links, trace, cloud, job_);
    return cloud;
  }

  // Chooses the smoothing on the image that `start` gives, and places the jumps of `start`.
  Choice survey(Trace& start, const std::optional<Choice>& previous) {
    job_.report("choosing the settings", 0);
    const Cloud cloud = corrected(start);
    // The image is a projection, so its smoothing is chosen without z.
    Movie outline;
    outline.frame_start = movie_.frame_start;
    Choice choice =
        choose_kernel(outline, raw_.field, cloud, start, previous ? &*previous : nullptr, job_);
    place_jumps(movie_, cloud, choice.kernel, start, job_);
    return choice;
  }

  void lay_out(const Basdi& method, const Trace& start, const Choice& choice) {
    Cloud cloud = corrected(start);
    kernel_ = choice.kernel;
    used_ = complete(method, movie_, cloud, choice);
    grows_ = !method.range;
    bins_ = bin_frames(movie_, *used_.binning, start.jumps);
    const double pixel = *used_.pixel_size;
    axes_.clear();
    add_axes(0, pixel, kernel_.width(), start);
    if (movie_.dims == 3) {
      add_axes(2, axial_pixel * movie_.precision[2], std::sqrt(2) * movie_.precision[2], start);
    }
    for (Axes& axes : axes_) {
      // Without structure the temperature is noise, and may be negative.
      const double temperature =
          used_.leave_out ? std::clamp(choice.information.temperature(), 0.1, 2.0) : 1;
      axes.em.scoring = {{}, false, used_.leave_out, static_cast<float>(temperature)};
    }

    mark_edges(cloud, raw_.field, start, std::min(2 * kernel_.radius(), raw_.field.side() / 10),
               job_);
    for (std::size_t i = 0; i < cloud.size(); ++i) raw_.cloud[i].at_edge = cloud[i].at_edge;
    Em& em = axes_[0].em;
    em.grid = to_grid(raw_.cloud, bins_, [&](const Blink& blink, int) {
      const auto cell = [&](int axis) {
        return cell_of(static_cast<float>(blink.position[axis] / pixel));
      };
      return GridPoint{{cell(0), cell(1)}, blink.layer, !blink.at_edge};
    });
    em.scoring.flatten = *used_.flatten;
    const double share = used_.leave_out || em.scoring.flatten ? 1 : token_background;
    const double background = share * kernel_.background / Kernel::mass * square(pixel);
    em.scoring.background.assign(em.grid.layers, static_cast<float>(background));
  }

  RoundResult iterate(Axes& axes, const Round& round, const char* name, double from, double to) {
    if (axes.first == 2) lay_out_z(axes.em);
    if (axes.em.posteriors.empty()) axes.em.start();
    const double smoothing = std::min<double>(
        round.smoothing / kernel_.width() * axes.width / axes.pixel, limits::smoothing_pixels);
    Image image(job_.threads());
    RoundResult result{round, RoundResult::Stop::iteration_limit, {}};
    for (int iteration = 0; iteration < round.iterations; ++iteration) {
      job_.report(name, from + (to - from) * iteration / round.iterations);
      const Em::Step step = axes.em.iterate(square(smoothing), image, job_);
      result.log_likelihood.push_back(step.evidence);
      axes.pressed = step.pressed;
      if (!grow_window(axes) && step.move < round.tolerance) {
        result.stop = RoundResult::Stop::converged;
        break;
      }
    }
    job_.report(name, to);
    return result;
  }

  void add_axes(int first, double pixel, double width, const Trace& start) {
    Axes& axes = axes_.emplace_back(Axes{first, first == 0 ? 2 : 1, pixel, width, 0, {}});
    Em& em = axes.em;
    em.radius = first == 0 || !grows_ ? window_radius(used_.range.value(), pixel) : lanes - 1;
    em.chain.times = bins_.times;
    em.chain.learns_step = !used_.step_size;
    em.chain.step_variance = square(used_.step_size.value_or(0.1 * pixel) / pixel);
    em.chain.creep = 1 - std::pow(1 - used_.creep.value(), used_.binning.value());
    for (const double time : bins_.times) {
      Moments& shift = em.shifts.emplace_back();
      for (int i = 0; i < axes.count; ++i) {
        shift.mean[i] = -start.value[first + i][std::lround(time)] / pixel;
      }
    }
  }

  // Which blinks lie above each other depends on the lateral trace, so each round asks again.
  void lay_out_z(Em& em) const {
    Trace lateral = trace();
    std::ranges::fill(lateral.value[2], 0);
    const double pixel = axes_[1].pixel;
    em.grid = to_axial_grid(raw_.cloud, bins_, lateral, axial_cell * kernel_.width(), pixel);
    em.scoring.background.assign(em.grid.layers,
                                 static_cast<float>(pixel / (raw_.field.width(2) + pixel)));
  }

  // In pixels: more than the random walk will move between two bins.
  [[nodiscard]] double longest_step(const Axes& axes) const {
    return 5 * std::sqrt(axes.em.chain.step_variance * used_.binning.value());
  }

  bool grow_window(Axes& axes) const {
    int& radius = axes.em.radius;
    // A bin that has left its window altogether does not press, but large steps foretell it.
    const bool tight = axes.pressed > tolerable_pressure || longest_step(axes) > radius;
    if (!grows_ || radius >= widest_grown || !tight) return false;
    radius = std::min(2 * radius + 1, widest_grown);
    return true;
  }

  [[nodiscard]] Trace trace() const {
    Knots values;
    std::array<double, 3> least_jump{1, 1, 1};
    for (const Axes& axes : axes_) {
      for (int i = 0; i < axes.count; ++i) {
        for (const Moments& shift : axes.em.shifts) {
          values[axes.first + i].push_back(-shift.mean[i] * axes.pixel);
        }
        // More than the random walk and the grid could make of steady motion.
        least_jump[axes.first + i] = (2 + longest_step(axes)) * axes.pixel;
      }
    }
    Trace trace = join_knots(bins_, values, least_jump);
    // A single frame cannot straddle a jump, so its value needs no mending.
    if (used_.binning == 1) trace.value = values;
    for (const Axes& axes : axes_) {
      for (int t = 0; t < movie_.frames(); ++t) {
        const int bin = bins_.of_frame[t];
        const double unseen = axes.em.chain.step_variance * std::abs(t - bins_.times[bin]) / 2;
        for (int i = 0; i < axes.count; ++i) {
          trace.variance[axes.first + i][t] =
              (axes.em.shifts[bin].variance[i] + unseen) * square(axes.pixel);
        }
      }
    }
    return trace;
  }

  void add_reasons(std::vector<std::string>& reasons) const {
    if (rounds_.back().stop == RoundResult::Stop::iteration_limit) {
      reasons.emplace_back("BaSDI's last round used all its iterations without converging.");
    }
    if (std::ranges::any_of(axes_, [](const Axes& a) { return a.pressed > tolerable_pressure; })) {
      reasons.emplace_back(
          "In some frames, shifts beyond BaSDI's window could not be ruled out. Try a larger "
          "range.");
    }
  }

  [[nodiscard]] Theta theta(const Trace& found, const Drift& drift) const {
    Theta theta = render_theta(axes_[0].em, raw_.field, axes_[0].pixel, job_);
    for (int axis = 0; axis < 2; ++axis) {
      double zero = 0;
      for (std::size_t t = 0; t < drift.frames(); ++t) {
        zero += found.value[axis][t] - drift.values[t * drift.dims + axis];
      }
      theta.corner[axis] += movie_.origin[axis] + zero / movie_.frames();
    }
    return theta;
  }

  Basdi used_;
  bool grows_ = true;
  Options options_;
  Job job_;
  std::vector<Spot> spots_;
  std::vector<SpotTrack> tracks_;
  Movie movie_;
  LinkedMovie raw_;
  Kernel kernel_;
  Bins bins_;
  std::vector<Axes> axes_;
  std::vector<RoundResult> rounds_;
};
// NOLINTEND(bugprone-unchecked-optional-access)

BasdiRun::BasdiRun(const Localizations& locs, const Basdi& method, const Options& options) {
  require_rigid(options);
  require_settings(method);
  state_ = std::make_unique<State>(locs, method, options);
}

BasdiRun::~BasdiRun() = default;
BasdiRun::BasdiRun(BasdiRun&&) noexcept = default;
BasdiRun& BasdiRun::operator=(BasdiRun&&) noexcept = default;

std::vector<Round> BasdiRun::schedule() const { return state_->schedule(); }

RoundResult BasdiRun::run(const Round& round, double from, double to) {
  return state_->run(round, from, to);
}

BasdiDrift BasdiRun::result() { return state_->result(); }

BasdiDrift estimate(const Localizations& locs, const Basdi& method, const Options& options) {
  BasdiRun run(locs, method, options);
  const std::vector<Round> rounds = run.schedule();
  const auto share = [&](std::size_t done) {
    return static_cast<double>(done) / static_cast<double>(rounds.size());
  };
  for (std::size_t i = 0; i < rounds.size(); ++i) run.run(rounds[i], share(i), share(i + 1));
  return run.result();
}

}  // namespace undrift
