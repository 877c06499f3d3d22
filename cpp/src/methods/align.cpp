#include "undrift/align.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <utility>

#include "data/survey.hpp"
#include "data/timed.hpp"
#include "methods/default.hpp"
#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"
#include "ties/layout.hpp"
#include "ties/pairs.hpp"
#include "ties/together.hpp"
#include "verdict/result.hpp"
#include "verdict/tied.hpp"

namespace undrift {
namespace {

using ties::Dataset;
using ties::Matrix2;
using ties::Point;
using ties::Pose;
using ties::times;

// A map between colours changes areas by less than this factor, or is a mistake.
constexpr double most_area_change = 4;

std::string name_of(std::span<const Acquisition> files, std::size_t index) {
  return files[index].name.empty() ? "file " + std::to_string(index + 1) : files[index].name;
}

void require_map(const ColourMap& map, const std::string& name) {
  const double area = std::abs(ties::determinant(map.linear.matrix));
  double sum = map.linear.centre[0] + map.linear.centre[1];
  for (int axis = 0; axis < 3; ++axis) sum += map.shift[axis] + map.standard_error[axis];
  if (!std::isfinite(sum) || !(area < most_area_change && area * most_area_change > 1)) {
    throw Error("the map of " + name + " must be finite, and change the scale by less than " +
                to_text(std::sqrt(most_area_change)) + " times");
  }
}

// What can be refused at once is, before any time is spent.
void require_files(std::span<const Acquisition> files) {
  if (files.size() < 2) {
    throw Error("aligning takes two files or more, not " + std::to_string(files.size()) +
                "; a single file needs only its drift estimated");
  }
  if (files[0].map) {
    throw Error(name_of(files, 0) +
                " is the first file, whose coordinates are kept, so it takes no map");
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].locs.count == 0) {
      throw Error(name_of(files, i) + " has no localizations; align the others without it");
    }
    if (const auto& map = files[i].map) require_map(*map, name_of(files, i));
  }
}

// The same for the same positions in any order.
std::uint64_t fingerprint(const Movie& movie) {
  std::uint64_t sum = std::bit_cast<std::uint64_t>(movie.origin[0]) ^ movie.size();
  for (std::size_t row = 0; row < movie.size(); ++row) {
    sum += scramble(std::bit_cast<std::int32_t>(movie.position[0][row]),
                    std::bit_cast<std::int32_t>(movie.position[1][row]));
  }
  return sum;
}

Trace trace_of(const Drift& drift) {
  Trace trace(drift.dims, static_cast<int>(drift.frames()));
  for (std::size_t i = 0; i < drift.values.size(); ++i) {
    trace.value[i % drift.dims][i / drift.dims] = drift.values[i];
    trace.variance[i % drift.dims][i / drift.dims] = square(drift.standard_error[i]);
  }
  for (const Jump& jump : drift.jumps) {
    trace.jumps.push_back(static_cast<int>(jump.frame - drift.first_frame));
  }
  return trace;
}

Options options_of(const Acquisition& file, Options options) {
  options.first_frame = file.first_frame;
  options.last_frame = file.last_frame;
  options.first_time = file.first_time;
  options.last_time = file.last_time;
  return options;
}

// Files without frames can share a trace only if they share their ticks.
std::shared_ptr<const Clock> clock_of_all(std::span<const Acquisition> files, const Options& shared,
                                          const Job& job) {
  std::vector<Localizations> tables;
  std::vector<Options> options;
  for (const Acquisition& file : files) {
    require_rows(file.locs);
    if (file.locs.frame.present()) continue;
    tables.push_back(file.locs);
    options.push_back(options_of(file, shared));
  }
  if (tables.empty()) return {};
  if (tables.size() < files.size()) {
    throw Error("files that were imaged together must all have frames, or all have only times");
  }
  return shared_clock(tables, options, job);
}

class Experiment {
 public:
  Experiment(std::span<const Acquisition> files, std::shared_ptr<const Clock> clock)
      : files_(files), shared_clock_(std::move(clock)) {}

  // Only one file's rows are held at a time.
  void estimate_next(const Options& shared) {
    const std::size_t index = drifts_.size();
    const Acquisition& file = files_[index];
    Options options = options_of(file, shared);
    if (shared.progress) {
      options.progress = [&](std::string_view stage, double done) {
        return shared.progress(
            stage, (static_cast<double>(index) + done) / static_cast<double>(files_.size()));
      };
    }
    Job job(options);
    Movie movie = load_movie(file.locs, options, job, shared_clock_);
    clocks_.push_back(movie.clock);
    fingerprints_.push_back(fingerprint(movie));
    const auto twin = std::ranges::find(fingerprints_, fingerprints_.back());
    if (twin + 1 != fingerprints_.end()) {
      throw Error("it holds the same localizations as " +
                  name_of(files_, twin - fingerprints_.begin()) + "; give each file once");
    }
    if (index == 0) {
      const Field field(movie);
      for (int axis = 0; axis < 2; ++axis) origin_[axis] = movie.origin[axis] + field.low[axis];
    }
    std::vector<SpotTrack> tracks = separate_spots(movie, job);
    const Drift& drift = drifts_.emplace_back(follow_all(movie, tracks, options, job));

    const Trace trace = trace_of(drift);
    const Cloud cloud = ties::sample_blinks(movie, trace, 1, job);
    Dataset& own =
        datasets_.emplace_back(movie, cloud, trace, Interval{0, movie.frames()}, origin_);
    own.trusted = drift.verdict != Verdict::unreliable;
    own.shows_z &= !drift.blind_z;
    if (own.trusted && !options.exclude_beads) own.add_beads(movie, tracks, drift.spots, origin_);
    if (file.map) own.take_map(*file.map, origin_);
    // The ticks of its own clock are no other file's frames.
    if (!file.locs.frame.present() && !shared_clock_)
      own.first_frame = -2 * limits::frames * static_cast<std::int64_t>(index + 1);
  }

  Aligned finish(const Alignment& alignment, Zero zero, Job& job) && {
    job.report("aligning", 0);
    const std::vector<ties::PairTie> together =
        ties::share_traces(datasets_, alignment.tie == Tie::Kind::together, job);
    ties::MapRange range;
    if (alignment.map) range = {*alignment.map, *alignment.map};
    std::vector<ties::PairTie> found = find_ties(datasets_, alignment.tie, range, job);
    for (const ties::PairTie& own : together) {
      found.push_back(own);
      // Where the user has named another kind, the trace is shared but ties nothing.
      found.back().serves = !alignment.tie || alignment.tie == Tie::Kind::together;
    }
    layout_ = lay_out(datasets_, std::move(found));

    const Trace& first = datasets_[0].trace;
    const Shift start = to_drift(first, 0, {}, zero).at(0);
    for (int axis = 0; axis < first.dims(); ++axis) {
      for (Pose& pose : layout_.poses) pose.shift[axis] += start[axis] - first.value[axis][0];
    }
    Aligned aligned;
    for (std::size_t i = 0; i < files_.size(); ++i) {
      const Footing footing = footing_of(i);
      aligned.drifts.push_back(
          pronounce_tied(std::move(drifts_[i]), placed(i, footing.map), footing));
      add_colour_map(footing, aligned);
    }
    for (Tie& tie : layout_.ties) centre_step(aligned.drifts, tie);
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (clocks_[i]) clocks_[i]->label(aligned.drifts[i]);
    }
    aligned.ties = std::move(layout_.ties);
    return aligned;
  }

 private:
  [[nodiscard]] static std::size_t other_end(const Tie& tie, std::size_t own) {
    return tie.between[0] + tie.between[1] - own;
  }

  [[nodiscard]] Footing footing_of(std::size_t own) const {
    const Pose& pose = layout_.poses[own];
    const Dataset& dataset = datasets_[own];
    Footing footing;
    footing.map.matrix = times(pose.matrix, files_[own].map.value_or(ColourMap()).linear.matrix);
    const Point centre = times(pose.matrix, dataset.centre()[0], dataset.centre()[1]);
    for (int axis = 0; axis < 2 && !footing.map.is_identity(); ++axis) {
      footing.map.centre[axis] = origin_[axis] + centre[axis] - pose.shift[axis];
    }
    for (int axis = 0; axis < 3; ++axis) footing.variance[axis] = pose.paths[axis].variance;
    if (own > 0) footing.first = name_of(files_, 0);
    footing.first_trusted = datasets_[0].trusted;
    if (const ties::Path& path = pose.paths[0]; own > 0 && path.first == 0) {
      footing.tie = layout_.ties[path.tie];
      footing.partner = name_of(files_, other_end(*footing.tie, own));
    }
    for (std::size_t at = own; footing.tie && at > 0;) {
      const Tie& tie = layout_.ties[layout_.poses[at].paths[0].tie];
      footing.unmeasured_offset |= assumes_register(tie);
      at = other_end(tie, at);
    }
    const auto has_z = [](const Dataset& other) { return other.trace.dims() == 3; };
    const auto first_with_z = std::ranges::find_if(datasets_, has_z) - datasets_.begin();
    footing.z_untied = has_z(dataset) && pose.paths[2].first != first_with_z;
    for (const Tie& tie : layout_.ties) {
      if (tie.kind != Tie::Kind::together || std::ranges::count(tie.between, own) == 0) continue;
      footing.shares_with = name_of(files_, other_end(tie, own));
      footing.shares_z |= tie.ties_z;
      footing.shared_variance = dataset.mean_variance();
    }
    return footing;
  }

  // The trace that, with `map` after it, does what the pose does.
  [[nodiscard]] Trace placed(std::size_t own, const LinearMap& map) const {
    Trace trace = datasets_[own].trace;
    const Matrix2 back = ties::inverse(map.matrix);
    const Point centre{map.centre[0] - origin_[0], map.centre[1] - origin_[1]};
    for (int t = 0; t < trace.frames(); ++t) {
      Shift drift = layout_.poses[own].drift(trace, t);
      if (!map.is_identity()) {
        const Point moved = times(back, drift[0] + centre[0], drift[1] + centre[1]);
        for (int axis = 0; axis < 2; ++axis) drift[axis] = moved[axis] - centre[axis];
      }
      for (int axis = 0; axis < trace.dims(); ++axis) trace.value[axis][t] = drift[axis];
    }
    return trace;
  }

  // Under a map, a shift depends on where it is taken: the layout takes it at the origin, and the
  // drifts at the map's centre.
  void centre_step(std::span<const Drift> drifts, Tie& tie) const {
    const auto [a, b] = tie.between;
    const std::array frames =
        meeting_frames(datasets_[a], datasets_[b], layout_.are_simultaneous(datasets_, a, b));
    for (const int end : {0, 1}) {
      const std::int64_t own = tie.between[end];
      const Shift centred = drifts[own].at(drifts[own].first_frame + frames[end]);
      const Shift at_origin = layout_.poses[own].drift(datasets_[own].trace, frames[end]);
      for (int axis = 0; axis < 2; ++axis) {
        tie.shift[axis] += (end == 0 ? -1 : 1) * (centred[axis] - at_origin[axis]);
      }
    }
  }

  // Of the last of the drifts, with the stage at one place where it meets the `other` file.
  [[nodiscard]] ColourMap colour_map(const Aligned& so_far, const Footing& footing,
                                     std::size_t other, bool together) const {
    const std::size_t own = so_far.maps.size();
    const Drift& drift = so_far.drifts[own];
    const Drift& before = so_far.drifts[other];
    const auto [end, start] = meeting_frames(datasets_[other], datasets_[own], together);
    const Shift to = drift.at(drift.first_frame + start);
    const Shift from = before.at(before.first_frame + end);
    ColourMap map{drift.map, {}, {}};
    for (int axis = 0; axis < std::min(drift.dims, before.dims); ++axis) {
      const double stage = from[axis] - so_far.maps[other].shift[axis];
      map.shift[axis] = to[axis] - stage;
      if (axis < 2) map.linear.centre[axis] += stage;
      const bool tied = footing.tie && (axis < 2 || !footing.z_untied);
      map.standard_error[axis] =
          std::max(tied ? std::sqrt(footing.variance[axis]) : drift.rms_standard_error[axis],
                   so_far.maps[other].standard_error[axis]);
    }
    return map;
  }

  // Its shift adds to that of a file with which it shares a moment: one that was imaged with it, or
  // else the one before.
  void add_colour_map(const Footing& footing, Aligned& so_far) const {
    const std::size_t own = so_far.maps.size();
    if (own == 0) return so_far.maps.push_back({});
    for (std::size_t other = own; other-- > 0;) {
      if (!layout_.are_simultaneous(datasets_, other, own)) continue;
      return so_far.maps.push_back(colour_map(so_far, footing, other, true));
    }
    ColourMap map = colour_map(so_far, footing, own - 1, false);
    if (footing.tie && traces_agree(datasets_[own - 1], datasets_[own])) {
      // A smooth drift fits files in turn and files imaged together alike. Optics shift a colour
      // little, so the smaller shift is taken, and the error reaches to the other.
      ColourMap rival = colour_map(so_far, footing, own - 1, true);
      const auto length = [](const Shift& shift) { return std::hypot(shift[0], shift[1]); };
      if (length(rival.shift) < length(map.shift)) std::swap(map, rival);
      Shift doubt{};
      for (int axis = 0; axis < 3; ++axis) {
        doubt[axis] = map.shift[axis] - rival.shift[axis];
        map.standard_error[axis] = std::hypot(map.standard_error[axis], doubt[axis]);
      }
      explain_unknown_timing(name_of(files_, own - 1), length(doubt), so_far.drifts[own]);
    }
    so_far.maps.push_back(map);
  }

  std::span<const Acquisition> files_;
  std::shared_ptr<const Clock> shared_clock_;
  std::vector<std::shared_ptr<const Clock>> clocks_;
  std::vector<std::uint64_t> fingerprints_;
  Shift origin_{};
  std::vector<Drift> drifts_;
  std::vector<Dataset> datasets_;
  ties::Layout layout_;
};

}  // namespace

Aligned align(std::span<const Acquisition> files, const Alignment& alignment,
              const Options& options) {
  require_files(files);
  Job job(options);
  const bool together = alignment.tie == Tie::Kind::together;
  Experiment experiment(files, together ? clock_of_all(files, options, job) : nullptr);
  for (std::size_t i = 0; i < files.size(); ++i) {
    try {
      experiment.estimate_next(options);
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::cancelled) throw;
      throw Error(name_of(files, i) + ": " + error.what());
    }
  }
  return std::move(experiment).finish(alignment, options.zero, job);
}

}  // namespace undrift
