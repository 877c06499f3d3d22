#include "ties/together.hpp"

#include <algorithm>
#include <cmath>

#include <optional>

#include "data/linked.hpp"
#include "likelihood/information.hpp"
#include "likelihood/neighbourhood.hpp"
#include "ties/wander.hpp"

namespace undrift::ties {
namespace {

// Traces agree within this many standard errors, and this share of their motion, by which cameras
// may differ in scale and direction.
constexpr double tolerated_errors = 2.5;
constexpr double tolerated_share = 0.01;
// For the blinks, moves are fast if they take less than one of this many runs.
constexpr int runs = 64;
// In standard deviations; chance reaches it less than once in 20,000 times.
constexpr double least_evidence = 4.5;
// The kernels that are tried, and the number of blinks.
constexpr std::array<int, 2> steps{1, 5};
constexpr std::size_t most_blinks = 30'000;
// Of an untrusted dataset's blinks: how many may lie outside the frames of the others.
constexpr double most_uncovered = 0.01;

// The frames of `other` that `lead` has too, and how much later they come in `lead`.
struct Overlap {
  Interval frames;
  int lag = 0;

  Overlap(const Dataset& lead, const Dataset& other) {
    const std::int64_t apart = other.first_frame - lead.first_frame;
    if (apart >= lead.trace.frames() || -apart >= other.trace.frames()) return;
    lag = static_cast<int>(apart);
    frames = {std::max(0, -lag), std::min(other.trace.frames(), lead.trace.frames() - lag)};
  }
};

struct Comparison {
  double offset = 0;
  bool agree = false;
};

Comparison compare(const Dataset& lead, const Dataset& other, int axis) {
  const auto [frames, lag] = Overlap(lead, other);
  double total = 0;
  std::array<double, 2> sums{}, squares{};
  for (int t = frames.begin; t < frames.end; ++t) {
    const double variance = lead.trace.variance[axis][t + lag] + other.trace.variance[axis][t];
    const double weight = 1 / (variance + Information::tiny);
    const double motion = lead.trace.value[axis][t + lag];
    const std::array values{other.trace.value[axis][t] - motion, motion};
    total += weight;
    for (int k = 0; k < 2; ++k) {
      sums[k] += weight * values[k];
      squares[k] += weight * square(values[k]);
    }
  }
  const auto variance = [&](int k) { return squares[k] / total - square(sums[k] / total); };
  const double allowed =
      square(tolerated_errors) * frames.size() / total + square(tolerated_share) * variance(1);
  return {sums[0] / total, variance(0) < allowed};
}

// In standard deviations, from the two traces.
double shared_course(const Dataset& lead, const Dataset& other) {
  const Overlap overlap(lead, other);
  const auto course = [&](const Trace& trace, int first) {
    return Course{std::span(trace.value[0]).subspan(first, overlap.frames.size()),
                  std::span(trace.value[1]).subspan(first, overlap.frames.size())};
  };
  const double log_odds = shared_wander(course(lead.trace, overlap.frames.begin + overlap.lag),
                                        course(other.trace, overlap.frames.begin),
                                        lead.trace_variance + other.trace_variance);
  return std::sqrt(2 * std::max(log_odds, 0.0));
}

// Twice the smooth part is taken off, which leaves nothing of a ramp or a bend.
std::vector<double> fast_part(std::span<const double> values, double frames) {
  const double decay = std::exp(-1 / frames);
  const std::vector<double> weights =
      exponential_sums(std::vector<double>(values.size(), 1), decay);
  std::vector<double> fast(values.begin(), values.end());
  for (int pass = 0; pass < 2; ++pass) {
    const std::vector<double> sums = exponential_sums(fast, decay);
    for (std::size_t t = 0; t < fast.size(); ++t) fast[t] -= sums[t] / weights[t];
  }
  return fast;
}

// The score test of whether the blinks of `other` make the fast moves of `lead`. It needs no trace
// of their own, and sees moves that are too small for one.
double shared_moves(const Dataset& lead, const Dataset& other, const Job& job) {
  const auto [frames, lag] = Overlap(lead, other);
  const double run_frames = static_cast<double>(frames.size()) / runs;
  const auto run_of = [&, begin = frames.begin](int t) {
    return std::min(static_cast<int>((t - begin) / run_frames), runs - 1);
  };
  Trace fast(2, other.trace.frames());
  Trace to_smooth = fast;

  for (int axis = 0; axis < 2; ++axis) {
    const auto led = std::span(lead.trace.value[axis]).subspan(frames.begin + lag, frames.size());
    const auto own = std::span(other.trace.value[axis]).subspan(frames.begin, frames.size());
    const std::vector<double> moves = fast_part(led, run_frames / 2);

    for (int i = 0; i < frames.size(); ++i) {
      const double move = std::clamp(moves[i], -other.precision[axis], other.precision[axis]);
      fast.value[axis][frames.begin + i] = move;
      to_smooth.value[axis][frames.begin + i] = own[i] - (led[i] - move);
    }
  }
  double evidence = 0;
  Cloud blinks;
  for (std::size_t i = 0; i < other.blinks.size(); i += other.blinks.size() / most_blinks + 1) {
    if (frames.holds(other.blinks[i].frame())) blinks.push_back(other.blinks[i]);
  }
  if (blinks.empty()) return evidence;
  shift_along(blinks, to_smooth, 1);
  for (const int step : steps) {
    Kernel kernel = other.narrowest;
    kernel.step = step;
    kernel.blind_frames = static_cast<float>(run_frames);
    // One close neighbour is half believed.
    kernel.background = 1 / (4 * Kernel::reach_per_variance * square(kernel.width()));
    std::vector<double> scores(blinks.size());
    sum_views(Neighbourhood(blinks, 2, kernel, job), job, 0, [&](int, Row i, const View& view) {
      const Pull pull(view, kernel);
      const int t = blinks[i].frame();
      scores[i] = -pull.gradient[0] * fast.value[0][t] - pull.gradient[1] * fast.value[1][t];
    });
    std::array<double, runs> by_blinks{};
    for (std::size_t i = 0; i < blinks.size(); ++i)
      by_blinks[run_of(blinks[i].frame())] += scores[i];
    Information all;
    for (const double sum : by_blinks) all.add(sum);
    evidence = std::max(evidence, all.significance());
  }
  return evidence;
}

struct Member {
  Dataset* dataset;
  // Its trace less the lead's.
  Shift offset{};
  double evidence = 0;
};

std::optional<Member> join(const Dataset& lead, Dataset& other, bool declared, const Job& job) {
  const Interval frames = Overlap(lead, other).frames;
  if (frames.size() <= 0) return std::nullopt;
  Member member{&other};
  if (other.trusted) {
    for (int axis = 0; axis < (lead.shows_z && other.shows_z ? 3 : 2); ++axis) {
      const Comparison seen = compare(lead, other, axis);
      if (!seen.agree) return std::nullopt;
      member.offset[axis] = seen.offset;
    }
  } else {
    const auto outside = std::ranges::count_if(
        other.blinks, [&](const Blink& blink) { return !frames.holds(blink.frame()); });
    if (static_cast<double>(outside) > most_uncovered * static_cast<double>(other.blinks.size())) {
      return std::nullopt;
    }
  }
  member.evidence = other.trusted ? shared_course(lead, other) : 0;
  if (member.evidence < least_evidence && frames.size() >= runs) {
    member.evidence = std::max(member.evidence, shared_moves(lead, other, job));
  }
  if (!declared && member.evidence < least_evidence) return std::nullopt;
  return member;
}

// A smoother trace misses what a richer one misses and more, so their errors are not independent:
// the weights go with the inverse variance squared, and the variance is the least of theirs.
Trace common_trace(std::span<const Member> members, const Member& own) {
  const Dataset& lead = *members[0].dataset;
  Trace trace = own.dataset->trace;
  for (int axis = 0; axis < (lead.shows_z ? trace.dims() : 2); ++axis) {
    std::vector<double> sums(trace.frames()), weights(sums);
    std::vector<double> least(trace.frames(), Movie::unknown_variance);
    for (const Member& member : members) {
      const Dataset& other = *member.dataset;
      if (!other.trusted || (axis == 2 && !other.shows_z)) continue;
      const auto [frames, lag] = Overlap(other, *own.dataset);
      for (int t = frames.begin; t < frames.end; ++t) {
        const double variance = other.trace.variance[axis][t + lag];
        const double weight = 1 / (square(variance) + Information::tiny);
        sums[t] += weight * (other.trace.value[axis][t + lag] - member.offset[axis]);
        weights[t] += weight;
        least[t] = std::min(least[t], variance);
      }
    }
    const Interval covered = Overlap(lead, *own.dataset).frames;
    for (int t = 0; t < trace.frames(); ++t) {
      const int from = weights[t] > 0 ? t : std::clamp(t, covered.begin, covered.end - 1);
      trace.value[axis][t] = sums[from] / weights[from] + own.offset[axis];
      // Beyond all that was seen, the stage may have gone anywhere in the field.
      trace.variance[axis][t] = from == t ? least[t] : square(lead.field.side());
    }
  }
  if (!own.dataset->trusted) trace.jumps.clear();
  const auto [frames, lag] = Overlap(lead, *own.dataset);
  std::erase_if(trace.jumps, [&, lag = lag](int t) { return lead.trace.jumps_near(t + lag); });
  for (const int t : lead.trace.jumps) {
    if (t - lag > frames.begin && t - lag < frames.end) trace.jumps.push_back(t - lag);
  }
  std::ranges::sort(trace.jumps);
  return trace;
}

PairTie tie_to_lead(std::span<const Dataset> all, const Dataset& lead, const Member& member) {
  const Dataset& other = *member.dataset;
  const double sign = &lead < &other ? 1 : -1;
  Shift shift{}, variance{};
  for (int axis = 0; axis < 3; ++axis) {
    shift[axis] = sign * (other.camera[axis] - lead.camera[axis] - member.offset[axis]);
    variance[axis] = lead.camera_variance[axis] + other.camera_variance[axis];
  }
  PairTie found(Tie::Kind::together, {{{shift[0], shift[1]}, {}}, {variance[0], variance[1]}});
  if (lead.shows_z && other.trace.dims() == 3) found.tie_z(shift[2], variance[2]);
  found.tie.between = {std::min(&lead, &other) - all.data(), std::max(&lead, &other) - all.data()};
  found.tie.evidence = member.evidence;
  found.tie.count = Overlap(lead, other).frames.size();
  return found;
}

}  // namespace

std::vector<PairTie> share_traces(std::span<Dataset> datasets, bool declared, const Job& job) {
  std::vector<Dataset*> left;
  for (Dataset& dataset : datasets) left.push_back(&dataset);
  std::ranges::stable_sort(
      left, {}, [](const Dataset* own) { return std::pair(!own->trusted, own->trace_variance); });
  std::vector<PairTie> found;
  while (!left.empty() && left.front()->trusted) {
    const Dataset& lead = *left.front();
    std::vector<Member> members{{left.front()}};
    std::erase_if(left, [&](Dataset* other) {
      if (other == &lead) return true;
      job.poll_if_due();
      const std::optional<Member> member = join(lead, *other, declared, job);
      if (member) members.push_back(*member);
      return member.has_value();
    });
    if (members.size() == 1) continue;
    std::vector<Trace> traces;
    traces.reserve(members.size());
    for (const Member& member : members) traces.push_back(common_trace(members, member));
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (i > 0) found.push_back(tie_to_lead(datasets, lead, members[i]));
      members[i].dataset->retrace(std::move(traces[i]));
    }
  }
  return found;
}

bool traces_agree(const Dataset& one, const Dataset& other) {
  return Overlap(one, other).frames.size() > 0 && compare(one, other, 0).agree &&
         compare(one, other, 1).agree;
}

}  // namespace undrift::ties
