#include "tracker/follower.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"
#include "verdict/result.hpp"

namespace undrift::tracking {
namespace {

using Phase = Lock::Phase;

// The map serves for precisions within this factor of the one that it was made for.
constexpr double tolerated_rescale = 1.6;
// In kernel widths: a move after which the frame is scored again, and the longest one.
constexpr double stale_move = 0.3;
constexpr double longest_move = 1.5;
constexpr int most_passes = 4;
// Blinks a frame on which all kernels are tried, which fall as the map ages and changes less.
constexpr float most_probes = 12;
constexpr float least_probes = 1;
constexpr float probes_times_age = 6000;
// The camera is dark after this many times the usual wait for a lit frame.
constexpr double dark_waits = 12;
// In standard errors: the first "ok" waits for a map on which the sample could be found again.
constexpr double mature_significance = 13;
// A map that nobody relied on is given up after every reach has been searched twice.
constexpr std::size_t rounds_for_a_young_map = 6;

Measurement join(const Halves& halves) {
  const auto& [a, b] = halves;
  const double information = a.information + b.information;
  if (information <= 0) return {};
  return {a.value + (b.value - a.value) * b.information / information, information};
}

}  // namespace

bool Follower::fits(double precision) const {
  const double ratio = map_precision_ / precision;
  return ratio > 1 / tolerated_rescale && ratio < tolerated_rescale;
}

void Follower::restart(double precision) {
  map_precision_ = precision;
  map_.restart(precision);
  blinks_.distrust();
  kernels_ = {};
  usual_ = {};
  lock_ = {};
  time_ = 0;
}

void Follower::allow_for(const Vector& variance) {
  for (int axis = 0; axis < dims_; ++axis) {
    filters_[axis].displace(0, variance[axis]);
    if (!lock_.trusted()) sure_filters_[axis].displace(0, variance[axis]);
  }
}

double Follower::width(const Kernel& kernel, int axis) const {
  return axis < 2 ? kernel.width()
                  : std::sqrt(1.5 * square(precision_[1]) + kernel.blur_variance());
}

bool Follower::is_dark(int frame) const { return frame - last_lit_ > dark_waits * frame_step_; }

void Follower::predict(int frame) {
  for (int axis = 0; axis < dims_; ++axis) {
    const auto [value, variance] = filters_[axis].predict(frame);
    estimate_.value[axis] = value;
    estimate_.variance[axis] = variance + jitter_[axis].variance();
  }
}

void Follower::score(const Frame& frame, const Vector& drift) {
  scores_.resize(frame.points.size());
  for (std::size_t row = 0; row < scores_.size(); ++row) {
    scores_[row] =
        at_edge_[row]
            ? Score()
            : Score(map_.look(frame.corrected(row, drift), time_, frame.kernel), frame.kernel);
  }
}

// The stiffness stands in for the curvature, which is too noisy in a single frame.
Halves Follower::newton_step(const Frame& frame, int axis, double drift) const {
  const double curvature = usual_.along[axis].believed_curvature();
  if (curvature <= 0) return {};
  const auto per_tile = static_cast<float>(1 / (64 * map_precision_));
  std::array<double, 2> gradient{}, stiffness{};
  for (std::size_t row = 0; row < scores_.size(); ++row) {
    const auto [x, y, z] = frame.points[row].position;
    const std::size_t side = scramble(cell_of(x * per_tile), cell_of(y * per_tile)) % 2;
    gradient[side] += scores_[row].gradient[axis];
    stiffness[side] += scores_[row].stiffness[axis / 2];
  }
  // A z that never changes has no noise at all.
  const double noise = std::max(usual_.along[axis].noise, 0.01 * curvature);
  Halves halves;
  for (int side = 0; side < 2; ++side) {
    const double own = curvature * stiffness[side] / usual_.stiffness[axis / 2];
    if (own * square(precision_[axis / 2]) < 1e-9) continue;
    halves[side] = {drift - gradient[side] / own, own * curvature / noise};
  }
  return halves;
}

// Leaves the estimate near the posterior, with the scores that belong to it.
std::array<Halves, 3> Follower::measure(const Frame& frame) {
  const Estimate prior = estimate_;
  std::array<Halves, 3> measured{};
  bool stale = true;
  for (int pass = 0; pass < most_passes && stale; ++pass) {
    score(frame, estimate_.value);
    stale = false;
    for (int axis = 0; axis < dims_; ++axis) {
      double& drift = estimate_.value[axis];
      measured[axis] = newton_step(frame, axis, drift);
      const auto [value, information] = join(measured[axis]);
      const double gain = 1 - 1 / (1 + prior.variance[axis] * information);
      const double move = prior.value[axis] + gain * (value - prior.value[axis]) - drift;
      const double unit = width(frame.kernel, axis);
      drift += std::clamp(move, -longest_move * unit, longest_move * unit);
      stale = stale || std::abs(move) > stale_move * unit;
    }
  }
  return measured;
}

ScoreSums Follower::link(const Frame& frame, const Vector& drift) {
  blinks_.start_frame(frame.number, precision_[0], map_);
  fresh_.clear();
  ScoreSums sums;
  for (std::size_t row = 0; row < frame.points.size(); ++row) {
    OpenBlinks::Blink& blink = blinks_.link(frame.corrected(row, drift), frame.number);
    blink.time = time_;
    const bool continues = blink.first < frame.number;
    if (!continues) fresh_.push_back(row);
    if (at_edge_[row] || lock_.phase() == Phase::searching) continue;
    const Score& own = scores_[row];
    sums.add(own, blink.sums);
    if (lock_.trusted()) lasting_.add(own, blink.sums, continues);
    for (int axis = 0; axis < 3; ++axis) {
      blink.sums.gradient[axis] += own.gradient[axis];
      blink.sums.curvature[axis] += own.curvature[axis];
    }
  }
  return sums;
}

void Follower::observe(const Frame& frame, const std::array<Halves, 3>& measured,
                       History& history) {
  History::Measured record{frame.number, static_cast<float>(frame.points.size())};
  for (int axis = 0; axis < dims_; ++axis) {
    const auto [value, information] = join(measured[axis]);
    // A speed that came from a chance pattern would smear the map for ever.
    if (usual_.along[axis].believed_curvature() <= 0) filters_[axis].halt(frame.number);
    if (information <= 0) continue;
    if (lock_.trusted()) jitter_[axis].add(frame.number, measured[axis]);
    const double lasting = lasting_.share(axis / 2);
    const StageFilter::Belief belief = filters_[axis].observe(
        frame.number, {value, (1 - lasting) / information, std::sqrt(lasting / information),
                       lasting_.memory(), jitter_[axis].variance()});
    estimate_.value[axis] = belief.value;
    estimate_.variance[axis] = belief.variance * (axis < 2 ? usual_.slant() : 1);
    record.value[axis] = static_cast<float>(value);
    record.information[axis] = static_cast<float>(information);
  }
  if (!lock_.trusted() ||
      usual_.along[0].believed_curvature() + usual_.along[1].believed_curvature() <= 0)
    return;
  history.measured.add(record);
  history.followed += frame.points.size();
}

void Follower::learn(const Frame& frame, const ScoreSums& sums, History& history) {
  usual_ += sums;
  usual_.forget(time_ / (time_ + 1.0));
  const auto probes = static_cast<std::size_t>(
      std::clamp(probes_times_age / (time_ + 1), least_probes, most_probes));
  // Rows may be sorted by place or by brightness, so the probes are spread over them.
  const std::size_t stride = (fresh_.size() + probes - 1) / probes;
  for (std::size_t i = stride > 0 ? scramble(frame.number, 0) % stride : 0; i < fresh_.size();
       i += stride) {
    const std::size_t row = fresh_[i];
    kernels_.probe(frame.points[row], frame.corrected(row, estimate_.value), time_, map_, bounds_);
  }
  kernels_.choose(usual_, map_.size(), lasting_.blink_length());
  ++time_;

  history.memory = lasting_.memory();
  for (int axis = 0; axis < dims_; ++axis) {
    history.precision[axis] = precision_[axis / 2];
    history.jitter[axis] = std::max(history.jitter[axis], jitter_[axis].variance());
    history.lasting_share[axis / 2] = lasting_.share(axis / 2);
  }
}

void Follower::start_check(int frame) {
  sure_filters_ = filters_;
  reacquisition_.restart();
  try_place({}, kernels_.kernel());
  predict(frame);
}

void Follower::try_place(const Vector& offset, const Kernel& kernel) {
  for (int axis = 0; axis < dims_; ++axis) {
    filters_[axis].displace(offset[axis], square(width(kernel, axis)));
  }
}

// Tells the smoother that a jump came when the sample was lost, and not when it was found again.
void Follower::date_jump(const Frame& frame, History& history) const {
  History::Recovery recovery{{lock_.onset()}, frame.number};
  bool jumped = false;
  for (int axis = 0; axis < dims_; ++axis) {
    const auto [expected, variance] = sure_filters_[axis].predict(frame.number);
    const double unit = width(frame.kernel, axis);
    jumped = jumped || std::abs(estimate_.value[axis] - expected) > unit;
    recovery.onset.value[axis] = static_cast<float>(estimate_.value[axis]);
    recovery.onset.information[axis] = static_cast<float>(1 / (square(unit) + variance));
  }
  if (jumped) history.recoveries.add(recovery);
}

void Follower::follow(const Frame& frame, History& history) {
  const std::array<Halves, 3> measured = measure(frame);
  const ScoreSums sums = link(frame, estimate_.value);
  const bool was_trusted = lock_.trusted();
  const std::size_t continued = frame.points.size() - fresh_.size();
  const std::size_t before = std::exchange(continued_, continued);
  if (lock_.phase() == Phase::following &&
      lasting_.blinks_broke(frame.points.size(), continued, before)) {
    lock_.raise_alarm(frame.number);
  } else {
    lock_.judge(frame.number, sums, usual_, lasting_.repeats());
  }
  if (lock_.phase() == Phase::searching) {
    filters_ = sure_filters_;
    predict(frame.number);
    return;
  }
  if (was_trusted && !lock_.trusted()) {
    start_check(frame.number);
    return;
  }
  if (!was_trusted && lock_.trusted()) {
    date_jump(frame, history);
    kernels_.forget();  // the localizations may be of another quality now
  }
  observe(frame, measured, history);
  if (lock_.trusted()) learn(frame, sums, history);
}

void Follower::search(const Frame& frame, History& history) {
  if (!history.was_ever_reliable && reacquisition_.rounds() >= rounds_for_a_young_map) {
    // Nobody has relied on this map's zero, and it is too poor to be found again.
    restart(map_precision_);
    history.recoveries.add({{}, frame.number});
    history.followed = 0;
    return;
  }
  link(frame, estimate_.value);
  for (const std::size_t row : fresh_) reacquisition_.add(frame.corrected(row, estimate_.value));
  const auto depth = static_cast<float>(dims_ == 3 ? precision_[1] : 0);
  if (const auto candidate = reacquisition_.advance(map_, frame.kernel.width(), depth)) {
    try_place(candidate->offset, frame.kernel);
    lock_.check(candidate->confirmed);
  }
}

std::size_t Follower::step(int frame, std::span<const Point> points, const Vector& commanded,
                           History& history) {
  frame_ = frame;
  if (points.empty()) return 0;
  if (is_dark(frame) && lock_.phase() != Phase::learning) {
    if (!lock_.trusted()) filters_ = sure_filters_;
    lock_.raise_alarm(frame);
    start_check(frame);
  }
  frame_step_ += (std::min<double>(frame - last_lit_, dark_waits * frame_step_) - frame_step_) / 32;
  if (frame > last_lit_ + 1) continued_ = 0;
  last_lit_ = frame;

  for (const Point& point : points) bounds_.add(point);
  kernels_.update(precision_[0], time_, map_, bounds_);
  const Frame now{frame, points, commanded, kernels_.kernel()};
  const float radius = now.kernel.radius();
  at_edge_.clear();
  for (const Point& point : points) at_edge_.push_back(bounds_.at_edge(point, radius));
  if (lock_.phase() == Phase::searching) {
    search(now, history);
  } else {
    follow(now, history);
  }
  if (!lock_.trusted()) blinks_.distrust();
  return std::ranges::count(at_edge_, true);
}

const char* Follower::objection(bool was_ever_reliable) const {
  if (is_dark(frame_)) return "No molecules are seen, so the sample may have moved.";
  if (!lock_.trusted()) return "The sample may have jumped, and has not yet been found again.";
  if (lock_.phase() == Phase::learning ||
      (!was_ever_reliable && usual_.significance() < mature_significance)) {
    return "The localizations so far show no clear structure to follow.";
  }
  if (!shows_structure(usual_, dims_))
    return "The structure tells too little along at least one axis.";
  for (int axis = 0; axis < dims_; ++axis) {
    if (!(estimate_.variance[axis] < square(tolerable_error * precision_[axis / 2]))) {
      return "The drift is uncertain by more than three times the localization precision.";
    }
  }
  return nullptr;
}

}  // namespace undrift::tracking
