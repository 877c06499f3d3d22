// The localizations as every method wants them: checked, compact, and grouped by frame.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"
#include "undrift/drift.hpp"
#include "undrift/localizations.hpp"
#include "undrift/options.hpp"

namespace undrift {

using Row = std::uint32_t;

class Clock;

/// Frames count from 0 here. Within a frame, rows ascend in y, whatever the input's order was.
/// For a table with times, the frames are the ticks of `clock`, and a row may be a whole visit.
struct Movie {
  /// The axial variance of a z that says nothing, such as one pinned at the end of its range.
  static constexpr float unknown_variance = 1e12F;
  /// Also for a mean of such rows, or after a change of scale.
  static bool is_known(double variance) { return variance < unknown_variance / 1000; }

  int dims = 2;
  int channels = 1;
  std::int64_t first_frame = 0;
  /// Frame t holds the rows from frame_start[t] up to frame_start[t + 1].
  std::vector<Row> frame_start;

  /// nm from `origin`, between 0 and `extent`. Stray points can make `extent` far exceed the field.
  std::array<Buffer<float>, 3> position;
  std::array<double, 3> origin{};
  std::array<float, 3> extent{};

  /// nm² per axis, on the measured scale. The axial one is empty in 2D.
  Buffer<float> lateral_variance;
  Buffer<float> axial_variance;
  /// From 0. Empty if there is one channel.
  Buffer<std::uint8_t> channel;

  /// The typical standard deviation for each axis; always positive.
  std::array<double, 3> precision{1, 1, 1};
  /// Whether molecules were seen to last from one frame into the next.
  bool has_blinks = false;
  LeftOut left_out;
  /// What was found of the camera, and taken out of these rows.
  std::vector<CameraMark> camera_marks;
  /// nm² as the table states them: lateral, axial. Zero where a row states none, and empty where
  /// the table does not.
  std::array<Buffer<float>, 2> stated_variance;
  /// Once those are released: the typical one, or zero where the table states none.
  std::array<float, 2> typical_stated{};
  /// Null for a table without times.
  std::shared_ptr<const Clock> clock{};
  /// Of a table with times or visits: its rows, usable or not.
  std::size_t table_rows = 0;
  /// Whether `stated_variance` was measured within visits, and so is the least that can be true.
  bool stated_is_least = false;

  [[nodiscard]] std::size_t size() const { return position[0].size(); }
  [[nodiscard]] int frames() const { return static_cast<int>(frame_start.size()) - 1; }
  [[nodiscard]] Row count(int frame) const { return frame_start[frame + 1] - frame_start[frame]; }
  [[nodiscard]] int frame_of(Row row) const;
  [[nodiscard]] int channel_of(Row row) const { return channel.empty() ? 0 : channel[row]; }
  [[nodiscard]] const Buffer<float>& variance(int axis) const {
    return axis < 2 ? lateral_variance : axial_variance;
  }

  /// A movie of the same frames with only the given rows, which must ascend.
  [[nodiscard]] Movie select(std::span<const Row> rows) const;

  /// Takes out the given rows, which must ascend. Later rows move up; the frames stay.
  void remove(std::span<const Row> rows);
};

/// Frame numbers, from 0 to the last of `frame_start`, that cut it into runs of about `rows` rows.
std::vector<int> cut_by_rows(std::span<const Row> frame_start, std::size_t rows);

/// Checks the table, leaves out and counts its unusable rows, and measures the precision.
/// Throws Error if no row is left, or beyond `limits`. A table with times gets a clock of its own,
/// unless one is `shared` with other tables.
Movie load_movie(const Localizations& locs, const Options& options, Job& job,
                 std::shared_ptr<const Clock> shared = {});

}  // namespace undrift
