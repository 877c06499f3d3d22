#include "tracker/intake.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <string>

#include "data/field.hpp"
#include "data/movie.hpp"
#include "data/precision.hpp"
#include "data/survey.hpp"
#include "runtime/numbers.hpp"
#include "undrift/error.hpp"

namespace undrift::tracking {
namespace {

// A sample is small enough to be measured within one frame's time.
constexpr std::size_t sample_rows = 500;
constexpr int least_sample_frames = 3;
// The second sample waits until beads and hot pixels are known.
constexpr int first_rest = 32;
constexpr int longest_rest = 512;
// Where nothing repeats and nothing is stated, kernels start at this share of the field.
constexpr double coarsest_precision = 1.0 / 1000;
// In precisions. In a narrower field, the edge could not be told from a structure.
constexpr double narrowest_field = 30;

// Returns the median of the stated precisions, which the rows without one are given.
double fill_precision(std::vector<RawPoint>& rows, int part) {
  std::vector<double> stated;
  for (const RawPoint& row : rows) {
    if (row.precision[part] > 0) stated.push_back(row.precision[part]);
  }
  const double typical = stated.empty() ? 0 : median(stated);
  for (RawPoint& row : rows) {
    if (row.precision[part] == 0) row.precision[part] = typical;
  }
  return typical;
}

std::vector<double> pinned_values(const Movie& movie) {
  std::set<double> values;
  for (std::size_t row = 0; row < movie.axial_variance.size(); ++row) {
    if (!Movie::is_known(movie.axial_variance[row]))
      values.insert(movie.origin[2] + movie.position[2][row]);
  }
  return {values.begin(), values.end()};
}

}  // namespace

void require_frame_columns(const Localizations& locs, int dims) {
  if (locs.count == 0) return;
  if (locs.count > limits::rows) {
    throw Error("the frame has " + std::to_string(locs.count) + " localizations; the limit is " +
                std::to_string(limits::rows));
  }
  const auto& [x, y, z] = locs.position;
  if (!x.present() || !y.present() || z.present() != (dims == 3)) {
    throw Error(dims == 3 ? "a tracker in 3 dimensions needs the columns x, y and z"
                          : "a tracker in 2 dimensions needs the columns x and y, and no z");
  }
}

void read_frame(const Localizations& locs, int dims, std::vector<RawPoint>& rows,
                LeftOut& left_out) {
  rows.clear();
  if (locs.count == 0) return;
  constexpr int frame = 0;
  Localizations table = locs;
  table.frame = {&frame, 0};
  table.channel = {};
  try {
    const RowFilter filter(table, {});
    // Row by row, since the filter does not read a z that is the same in all of a frame's rows.
    for (std::size_t row = 0; row < locs.count; ++row) {
      filter.scan(row, row + 1, left_out, [&](const RowBlock& block, std::size_t i) {
        const auto stated = [&](int axis) {
          return filter.states_precision(axis) ? block.precision[axis][i] : 0;
        };
        const double z = dims == 3 ? locs.position[2][row] : 0;
        rows.push_back({0,
                        {block.position[0][i], block.position[1][i], z},
                        {std::sqrt((square(stated(0)) + square(stated(1))) / 2), stated(2)}});
      });
    }
  } catch (const Error&) {
    // The positions make no sense together, which spoils this frame alone.
    left_out.bad_position += locs.count;
  }
}

std::optional<Point> Scale::convert(const RawPoint& row) const {
  Point point;
  for (int axis = 0; axis < 3; ++axis) {
    const double at = row.position[axis] - origin[axis];
    if (!(std::abs(at) <= limits::extent_nm / 2)) return std::nullopt;
    point.position[axis] = static_cast<float>(at);
  }
  double ratio = 1;  // a z with no precision of its own takes the lateral ratio
  for (int part = 0; part < 2; ++part) {
    if (stated[part] > 0 && row.precision[part] > 0) {
      ratio = std::clamp<double>(row.precision[part] / stated[part], best_ratio, worst_ratio);
    }
    point.variance[part] = static_cast<float>(square(ratio * precision[part]));
  }
  // The movie that showed them holds floats.
  const auto is_at = [&](double z) { return std::abs(row.position[2] - z) < 1e-4 * precision[1]; };
  if (std::ranges::any_of(pinned_z, is_at)) point.variance[1] = Movie::unknown_variance;
  return point;
}

std::optional<Scale> Calibration::add(std::span<const RawPoint> rows, const Vector& commanded) {
  if (finished_ || rows.empty()) return std::nullopt;
  if (rest_ > 0) {
    --rest_;
    return std::nullopt;
  }
  // A long gap would cost time and tell nothing.
  const int frame = sample_.empty() ? 0 : sample_.back().frame + 1;
  for (RawPoint row : rows) {
    row.frame = frame;
    for (int axis = 0; axis < dims_; ++axis) row.position[axis] -= commanded[axis];
    sample_.push_back(row);
  }
  if (frame + 1 < least_sample_frames || sample_.size() < sample_rows) return std::nullopt;

  std::optional<Scale> scale;
  try {
    scale = measure();
  } catch (const Error&) {
    // The push itself was sound, so the fault goes into the verdict.
    scale.reset();
  }
  if (scale) last_rest_ = std::clamp(4 * last_rest_, first_rest, longest_rest);
  rest_ = std::max(last_rest_, first_rest);
  wrong_units_ = !scale;
  sample_.clear();
  return scale;
}

std::optional<Scale> Calibration::measure() {
  Scale scale;
  Localizations locs;
  const RawPoint& first = sample_.front();
  locs.count = sample_.size();
  locs.frame = {&first.frame, sizeof first};
  for (int axis = 0; axis < dims_; ++axis) {
    locs.position[axis] = {&first.position[axis], sizeof first};
    locs.precision[axis] = {&first.precision[axis / 2], sizeof first};
  }
  for (int part = 0; part < dims_ - 1; ++part) scale.stated[part] = fill_precision(sample_, part);
  Job job;
  const Movie movie = load_movie(locs, {}, job);
  const Field field(movie);
  scale.pinned_z = pinned_values(movie);
  for (int axis = 0; axis < dims_; ++axis) {
    scale.origin[axis] =
        movie.dims > axis ? movie.origin[axis] + field.low[axis] : first.position[2];
  }
  double lateral = movie.precision[0];
  if (!movie.has_blinks && scale.stated[0] == 0) {
    lateral = std::min(lateral, coarsest_precision * field.side());
  }
  if (field.side() < narrowest_field * lateral) return std::nullopt;
  scale.precision = {lateral, movie.precision[2] * lateral / movie.precision[0]};
  for (double& precision : scale.precision) precision = std::max(precision, 1e-6);
  const double measured = scale.precision[0];
  const double stated = scale.stated[0] > 0 ? scale.stated[0] : measured;
  scale.single_fit = std::clamp(stated, movie.has_blinks ? measured : 0, 2 * measured);
  return scale;
}

}  // namespace undrift::tracking
