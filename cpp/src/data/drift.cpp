#include "undrift/drift.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "data/clock.hpp"
#include "data/survey.hpp"
#include "data/times.hpp"
#include "runtime/numbers.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

void require_trace(std::span<const double> values, int dims) {
  if ((dims != 2 && dims != 3) || values.empty() || values.size() % dims != 0) {
    throw Error("a drift needs one frame or more, with 2 or 3 values each");
  }
}

std::size_t held_row(std::int64_t frame, std::int64_t first, std::size_t frames) {
  if (frame <= first) return 0;
  return std::min<std::uint64_t>(static_cast<std::uint64_t>(frame) - first, frames - 1);
}

void require_times(const Drift& drift) {
  if (drift.times.size() != drift.frames()) {
    throw Error("the drift is in frames, and has no time for each of them");
  }
}

// The row of `values`, with its fraction. A time that is NaN gets the last.
double row_at(const Drift& drift, double seconds) {
  const std::vector<double>& times = drift.times;
  const auto next = std::ranges::upper_bound(times, seconds);
  if (next == times.begin()) return 0;
  const std::int64_t row = next - 1 - times.begin();
  if (next == times.end()) return static_cast<double>(row);
  const double share = (seconds - times[row]) / (*next - times[row]);
  const bool jumps = std::ranges::any_of(
      drift.jumps, [&](const Jump& jump) { return jump.frame == drift.first_frame + row + 1; });
  return static_cast<double>(row) + (jumps ? std::round(share) : share);
}

std::array<double, 3> between_rows(const Drift& drift, double row) {
  const auto before = static_cast<std::size_t>(row);
  const std::size_t after = std::min(before + 1, drift.times.size() - 1);
  std::array<double, 3> value{};
  for (int axis = 0; axis < drift.dims; ++axis) {
    value[axis] = std::lerp(drift.values[before * drift.dims + axis],
                            drift.values[after * drift.dims + axis], row - std::floor(row));
  }
  return value;
}

void require_frames_covered(const Drift& drift, const Localizations& locs) {
  const auto first = static_cast<double>(drift.first_frame);
  const double last = first + static_cast<double>(drift.frames() - 1);
  RowBlock::Values frames;
  for (std::size_t from = 0; from < locs.count; from += frames.size()) {
    const std::size_t count = std::min(frames.size(), locs.count - from);
    locs.frame.read(from, count, frames.data());
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t frame = to_frame(frames[i]);
      if (std::max(first - frames[i], frames[i] - last) <= Drift::margin_frames) continue;
      throw Error("the table has frame " + std::to_string(frame) + ", but the drift covers " +
                  std::to_string(drift.frames()) + " frames from " +
                  std::to_string(drift.first_frame) + " and holds its ends for only " +
                  std::to_string(Drift::margin_frames) +
                  " more; is it the drift of this acquisition?");
    }
  }
}

void require_times_covered(const Drift& drift, const Localizations& locs) {
  constexpr double margin_share = 0.02;
  if (!locs.time.present()) {
    throw Error(
        "the drift is in seconds, and the table has frames but no time; give it the time "
        "of each row, or estimate its own drift");
  }
  if (drift.times.empty()) {
    throw Error(
        "the drift is in frames, and the table has times but no frames; give it the frame "
        "of each row, or estimate its own drift");
  }
  require_times(drift);
  const std::vector<double>& times = drift.times;
  std::vector<double> steps{0};
  for (std::size_t i = 1; i < times.size(); ++i) {
    steps.push_back(times[i] - times[i - 1]);
    if (!(steps.back() > 0) || !std::isfinite(steps.back()))
      throw Error("a drift's times must be finite and ascend");
  }
  const double margin = std::max(median(steps), margin_share * (times.back() - times[0]));
  for (std::size_t row = 0; row < locs.count; ++row) {
    require_time(locs, row);
    const double time = locs.time[row];
    if (times[0] - time > margin || time - times.back() > margin) {
      throw Error("the table has the time " + seconds_text(time) + ", but the drift covers " +
                  seconds_text(times[0]) + " to " + seconds_text(times.back()) +
                  " and holds its ends for only " + seconds_text(margin) +
                  " more; is it the drift of this acquisition?");
    }
  }
}

}  // namespace

const char* to_string(Verdict verdict) noexcept {
  if (verdict == Verdict::ok) return "ok";
  return verdict == Verdict::no_drift ? "no-drift" : "unreliable";
}

std::array<double, 3> Drift::at(std::int64_t frame) const {
  require_trace(values, dims);
  std::array<double, 3> value{};
  std::copy_n(&values[held_row(frame, first_frame, frames()) * dims], dims, value.begin());
  return value;
}

double Drift::frame_at(double seconds) const {
  require_trace(values, dims);
  require_times(*this);
  return static_cast<double>(first_frame) + row_at(*this, seconds);
}

std::array<double, 3> Drift::at_time(double seconds) const {
  require_trace(values, dims);
  require_times(*this);
  return between_rows(*this, row_at(*this, seconds));
}

void Drift::apply(const Localizations& locs, std::span<double> corrected) const {
  require_trace(values, dims);
  deformation.validate();
  require_columns(locs);
  if (locs.count == 0) return;
  const int columns = locs.position[2].present() ? 3 : 2;
  if (corrected.size() != locs.count * columns) {
    throw Error("the output holds " + std::to_string(corrected.size()) + " values, not " +
                std::to_string(locs.count * columns));
  }
  const bool by_frame = has_frames && locs.frame.present();
  by_frame ? require_frames_covered(*this, locs) : require_times_covered(*this, locs);
  // Even the identity would round, and would spread a NaN from one axis to the other.
  const bool reshapes = !map.is_identity();
  const std::size_t rows = frames();
  RowBlock block;
  for (std::size_t from = 0; from < locs.count; from += RowBlock::capacity) {
    block.count = std::min(RowBlock::capacity, locs.count - from);
    (by_frame ? locs.frame : locs.time).read(from, block.count, block.frame.data());
    for (int axis = 0; axis < columns; ++axis) {
      locs.position[axis].read(from, block.count, block.position[axis].data());
    }
    for (std::size_t i = 0; i < block.count; ++i) {
      double frame = block.frame[i];
      std::array<double, 3> between{};
      const double* drift = between.data();
      if (by_frame) {
        drift = &values[held_row(static_cast<std::int64_t>(frame), first_frame, rows) * dims];
      } else {
        const double row = row_at(*this, frame);
        between = between_rows(*this, row);
        frame = static_cast<double>(first_frame) + row;
      }
      double* row = &corrected[(from + i) * columns];
      for (int axis = 0; axis < columns; ++axis) {
        row[axis] = block.position[axis][i] - (axis < dims ? drift[axis] : 0);
      }
      if (deformation.model != Model::rigid) {
        const std::array<double, 3> moved =
            deformation.at(frame, block.position[0][i], block.position[1][i]);
        for (int axis = 0; axis < std::min(columns, dims); ++axis) row[axis] -= moved[axis];
      }
      if (reshapes) std::ranges::copy(map(row[0], row[1]), row);
    }
  }
}

}  // namespace undrift
