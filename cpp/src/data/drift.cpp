#include "undrift/drift.hpp"

#include <algorithm>
#include <string>

#include "data/subtract.hpp"
#include "data/survey.hpp"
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

void Drift::apply(const Localizations& locs, std::span<double> corrected) const {
  subtract_drift(values, dims, first_frame, map, deformation, locs, corrected);
}

void subtract_drift(std::span<const double> values, int dims, std::int64_t first_frame,
                    const LinearMap& map, const Deformation& deformation, const Localizations& locs,
                    std::span<double> corrected) {
  require_trace(values, dims);
  deformation.validate();
  require_columns(locs);
  if (locs.count == 0) return;
  const int columns = locs.position[2].present() ? 3 : 2;
  if (corrected.size() != locs.count * columns) {
    throw Error("the output holds " + std::to_string(corrected.size()) + " values, not " +
                std::to_string(locs.count * columns));
  }
  const std::size_t frames = values.size() / dims;
  RowBlock block;
  const auto for_blocks = [&](const auto& visit) {
    for (std::size_t from = 0; from < locs.count; from += RowBlock::capacity) {
      block.count = std::min(RowBlock::capacity, locs.count - from);
      locs.frame.read(from, block.count, block.frame.data());
      visit(from);
    }
  };
  const auto first = static_cast<double>(first_frame);
  const double last = first + static_cast<double>(frames - 1);
  for_blocks([&](std::size_t) {
    for (std::size_t i = 0; i < block.count; ++i) {
      const std::int64_t frame = to_frame(block.frame[i]);
      if (std::max(first - block.frame[i], block.frame[i] - last) > Drift::margin_frames) {
        throw Error("the table has frame " + std::to_string(frame) + ", but the drift covers " +
                    std::to_string(frames) + " frames from " + std::to_string(first_frame) +
                    " and holds its ends for only " + std::to_string(Drift::margin_frames) +
                    " more; is it the drift of this acquisition?");
      }
    }
  });
  // Even the identity would round, and would spread a NaN from one axis to the other.
  const bool reshapes = !map.is_identity();
  for_blocks([&](std::size_t from) {
    for (int axis = 0; axis < columns; ++axis) {
      locs.position[axis].read(from, block.count, block.position[axis].data());
    }
    for (std::size_t i = 0; i < block.count; ++i) {
      const auto frame = static_cast<std::int64_t>(block.frame[i]);
      const double* drift = &values[held_row(frame, first_frame, frames) * dims];
      double* row = &corrected[(from + i) * columns];
      for (int axis = 0; axis < columns; ++axis) {
        row[axis] = block.position[axis][i] - (axis < dims ? drift[axis] : 0);
      }
      if (deformation.model != Model::rigid) {
        const std::array<double, 3> moved =
            deformation.at(block.frame[i], block.position[0][i], block.position[1][i]);
        for (int axis = 0; axis < std::min(columns, dims); ++axis) row[axis] -= moved[axis];
      }
      if (reshapes) std::ranges::copy(map(row[0], row[1]), row);
    }
  });
}

}  // namespace undrift
