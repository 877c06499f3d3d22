// The tracker's public face: its checks, its threads, and what is left out.
#include "undrift/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/numbers.hpp"
#include "tracker/camera.hpp"
#include "tracker/follower.hpp"
#include "tracker/history.hpp"
#include "tracker/intake.hpp"
#include "tracker/noisy_pixels.hpp"
#include "verdict/reasons.hpp"

namespace undrift {

using namespace tracking;

struct Tracker::State {
  explicit State(int dimensions)
      : dims(dimensions), calibration(dimensions), follower(dimensions) {}

  /// Throws Error unless `frame` may come next.
  void require_next(std::int64_t frame) const;
  void keep_molecules();
  void rescale(Scale measured);
  Reading push(std::int64_t frame, const Localizations& locs);

  const int dims;

  /// Guards all but `latest`.
  mutable std::mutex work;
  Calibration calibration;
  std::optional<Scale> scale;
  NoisyPixels pixels;
  BeadWatch beads;
  Follower follower;
  History history;
  Vector commanded{};
  bool moved = false;
  std::vector<RawPoint> rows;
  std::vector<Point> points;

  mutable std::mutex reading;
  Reading latest;
};

void Tracker::State::require_next(std::int64_t frame) const {
  if (history.frames == 0) return;
  const std::int64_t last = history.first_frame + (history.frames - 1);
  if (frame <= last) {
    throw Error("frame " + std::to_string(frame) + " comes after frame " + std::to_string(last) +
                "; push each frame once, in ascending order");
  }
  const auto elapsed =
      static_cast<std::uint64_t>(frame) - static_cast<std::uint64_t>(history.first_frame);
  if (elapsed >= static_cast<std::uint64_t>(limits::frames)) {
    throw Error("the frames would run from " + std::to_string(history.first_frame) + " to " +
                std::to_string(frame) + ", and the limit is " + std::to_string(limits::frames) +
                " frames; start a new tracker");
  }
}

// Fills `points` from `rows`, and takes from both those that are far out, the camera's or a bead's.
void Tracker::State::keep_molecules() {
  points.clear();
  if (!scale || rows.empty()) return;
  Estimate drift = follower.estimate();
  for (int axis = 0; axis < 3; ++axis) drift.value[axis] += commanded[axis];
  pixels.next_frame(follower.has_sample() ? std::optional(drift) : std::nullopt, follower.area());
  beads.next_frame();
  for (const RawPoint& row : rows) {
    const std::optional<Point> point = scale->convert(row);
    if (!point) {
      ++history.left_out.bad_position;
      continue;
    }
    pixels.expect(*point);
    rows[points.size()] = row;
    points.push_back(*point);
  }
  std::size_t kept = 0;
  for (std::size_t row = 0; row < points.size(); ++row) {
    const bool noisy = pixels.claims(points[row]);
    if (beads.sees_bead(points[row]) || noisy) continue;
    rows[kept] = rows[row];
    points[kept++] = points[row];
  }
  history.left_out.spots += points.size() - kept;
  points.resize(kept);
  rows.resize(points.size());
}

void Tracker::State::rescale(Scale measured) {
  const bool map_fits = follower.fits(measured.precision[0]);
  if (history.was_ever_reliable) {
    // A new map would have a new zero, which is worse than a poor scale.
    calibration.finish();
    if (!map_fits) return;
  }
  if (!map_fits) {
    follower.restart(measured.precision[0]);
    beads.restart(measured.precision[0]);
  }
  follower.set_precision(measured.precision);
  pixels.set_precision(measured.single_fit);
  if (scale) measured.origin = scale->origin;
  scale = measured;
}

Reading Tracker::State::push(std::int64_t frame, const Localizations& locs) {
  require_next(frame);
  require_frame_columns(locs, dims);
  if (history.frames == 0) history.first_frame = frame;
  const auto index = static_cast<int>(frame - history.first_frame);
  history.frames = index + 1;
  if (std::exchange(moved, false)) {
    const auto total = [&](int axis) { return static_cast<float>(commanded[axis]); };
    history.commanded.add({index, {total(0), total(1), total(2)}});
  }

  read_frame(locs, dims, rows, history.left_out);
  follower.predict(index);
  keep_molecules();
  history.localizations += rows.size();
  const std::size_t followed = history.followed;
  history.left_out.edge += follower.step(index, points, commanded, history);
  if (!rows.empty() && history.followed == followed)
    history.measured.add({index, static_cast<float>(rows.size())});
  const char* objection = follower.objection(history.was_ever_reliable);
  history.was_ever_reliable = history.was_ever_reliable || objection == nullptr;
  if (const std::optional<Scale> measured = calibration.add(rows, commanded)) rescale(*measured);
  if (!scale) {
    objection = calibration.wrong_units()
                    ? "The field is too small for the precision; are both in nm?"
                    : "Too few localizations have been seen.";
  }

  Reading now;
  now.frame = frame;
  for (int axis = 0; axis < dims; ++axis) {
    now.value[axis] = follower.estimate().value[axis] + commanded[axis];
    now.standard_error[axis] = std::sqrt(follower.estimate().variance[axis]);
  }
  now.verdict = objection == nullptr ? Verdict::ok : Verdict::unreliable;
  now.reason = objection == nullptr ? "" : objection;
  now.left_out = history.left_out;
  return now;
}

Tracker::Tracker(int dims) {
  if (dims != 2 && dims != 3)
    throw Error("dims is " + std::to_string(dims) + "; it must be 2 or 3");
  state_ = std::make_unique<State>(dims);
}

Tracker::Tracker(Tracker&&) noexcept = default;
Tracker& Tracker::operator=(Tracker&&) noexcept = default;
Tracker::~Tracker() = default;

int Tracker::dims() const noexcept { return state_->dims; }

Reading Tracker::push(std::int64_t frame, const Localizations& locs) {
  const std::scoped_lock working(state_->work);
  const Reading now = state_->push(frame, locs);
  const std::scoped_lock publishing(state_->reading);
  return state_->latest = now;
}

void Tracker::move_stage(const std::array<double, 3>& shift) {
  // The share of a move by which a stage may miss it.
  constexpr double stage_error = 0.05;
  for (int axis = 0; axis < 3; ++axis) {
    if (!(std::abs(shift[axis]) <= limits::extent_nm)) {
      throw Error("the move is " + to_text(shift[axis]) + " nm; it must be finite, and at most " +
                  to_text(limits::extent_nm) + " nm");
    }
  }
  if (dims() == 2 && shift[2] != 0) throw Error("a tracker in 2 dimensions cannot move in z");
  const std::scoped_lock working(state_->work);
  // The zero is where the sample is in the first frame.
  if (state_->history.frames == 0) return;
  Vector variance{};
  for (int axis = 0; axis < 3; ++axis) {
    state_->commanded[axis] += shift[axis];
    variance[axis] = square(stage_error * shift[axis]);
  }
  state_->moved = true;
  state_->follower.allow_for(variance);
}

Reading Tracker::latest() const {
  const std::scoped_lock reading(state_->reading);
  return state_->latest;
}

Drift Tracker::trace() const {
  std::unique_lock working(state_->work);
  if (state_->history.frames == 0) throw Error("no frame has been pushed, so there is no trace");
  const History history = state_->history;
  const std::optional<CameraMark> mark =
      state_->scale ? state_->pixels.found(state_->scale->origin) : std::nullopt;
  working.unlock();
  Drift drift = smooth_history(history, dims());
  if (mark) {
    drift.camera_marks.push_back(*mark);
    drift.reasons.push_back(describe(*mark));
  }
  return drift;
}

}  // namespace undrift
