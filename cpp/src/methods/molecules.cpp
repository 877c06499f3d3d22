#include "methods/molecules.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "basdi/coarse.hpp"
#include "basdi/follow.hpp"
#include "correlation/correlate.hpp"
#include "data/binning.hpp"
#include "data/compare.hpp"
#include "likelihood/match.hpp"
#include "refine/placement.hpp"
#include "refine/rematch.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

constexpr std::size_t correlated_rows = 50'000;
constexpr int most_rematches = 3;
// More stretches than this that match nothing are no excursions, but a start that has failed.
constexpr std::size_t most_stretches = 16;
// Of the rows: fewer than this that match nothing are too few for another method to place.
constexpr double segment_share = 0.02;
// Of the log-likelihood: what the edges of the field can add to a trace that slips to stay with
// them.
constexpr double slip_loss = 0.03;
// In precisions: the longest step from one bin of a sparse movie to the next.
constexpr double calm_step = 0.4;
// The response of an image that is mostly made of what lasts through the movie.
constexpr double lasting_response = 0.5;
// Halves may differ by this many times the variance that the error bars claim.
constexpr double tolerated_excess = 3;

// Raises the error bars of `trace` to `share` of the squared distance between two others, on each
// axis where that is over `excess` times what they claim. A wrong peak lies in no particular
// direction, so x and y share theirs. Returns whether there was such an axis.
bool widen(const Movie& movie, const Trace& a, const Trace& b, double share, double excess,
           Trace& trace) {
  Trace apart(movie.dims, movie.frames());
  for (int axis = 0; axis < movie.dims; ++axis)
    apart.variance[axis] = squared_distance(movie, a.value[axis], b.value[axis]);
  const std::array<Size, 3> seen = measure(movie, apart);
  const std::array<Size, 3> claimed = measure(movie, trace);
  bool any = false;
  for (int source = 0; source < movie.dims; ++source) {
    if (share * seen[source].error < excess * claimed[source].error) continue;
    any = true;
    for (const int axis : {source, source < 2 ? 1 - source : source}) {
      for (int t = 0; t < movie.frames(); ++t) {
        trace.variance[axis][t] =
            std::max(trace.variance[axis][t], share * apart.variance[source][t]);
      }
    }
  }
  return any;
}

class Candidates {
 public:
  Candidates(const Movie& movie, Job& job) : linked_(movie, job), job_(job) {}

  [[nodiscard]] const Finding& best() const { return all_.front(); }

  void resume(Finding provisional) {
    provisional.provisional = false;
    all_ = {std::move(provisional)};
    saw_structure_ = true;
  }

  void from_grids() {
    linked_.locate_raw(job_);
    CoarseTrace start = search_coarsely(linked_, linked_.cloud, job_);
    if (start.predictive_z >= least_predictive_z) {
      const bool is_sure = start.ample && start.trace.jumps.empty();
      add(std::move(start.trace), is_sure);
    } else if (all_.empty()) {
      all_.push_back(nothing_found(linked_));
    }
  }

  // A slip gains next to nothing, and a stage seldom jumps by just a period, so the trace without
  // it is taken even at a small loss. A true jump leaves a smaller one behind, which is still
  // ambiguous.
  void without_slips() {
    for (int round = 0; round < most_rematches && !best().objections.ambiguous_jumps.empty();
         ++round) {
      Trace start = best().trace;
      remove_jumps(best().objections.ambiguous_jumps, start);
      Finding joined = develop(std::move(start));
      if (gain(joined.trace) < -slip_loss * log_likelihood(best().trace)) return;
      all_ = {std::move(joined)};
      seconded_ = false;
    }
  }

  void from_missed_jumps() {
    for (int round = 0; round < most_rematches && !best().objections.no_structure; ++round) {
      std::optional<Trace> start = find_missed_jump(linked_, best().trace, best().kernel, job_);
      if (!start || !add(*std::move(start))) return;
    }
  }

  // Whether another start has arrived within the error bars of the best.
  [[nodiscard]] bool agree() const {
    const std::array<Size, 3> sizes = measure(linked_.movie, best().trace);
    return seconded_ || std::ranges::any_of(std::span(all_).subspan(1), [&](const Finding& other) {
             return square(lateral_distance(linked_.movie, best().trace, other.trace)) <
                    sizes[0].error + sizes[1].error;
           });
  }

  [[nodiscard]] bool saw_structure() const { return saw_structure_; }

  void from_correlation() {
    Correlation wide;
    wide.max_localizations = correlated_rows;
    try {
      Trace start = correlate_segments(linked_.movie, wide, job_);
      // From so near, it could only come to the same peak.
      seconded_ = !best().objections.any() &&
                  lateral_distance(linked_.movie, start, best().trace) < best().kernel.width() / 2;
      if (!seconded_) add(std::move(start));
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::cancelled) throw;
    }
  }

  // Keeps the likeliest first, and returns whether this is it. A trace that was fitted to no
  // structure can always fit a little.
  bool add(Trace start, bool is_sure = false) {
    saw_structure_ = true;
    Finding found = develop(std::move(start), is_sure);
    const bool better = all_.empty() || (!found.objections.no_structure &&
                                         (best().objections.no_structure || gain(found.trace) > 0));
    seconded_ = seconded_ && !better;
    all_.insert(better ? all_.begin() : all_.end(), std::move(found));
    return better;
  }

  // A rival that is nearly as likely may be the truth, so half of the way to it is in the error
  // bars.
  Finding finish() && {
    Finding& found = all_.front();
    for (const Finding& rival : std::span(all_).subspan(1)) {
      if (rival.objections.no_structure || gain(rival.trace) < -least_jump_gain) continue;
      widen(linked_.movie, found.trace, rival.trace, 0.25, 0, found.trace);
    }
    return std::move(found);
  }

  // In log-likelihood, over the best so far.
  double gain(const Trace& other) { return log_likelihood(other) - log_likelihood(best().trace); }

 private:
  // Under the kernel of the best so far, less what jumps gain by chance.
  double log_likelihood(const Trace& trace) {
    linked_.locate(trace, job_);
    return undrift::log_likelihood(linked_.cloud, trace.dims(), best().kernel, job_) -
           least_jump_gain * static_cast<double>(trace.jumps.size());
  }

  // Frames that match nothing are sought elsewhere, or else bridged, which often brings them back.
  Finding develop(Trace start, bool is_sure = false) {
    Refined refined = refine(linked_, std::move(start), job_);
    Finding found = examine(linked_, refined, job_);
    // Every bin has then found the same peak by itself, and not through a dye's repeats.
    if (is_sure && refined.response[0] > lasting_response && refined.trace.jumps.empty() &&
        refined.lateral_significance() > 2 * least_significance)
      found.thin = false;
    const auto settle = [&](std::span<const Interval> bridged) {
      refined = refine_again(linked_, std::move(refined), std::move(found.trace), bridged, job_);
      found = examine(linked_, refined, job_);
    };
    for (int round = 0; round < most_rematches && !found.unmatched.empty(); ++round) {
      // A slip by a period is mended first, and mostly leaves nothing to match again.
      if (found.unmatched.size() > most_stretches || !found.objections.ambiguous_jumps.empty())
        break;
      const std::vector<Interval> bridged =
          rematch(linked_, found.unmatched, found.kernel, found.trace, job_);
      const double before = share_of_rows(linked_.movie, found.unmatched);
      settle(bridged);
      const double after = share_of_rows(linked_.movie, found.unmatched);
      if (!bridged.empty() && after > 0.9 * before) break;
      if (!bridged.empty() && found.unmatched.empty()) settle({});
    }
    return found;
  }

  LinkedMovie linked_;
  Job& job_;
  std::vector<Finding> all_;
  bool saw_structure_ = false;
  bool seconded_ = false;
};

bool is_in_doubt(const Movie& movie, const Finding& found) {
  const Objections& against = found.objections;
  return against.no_structure || against.broken || against.unsettled ||
         share_of_rows(movie, found.unmatched) > segment_share;
}

// With next to no curvature the steps are all noise. Standing still is then the better guess.
void drop_runaway(const Movie& movie, Trace& trace) {
  for (int axis = 0; axis < movie.dims; ++axis) {
    const auto range = std::ranges::minmax(trace.value[axis]);
    if (range.max - range.min > movie.extent[axis] / 2) std::ranges::fill(trace.value[axis], 0);
  }
}

// Two halves of the field, each estimated from nothing, show what a curvature cannot: matches with
// the wrong molecules. Each has twice the variance of the whole, so a quarter of their squared
// distance measures that.
void replicate(const Movie& movie, Finding& whole, bool whole_needed_correlation, Job& job) {
  std::vector<Trace> halves;
  for (const double from : {0.0, 0.5}) {
    const Movie half = band_of(movie, whole.trace, from, from + 0.5);
    if (half.size() == 0) return;
    Candidates own(half, job);
    own.from_grids();
    if (own.best().objections.no_structure && whole_needed_correlation) own.from_correlation();
    halves.push_back(own.best().trace);
  }
  widen(movie, halves[0], whole.trace, 0.25, tolerated_excess, whole.trace);
  widen(movie, halves[0], halves[1], 0.25, tolerated_excess, whole.trace);
}

// Also says whether any search saw a structure.
std::pair<Finding, bool> try_rivals(const Movie& movie, Candidates candidates, Job& job) {
  const bool grids_failed = candidates.best().objections.no_structure;
  if (is_in_doubt(movie, candidates.best()) || candidates.best().thin)
    candidates.from_correlation();
  if (candidates.best().thin || candidates.best().objections.broken) candidates.from_missed_jumps();
  candidates.without_slips();
  const bool confirmed = candidates.agree();
  const bool saw_structure = candidates.saw_structure();
  Finding found = std::move(candidates).finish();
  if (found.objections.no_structure) drop_runaway(movie, found.trace);
  if (found.thin && !confirmed && !found.objections.any())
    replicate(movie, found, grids_failed, job);
  return {std::move(found), saw_structure};
}

std::pair<Finding, bool> likeliest(const Movie& movie, Job& job, const Trace* start,
                                   Camera camera) {
  Candidates candidates(movie, job);
  if (start != nullptr) candidates.add(*start);
  if (start == nullptr || is_in_doubt(movie, candidates.best())) candidates.from_grids();
  // No translation fits a sample that deforms, so another start would be in vain.
  const std::array<double, 3>& unremoved = candidates.best().unremoved;
  const bool may_have_slipped = !candidates.best().objections.ambiguous_jumps.empty();
  if (unremoved[0] + unremoved[1] > square(movie.precision[0]) && !may_have_slipped)
    return {std::move(candidates).finish(), true};
  const bool marked =
      camera == Camera::marked || (camera == Camera::unknown && candidates.best().has_still_places);
  if (marked && !candidates.best().objections.no_structure) {
    Finding found = std::move(candidates).finish();
    found.provisional = is_in_doubt(movie, found) || found.thin || found.objections.any();
    return {std::move(found), true};
  }
  return try_rivals(movie, std::move(candidates), job);
}

Finding settle_axes(const Movie& movie, std::pair<Finding, bool> whole, Job& job, Camera camera) {
  auto& [found, saw_structure] = whole;
  if (!saw_structure || !z_is_in_doubt(movie, found)) return std::move(found);
  return choose_axes(movie, std::move(found),
                     likeliest(without_z(movie), job, nullptr, camera).first);
}

Finding follow_frames(const Movie& movie, Job& job, const Trace* start, Camera camera) {
  return settle_axes(movie, likeliest(movie, job, start, camera), job, camera);
}

// Whether nothing is lost by taking the sample to stand still within each of its frames.
bool is_calm(const Movie& movie, const Trace& trace) {
  for (int axis = 0; axis < movie.dims; ++axis) {
    const auto leaps = [&](double a, double b) {
      return std::abs(a - b) > calm_step * movie.precision[axis];
    };
    if (std::ranges::adjacent_find(trace.value[axis], leaps) != trace.value[axis].end())
      return false;
  }
  return true;
}

Finding unbinned(Finding found, int binning, int frames) {
  found.trace = unbinned(found.trace, binning, frames);
  const auto stretch = [&](Interval& run) {
    run = {run.begin * binning, std::min(run.end * binning, frames)};
  };
  std::ranges::for_each(found.unmatched, stretch);
  if (found.objections.broken) stretch(*found.objections.broken);
  for (int& jump : found.objections.ambiguous_jumps) jump *= binning;
  found.kernel.blind_frames *= static_cast<float>(binning);
  found.kernel.near_frames *= static_cast<float>(binning);
  return found;
}

// Channels that take turns differ in their structure and noise, and often in what the stage does.
// They only learn from each other if one cannot tell by itself.
Finding follow_epochs(const Movie& movie, std::span<const Interval> epochs, Job& job,
                      const Trace* start, Camera camera) {
  std::vector<Finding> parts(epochs.size());
  job.for_each(parts.size(), [&](std::size_t k) {
    const Trace own = start != nullptr ? start->part(epochs[k]) : Trace();
    parts[k] =
        follow_molecules(part_of(movie, epochs[k]), job, start != nullptr ? &own : nullptr, camera);
  });
  const auto fails = [&](const Finding& part) {
    return part.objections.any() || part.blind_z != parts[0].blind_z;
  };
  return std::ranges::any_of(parts, fails) ? follow_frames(movie, job, start, camera)
                                           : join_epochs(movie, epochs, parts);
}

}  // namespace

Finding follow_molecules(const Movie& movie, Job& job, const Trace* start, Camera camera) {
  if (const std::vector<int> seams = seams_of(movie); !seams.empty())
    return follow_epochs(movie, runs_between(seams, movie.frames()), job, start, camera);
  const int binning = sparse_binning(movie);
  if (binning == 1 || (start != nullptr && !start->jumps.empty()))
    return follow_frames(movie, job, start, camera);
  const Trace first = start != nullptr ? binned(*start, binning) : Trace();
  Finding rough =
      follow_frames(binned(movie, binning), job, start != nullptr ? &first : nullptr, camera);
  const bool final = rough.objections.no_structure || is_calm(movie, rough.trace);
  Finding found = unbinned(std::move(rough), binning, movie.frames());
  return final ? found : follow_frames(movie, job, start, camera);
}

Finding follow_further(const Movie& movie, const Finding& provisional, Job& job) {
  // Such a finding was made on other movies than this.
  if (!provisional.seams.empty() || provisional.blind_z || sparse_binning(movie) > 1)
    return follow_molecules(movie, job);
  Candidates candidates(movie, job);
  candidates.resume(provisional);
  return settle_axes(movie, try_rivals(movie, std::move(candidates), job), job, Camera::removed);
}

}  // namespace undrift
