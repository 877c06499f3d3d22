#include "refine/refine.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "data/compare.hpp"
#include "likelihood/edges.hpp"
#include "refine/placement.hpp"
#include "series/restraint.hpp"
#include "series/smooth.hpp"

namespace undrift {
namespace {

constexpr int most_passes = 16;
constexpr int hopeful_passes = 2;
constexpr int stalled_passes = 3;
// After these, the smoother alone decides on the jumps, so that the two cannot go in circles.
constexpr int placing_passes = 4;
// In standard errors: a move after which the next would change nothing that matters. An error of
// over a precision shows in the image, and is worth more passes.
constexpr double settled_move = 0.4;
constexpr double finely_settled_move = 0.1;
// Up to this many, another pass costs too little to be left out on a guess.
constexpr std::size_t cheap_pass_blinks = 30'000;
// The share that is left of a step that went wrong, and of those after it.
constexpr double step_back = 0.3;
// In kernel widths: the move after which the kernel is chosen, and the blinks are sorted, again.
constexpr double stale_move = 0.3;
// The first pass only has to come near, so in a large cloud it matches about this many blinks, or
// this share of them, as long as the structure then stands out by this many standard errors.
constexpr double first_blinks = 70'000;
constexpr double least_first_share = 1.0 / 12;
constexpr double first_significance = 60;
// The move after it is mostly new evidence, to which another pass would add about this share.
constexpr double left_of_new_move = 0.125;
// With this much of the slowest cosine left, a rough measure of it will do.
constexpr double ample_response = 0.6;
// The halves' measure of the jitter is rough, so the smoother may find this many times as much.
constexpr double jitter_headroom = 1.5;
// In standard errors: jitter that is not evident enough to follow, but belongs in the error bars.
constexpr double suspected_jitter = 3;

struct Move {
  double lateral = 0;    // RMS, nm
  double in_errors = 0;  // RMS, of the axis that moved most
};

// Also gives `after` the mean of `before`, since the blinks were sorted at that offset.
Move compare(const Movie& movie, const Trace& before, Trace& after, const Job& job) {
  const double per_row = 1 / static_cast<double>(movie.size());
  std::array<Move, 3> moves{};
  job.for_each(movie.dims, [&](std::size_t axis) {
    double sum = 0;
    double squares = 0;
    double variance = 0;
    for (int t = 0; t < movie.frames(); ++t) {
      const double share = movie.count(t) * per_row;
      const double change = after.value[axis][t] - before.value[axis][t];
      sum += share * change;
      squares += share * change * change;
      variance += share * after.variance[axis][t];
    }
    for (double& value : after.value[axis]) value -= sum;
    const double moved = std::sqrt(std::max(squares - sum * sum, 0.0));
    moves[axis] = {moved, moved / std::sqrt(variance)};
  });
  return {std::max(moves[0].lateral, moves[1].lateral),
          std::max({0.0, moves[0].in_errors, moves[1].in_errors, moves[2].in_errors})};
}

// The step rests on an approximate curvature. Where that is too small, the moves grow, and a
// shorter step brings them back.
void shorten(const Trace& before, double share, Trace& after) {
  for (int axis = 0; axis < after.dims() && share < 1; ++axis) {
    for (int t = 0; t < after.frames(); ++t) {
      after.value[axis][t] = std::lerp(before.value[axis][t], after.value[axis][t], share);
    }
  }
}

Trace newton_step(Scores& scores, Trace trace, const Phases& phases, const Response& response,
                  const std::vector<int>& restarts, Motion& motion, std::vector<Measurements>& axes,
                  const Job& job) {
  const int dims = trace.dims();
  scores.turn.apply(trace);
  axes.assign(dims, {});
  std::array<double, 3> unfollowed{};
  std::vector<SlowCorrection> slow(dims);
  job.for_each(dims, [&](std::size_t axis) {
    AxisScores& own = scores.axes[axis];
    double& limit = motion.jitter_limit[axis];
    limit = std::max(limit, jitter_headroom * own.jitter.variance());
    if (limit == 0) unfollowed[axis] = own.jitter.variance(suspected_jitter);
    slow[axis] = correct_slow_modes(phases, own.slow_score, own.slow_information, response,
                                    own.slow_noise, motion.freedom);
    for (int t = 0; t < trace.frames(); ++t) trace.value[axis][t] += slow[axis].step[t];
    axes[axis] =
        from_score(trace.value[axis], own.score, own.slow_score, std::move(own.information),
                   std::move(own.slow_information), scores.blink_frames, restarts);
    own = {};  // the smoother needs the memory
  });
  trace = smooth_measurements(axes, motion, job);
  for (int axis = 0; axis < dims; ++axis) {
    for (int t = 0; t < trace.frames(); ++t)
      trace.variance[axis][t] += slow[axis].variance[t] + unfollowed[axis];
  }
  scores.turn.inverse().apply(trace);
  return trace;
}

bool is_finite(const Trace& trace) {
  double sum = 0;
  for (int axis = 0; axis < trace.dims(); ++axis) {
    sum += std::reduce(trace.value[axis].begin(), trace.value[axis].end()) +
           std::reduce(trace.variance[axis].begin(), trace.variance[axis].end());
  }
  return std::abs(sum) < 1e30;
}

class Refinement {
 public:
  Refinement(LinkedMovie& linked, Refined start, Lags lags, std::span<const Interval> ignored,
             Job& job)
      : movie_(linked.movie),
        field_(linked.field),
        lags_(lags),
        ignored_(ignored),
        links_(linked.links),
        cloud_(linked.cloud),
        job_(job),
        seams_(linked.seams),
        phases_(movie_, seams_),
        out_(std::move(start)),
        first_pass_(out_.passes > 0 ? 1 : 0) {
    out_.motion.seams = seams_;
    out_.motion.activity.clear();
    out_.last_move = 0;
    if (first_pass_ == 0) out_.motion.freedom = 64;
    std::erase_if(out_.trace.jumps, [&](int t) { return std::ranges::binary_search(seams_, t); });
  }

  Refined run() && {
    for (int pass = first_pass_; pass < most_passes; ++pass) {
      job_.report("refining", 1 - std::pow(0.6, pass));
      out_.passes = pass + 1;
      locate();
      const Kernel& kernel = out_.choice.kernel;
      // Any blur that was chosen on the start may have been for the start's own error.
      const bool provisional = pass == 1 && kernel.step > 0;
      if (pass == first_pass_ || provisional || is_stale()) choose(pass);
      if (pass < placing_passes && out_.trace.jumps != placed_) settle_jumps();
      const std::size_t thinning = pass == 0 ? first_thinning() : 1;
      Scores scores;
      job_.run_all([&] { scores = score(pass, thinning); }, [&] { update_response(); });
      if (pass + 1 < most_passes && take_back()) continue;
      if (!step(pass, scores) || (pass >= hopeful_passes && sees_nothing())) break;
      const bool unplaced =
          pass + 1 < placing_passes && !std::ranges::includes(placed_, out_.trace.jumps);
      if (pass > 0 && (has_settled() || has_stalled()) && !unplaced) break;
      cut_links_at_jumps();
    }
    if (turn_ && !measured_.empty()) {
      turn_->apply(out_.trace);
      restrain(measured_, out_.motion, movie_.size(), out_.trace);
      turn_->inverse().apply(out_.trace);
    }
    return std::move(out_);
  }

 private:
  [[nodiscard]] bool has_settled() const {
    const double move = out_.last_move;
    if (last_lateral_move_ > move * movie_.precision[0] && out_.passes < most_passes / 2)
      return move < finely_settled_move;
    // Moves that shrink fast foretell the next, unless the jitter is still being learned.
    const bool jitters = std::ranges::max(out_.motion.jitter_limit) > 0 &&
                         std::ranges::max(out_.motion.whole_freedom) > 1.5 * out_.motion.freedom;
    const bool foretells = cloud_.size() > cheap_pass_blinks && !jitters && !follows_thinned();
    return move < settled_move ||
           (foretells && move < 2 * settled_move && 2 * move * move / move_before_ < settled_move);
  }

  // The steps are then down to the noise of the choices that each pass makes anew.
  [[nodiscard]] bool has_stalled() const {
    return passes_without_gain_ >= stalled_passes && out_.last_move < 2 * settled_move;
  }

  [[nodiscard]] bool follows_thinned() const { return began_thinned_ && out_.passes == 2; }

  [[nodiscard]] bool is_stale() const {
    return unsorted_move_ > stale_move * out_.choice.kernel.width();
  }

  [[nodiscard]] bool sees_nothing() const {
    return std::max(out_.information[0].significance(), out_.information[1].significance()) <
           least_significance / 2;
  }

  void update_response() {
    if (std::exchange(needs_response_, false))
      out_.response = measure_response(out_.choice, movie_.dims, phases_, job_);
  }

  std::size_t first_thinning() {
    const Choice& choice = out_.choice;
    if (static_cast<double>(cloud_.size()) < 2 * first_blinks) return 1;
    update_response();
    if (out_.rests_on_repeats() || !seams_.empty()) return 1;
    const double needed =
        static_cast<double>(choice.sample.size()) *
        square(first_significance / std::max(choice.information.significance(), 1.0));
    const double thinning = static_cast<double>(cloud_.size()) / std::max(first_blinks, needed);
    return static_cast<std::size_t>(std::clamp(thinning, 1.0, 1 / least_first_share));
  }

  void locate() { locate_blinks(movie_, links_, out_.trace, cloud_, job_); }

  void choose(int pass) {
    const int step = out_.choice.kernel.step;
    const bool was_rough = out_.choice.is_rough;
    out_.choice =
        choose_kernel(movie_, field_, cloud_, out_.trace, pass > 0 ? &out_.choice : nullptr, job_,
                      lags_, pass > 0 ? Care::full : Care::rough);
    const bool same = out_.choice.kernel.step == step && !is_stale();
    // The error bars divide by the response, so a low one must be well measured.
    needs_response_ = pass == 0 || !same || (was_rough && out_.response[0] < ample_response);
    if (same) return;
    neighbourhood_.reset();
    unsorted_move_ = 0;
  }

  void settle_jumps() {
    const Kernel& kernel = out_.choice.kernel;
    const auto relocate = [&] {
      locate();
      neighbourhood_.reset();
    };
    const auto place = [&] {
      if (place_jumps(movie_, cloud_, kernel, out_.trace, job_)) relocate();
    };
    place();
    if (verify_jumps(cloud_, kernel, out_.trace, job_)) {
      // A false jump may have stood in the way of a true one.
      relocate();
      place();
    }
    placed_ = out_.trace.jumps;
  }

  Scores score(int pass, std::size_t thinning) {
    const Kernel& kernel = out_.choice.kernel;
    out_.edge_share = mark_edges(cloud_, field_, out_.trace, kernel.radius(), job_);
    if (!neighbourhood_) neighbourhood_.emplace(cloud_, movie_.dims, kernel, job_);
    float tile_side = field_.side() / 32;
    while (tile_side < 4 * kernel.radius()) tile_side *= 2;
    measured_.clear();
    if (thinning > 1) began_thinned_ = true;
    Scores scores =
        score_frames({movie_, links_, phases_, cloud_, out_.trace, tile_side, thinning},
                     *neighbourhood_, kernel, turn_, pass > 0 ? out_.motion.freedom : 0, job_);
    for (const Interval frames : ignored_) scores.forget(frames);
    turn_ = scores.turn;
    for (int axis = 0; axis < movie_.dims; ++axis) out_.information[axis] = scores.axes[axis].total;
    out_.matches = std::move(scores.matches);
    return scores;
  }

  // Returns false if the blinks are too few to give a step at all.
  bool step(int pass, Scores& scores) {
    Trace& trace = out_.trace;
    out_.motion.jumps = trace.jumps;
    out_.motion.capture = out_.choice.kernel.width();
    std::vector<int> restarts;
    std::ranges::set_union(std::span(links_.cuts).subspan(1, links_.pieces() - 1), seams_,
                           std::back_inserter(restarts));
    Trace next =
        newton_step(scores, trace, phases_, out_.response, restarts, out_.motion, measured_, job_);
    if (!is_finite(next)) {
      out_.information = {};
      measured_.clear();
      for (int axis = 0; axis < movie_.dims; ++axis) {
        trace.variance[axis].assign(trace.frames(), square<double>(field_.width(axis)));
      }
      return false;
    }
    const Move move = compare(movie_, trace, next, job_);
    if (pass > first_pass_ + 1 && move.lateral > last_lateral_move_ && next.jumps == trace.jumps)
      step_share_ *= 0.6;
    shorten(trace, step_share_, next);
    before_ = {std::exchange(trace, std::move(next)), out_.lateral_significance()};
    before_.first.variance = {};
    last_lateral_move_ = move.lateral;
    unsorted_move_ += move.lateral;
    move_before_ = std::exchange(out_.last_move, move.in_errors);
    passes_without_gain_ = move.in_errors < least_move_ * 0.9 ? 0 : passes_without_gain_ + 1;
    least_move_ = std::min(least_move_, move.in_errors);
    if (follows_thinned()) out_.last_move *= left_of_new_move;
    return true;
  }

  // A step that has lost most of the structure was far too long.
  bool take_back() {
    const auto& [before, significance] = before_;
    if (significance < least_significance || out_.lateral_significance() > significance / 2 ||
        before.jumps != out_.trace.jumps)
      return false;
    shorten(before, step_back, out_.trace);
    step_share_ *= step_back;
    unsorted_move_ = std::numeric_limits<double>::infinity();
    return true;
  }

  // A link across a jump was made for being short, and would shrink the jump.
  void cut_links_at_jumps() {
    const auto is_cut = [&](int frame) { return std::ranges::binary_search(links_.cuts, frame); };
    if (!movie_.has_blinks || std::ranges::all_of(out_.trace.jumps, is_cut)) return;
    neighbourhood_.reset();
    links_ = link_blinks(movie_, out_.trace.jumps, true, job_, std::move(links_));
  }

  const Movie& movie_;
  const Field& field_;
  Lags lags_;
  std::span<const Interval> ignored_;
  Links& links_;
  Cloud& cloud_;
  Job& job_;
  const std::vector<int>& seams_;
  Phases phases_;
  Refined out_;
  // 1 if an earlier refinement has made the first.
  int first_pass_;
  std::optional<Neighbourhood> neighbourhood_;
  std::optional<Turn> turn_;
  std::vector<Measurements> measured_;
  // The values before the last step, and their significance.
  std::pair<Trace, double> before_;
  std::vector<int> placed_;
  bool needs_response_ = false;
  bool began_thinned_ = false;
  double unsorted_move_ = 0;
  double move_before_ = 0;
  double least_move_ = std::numeric_limits<double>::infinity();
  int passes_without_gain_ = 0;
  double last_lateral_move_ = 0;
  double step_share_ = 1;
};

Refined refine_anew(LinkedMovie& linked, Trace start, std::span<const Interval> bridged, Job& job) {
  if (linked.movie.dims == 2) start.value[2] = start.variance[2] = std::vector<double>();
  const auto run = [&](Trace trace, Lags lags) {
    Refined fresh;
    fresh.trace = std::move(trace);
    return Refinement(linked, std::move(fresh), lags, bridged, job).run();
  };
  Refined refined = run(std::move(start), Lags::short_first);
  if (!refined.rests_on_repeats() || refined.lateral_significance() < least_significance)
    return refined;
  // Repeats only tie each time to the next. The structure, if any, ties the ends together.
  Refined tied = run(refined.trace, Lags::long_only);
  if (tied.lateral_significance() < least_significance) tied.trace = std::move(refined.trace);
  return run(std::move(tied.trace), Lags::short_first);
}

}  // namespace

Refined refine(LinkedMovie& linked, Trace start, Job& job) {
  return refine_anew(linked, std::move(start), {}, job);
}

Refined refine_again(LinkedMovie& linked, Refined earlier, Trace mended,
                     std::span<const Interval> bridged, Job& job) {
  // What was learned under a trace that was much changed does not hold.
  const double change = lateral_distance(linked.movie, earlier.trace, mended);
  if (earlier.rests_on_repeats() || change > earlier.choice.kernel.width())
    return refine_anew(linked, std::move(mended), bridged, job);
  earlier.trace = std::move(mended);
  return Refinement(linked, std::move(earlier), Lags::short_first, bridged, job).run();
}

}  // namespace undrift
