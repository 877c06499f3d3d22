#include "data/survey.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "runtime/numbers.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

constexpr std::size_t sample_size = 4096;
// A point is far out when it lies this many widths of the field away from it.
constexpr double far_out_widths = 50;
constexpr std::array<const char*, 3> axis_names{"x", "y", "z"};

// The golden ratio spreads the sample evenly without falling in step with any period in the rows.
template <class Accept>
std::vector<double> sample(const Column& column, std::size_t count, const Accept& accept) {
  std::vector<double> values;
  if (!column.present()) return values;
  for (std::size_t k = 0; k < std::min(count, sample_size); ++k) {
    const double turn = std::fmod(static_cast<double>(k) * 0.6180339887498949, 1.0);
    const auto spread = static_cast<std::size_t>(turn * static_cast<double>(count));
    const double value = column[count <= sample_size ? k : spread];
    if (accept(value)) values.push_back(value);
  }
  return values;
}

bool is_finite(double value) { return std::isfinite(value); }

}  // namespace

void require_columns(const Localizations& locs) {
  if (locs.count == 0) return;
  if (!locs.frame.present()) throw Error("the table has no frame column");
  if (!locs.position[0].present() || !locs.position[1].present()) {
    throw Error("the table needs both an x and a y column");
  }
}

std::int64_t to_frame(double value) {
  if (std::abs(value) < 9e15) {
    const auto frame = static_cast<std::int64_t>(value);
    if (static_cast<double>(frame) == value) return frame;
  }
  throw Error("a frame number is " + to_text(value) +
              "; frames must be whole numbers of at most 15 digits");
}

void refuse_stray_frames(const Localizations& locs, const Options& options, std::int64_t first,
                         std::int64_t last) {
  // More rows than this share are a part of the movie, after a pause.
  constexpr double stray_share = 0.005;
  // In lengths of the movie. A shorter gap costs little, as does any gap in a very short movie.
  constexpr double longest_gap = 10;
  constexpr double least_length = 1000;
  const auto gap_allowed = [&](double from, double to) {
    return longest_gap * std::max(to - from, least_length);
  };
  std::vector<double> frames = sample(locs.frame, locs.count, is_finite);
  const double most = gap_allowed(quantile(frames, 0.1), quantile(frames, 0.9));
  if (locs.count < 4 || static_cast<double>(last - first) <= most) return;

  frames.resize(locs.count);
  locs.frame.read(0, locs.count, frames.data());
  std::ranges::sort(frames);
  const auto few = static_cast<std::size_t>(stray_share * static_cast<double>(locs.count)) + 1;
  const double allowed = gap_allowed(frames[few], frames[locs.count - 1 - few]);
  const auto check = [&](double frame, double nearest) {
    const auto number = static_cast<std::int64_t>(frame);
    const bool stated = options.first_frame && options.last_frame &&
                        number >= *options.first_frame && number <= *options.last_frame;
    if (stated || std::abs(frame - nearest) <= allowed) return;
    std::size_t row = 0;
    while (locs.frame[row] != frame) ++row;
    throw Error("row " + std::to_string(row) + " (counted from 0) has the frame number " +
                std::to_string(number) + ", far beyond frame " +
                std::to_string(static_cast<std::int64_t>(nearest)) +
                ", which is the nearest of the movie; mend or remove this stray row");
  };
  for (std::size_t i = few; i-- > 0;) {
    check(frames[locs.count - 1 - i], frames[locs.count - 2 - i]);
    check(frames[i], frames[i + 1]);
  }
}

RowFilter::RowFilter(const Localizations& locs, const Options& options, Unstated unstated)
    : locs_(locs), exclude_(options.exclude), unstated_(unstated) {
  if (locs.count == 0) throw Error("there are no localizations");
  if (locs.count > limits::rows) {
    throw Error("there are " + std::to_string(locs.count) + " localizations; the limit is " +
                std::to_string(limits::rows));
  }
  require_columns(locs);
  for (const Region& region : exclude_) {
    if (!(region.low[0] <= region.high[0] && region.low[1] <= region.high[1])) {
      throw Error("a region to exclude must run from its low corner to its high corner");
    }
  }
  const std::vector<double> z = sample(locs.position[2], locs.count, is_finite);
  dims_ = std::ranges::adjacent_find(z, std::not_equal_to{}) == z.end() ? 2 : 3;
  if (!locs_.precision[1].present()) locs_.precision[1] = locs_.precision[0];
  for (int axis = 0; axis < dims_; ++axis) {
    bound_axis(axis);
    // A column that is mostly zero or NaN is no reason to drop its rows.
    const std::size_t usable = sample(locs_.precision[axis], locs.count, usable_precision).size();
    stated_[axis] =
        2 * usable > (unstated == Unstated::keep ? 0 : std::min(locs.count, sample_size));
  }
  stated_[0] = stated_[1] = stated_[0] && stated_[1];
}

void RowFilter::bound_axis(int axis) {
  std::vector<double> values = sample(locs_.position[axis], locs_.count, is_finite);
  const std::string name = axis_names[axis];
  if (values.empty()) throw Error("no localization has a finite " + name);
  const std::size_t finite = values.size();
  const double middle = quantile(values, 0.5);
  const double reach = limits::extent_nm / 2;
  std::erase_if(values, [&](double value) { return std::abs(value - middle) > reach; });
  if (4 * values.size() < 3 * finite) {
    throw Error("the positions spread over more than " + to_text(limits::extent_nm / 1e6) +
                " mm in " + name + ", which is the limit; check that they are in nm");
  }
  const double low = quantile(values, 0.002);
  const double high = quantile(values, 0.998);
  const double margin = far_out_widths * (high - low);
  low_[axis] = std::max(low - margin, middle - reach);
  high_[axis] = std::min(high + margin, middle + reach);
}

void RowFilter::read(std::size_t from, std::size_t end, RowBlock& block) const {
  block.count = std::min(RowBlock::capacity, end - from);
  locs_.frame.read(from, block.count, block.frame.data());
  if (locs_.channel.present()) locs_.channel.read(from, block.count, block.channel.data());
  for (int axis = 0; axis < dims_; ++axis) {
    locs_.position[axis].read(from, block.count, block.position[axis].data());
    if (stated_[axis]) locs_.precision[axis].read(from, block.count, block.precision[axis].data());
  }
}

bool RowFilter::excluded(const RowBlock& block, std::size_t i) const {
  return std::ranges::any_of(exclude_, [&](const Region& region) {
    return region.holds(block.position[0][i], block.position[1][i]);
  });
}

}  // namespace undrift
