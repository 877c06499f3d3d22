#include "data/survey.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "kernels/wide.hpp"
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
    const double turn = static_cast<std::uint32_t>(k * 0x9E3779B9U) * 0x1p-32;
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
  if (!locs.frame.present() && !locs.time.present())
    throw Error("the table has no frame column, and no time column either");
  if (!locs.position[0].present() || !locs.position[1].present()) {
    throw Error("the table needs both an x and a y column");
  }
}

void require_rows(const Localizations& locs) {
  if (locs.count == 0) throw Error("there are no localizations");
  if (locs.count > limits::rows) {
    throw Error("there are " + std::to_string(locs.count) + " localizations; the limit is " +
                std::to_string(limits::rows));
  }
  require_columns(locs);
}

std::int64_t to_frame(double value) {
  if (std::abs(value) < 9e15) {
    const auto frame = static_cast<std::int64_t>(value);
    if (static_cast<double>(frame) == value) return frame;
  }
  throw Error("a frame number is " + to_text(value) +
              "; frames must be whole numbers of at most 15 digits");
}

std::optional<Stray> find_stray(const Column& when, std::size_t count, double span, double harmless,
                                const std::function<bool(double)>& excused) {
  // More rows than this share are a part of the movie, after a pause.
  constexpr double stray_share = 0.005;
  // In lengths of the movie. A shorter gap costs little.
  constexpr double longest_gap = 10;
  const auto gap_allowed = [&](double from, double to) {
    return std::max(longest_gap * (to - from), harmless);
  };
  std::vector<double> values = sample(when, count, is_finite);
  if (values.size() < 4 || span <= gap_allowed(quantile(values, 0.1), quantile(values, 0.9)))
    return std::nullopt;

  values.resize(count);
  when.read(0, count, values.data());
  std::erase_if(values, std::not_fn(is_finite));
  std::ranges::sort(values);
  const std::size_t last = values.size() - 1;
  const auto few = static_cast<std::size_t>(stray_share * static_cast<double>(values.size())) + 1;
  const double allowed = gap_allowed(values[few], values[last - few]);
  for (std::size_t i = few; i-- > 0;) {
    for (Stray stray :
         {Stray{0, values[last - i], values[last - i - 1]}, Stray{0, values[i], values[i + 1]}}) {
      if (excused(stray.value) || std::abs(stray.value - stray.nearest) <= allowed) continue;
      while (when[stray.row] != stray.value) ++stray.row;
      return stray;
    }
  }
  return std::nullopt;
}

std::pair<std::int64_t, std::int64_t> cover_frames(const Localizations& locs,
                                                   const Options& options, std::int64_t first,
                                                   std::int64_t last) {
  constexpr double harmless_gap = 10'000;
  const auto stated = [&](double frame) {
    return options.first_frame && options.last_frame && to_frame(frame) >= *options.first_frame &&
           to_frame(frame) <= *options.last_frame;
  };
  const auto span = static_cast<double>(last - first);
  if (const auto stray = find_stray(locs.frame, locs.count, span, harmless_gap, stated)) {
    throw Error("row " + std::to_string(stray->row) + " (counted from 0) has the frame number " +
                std::to_string(to_frame(stray->value)) + ", far beyond frame " +
                std::to_string(to_frame(stray->nearest)) +
                ", which is the nearest of the movie; mend or remove this stray row");
  }
  first = std::min(first, options.first_frame.value_or(first));
  last = std::max(last, options.last_frame.value_or(last));
  if (static_cast<double>(last) - static_cast<double>(first) >= limits::frames) {
    throw Error("the frames run from " + std::to_string(first) + " to " + std::to_string(last) +
                ", and the limit is " + std::to_string(limits::frames) +
                " frames; look for a stray frame number");
  }
  return {first, last};
}

RowFilter::RowFilter(const Localizations& locs, const Options& options, Unstated unstated)
    : locs_(locs), exclude_(options.exclude), unstated_(unstated) {
  require_rows(locs);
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

void RowFilter::read(std::size_t from, std::size_t end, RowBlock& block, bool precision) const {
  block.first = from;
  block.count = std::min(RowBlock::capacity, end - from);
  if (locs_.frame.present()) locs_.frame.read(from, block.count, block.frame.data());
  if (locs_.channel.present()) locs_.channel.read(from, block.count, block.channel.data());
  for (int axis = 0; axis < dims_; ++axis) {
    locs_.position[axis].read(from, block.count, block.position[axis].data());
    if (stated_[axis] && precision)
      locs_.precision[axis].read(from, block.count, block.precision[axis].data());
  }
}

bool RowFilter::all_usable(const RowBlock& block) const {
  if (unstated_ == Unstated::leave_out || !exclude_.empty()) return false;
  return with_wide_vectors([&] {
    std::size_t within = 0;
    for (int axis = 0; axis < dims_; ++axis) {
      const double low = low_[axis], high = high_[axis];
      for (const double at : std::span(block.position[axis]).first(block.count))
        within += (at >= low ? 1U : 0U) & (at <= high ? 1U : 0U);
    }
    return within == dims_ * block.count;
  });
}

void RowFilter::read_usable(std::size_t from, std::size_t end, RowBlock& block, LeftOut& left_out,
                            bool precision) const {
  read(from, end, block, precision || unstated_ == Unstated::leave_out);
  if (all_usable(block)) return;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < block.count; ++i) {
    if (!is_usable(block, i, left_out)) continue;
    if (locs_.frame.present()) block.frame[kept] = block.frame[i];
    if (locs_.channel.present()) block.channel[kept] = block.channel[i];
    for (int axis = 0; axis < dims_; ++axis) {
      block.position[axis][kept] = block.position[axis][i];
      if (stated_[axis] && precision) block.precision[axis][kept] = block.precision[axis][i];
    }
    ++kept;
  }
  block.count = kept;
}

bool RowFilter::excluded(const RowBlock& block, std::size_t i) const {
  return std::ranges::any_of(exclude_, [&](const Region& region) {
    return region.holds(block.position[0][i], block.position[1][i]);
  });
}

}  // namespace undrift
