#include "likelihood/cells.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "likelihood/information.hpp"
#include "likelihood/neighbourhood.hpp"
#include "likelihood/slow_modes.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

// The halves are tiles of this many kernel radii, or of a quarter of a cell.
constexpr float tile_radii = 4;
// In widths of the image's peak: the size of a structure, and how far uneven bleaching can shift
// it.
constexpr double structure_widths = 10;
constexpr double seeming_widths = 0.25;
// More structures than this seem to move too little to be worth counting.
constexpr std::size_t most_structures = 1 << 16;
// In standard errors: the curvature that an axis needs to say anything.
constexpr double least_significance = 5;

}  // namespace

CellGrid::CellGrid(const LinkedMovie& linked, int side, int periods)
    : side_(side), periods_(periods), period_(linked.movie.frames()) {
  for (int axis = 0; axis < 2; ++axis) {
    low_[axis] = linked.field.low[axis];
    size_[axis] = linked.field.width(axis) / static_cast<float>(side);
    per_size_[axis] = 1 / size_[axis];
  }
  const Phases phases(linked.movie, linked.seams);
  epochs_ = phases.epochs();
  for (int t = 0; t < phases.frames(); ++t) {
    period_[t] = std::min(
        static_cast<int>(phases.at(t) * static_cast<float>(periods) / Phases::bins_per_epoch),
        periods * epochs_ - 1);
  }
}

Region CellGrid::region_of(int cell) const {
  const std::array<int, 2> index{cell % side_, cell / side_};
  Region region;
  for (int axis = 0; axis < 2; ++axis) {
    region.low[axis] = low_[axis] + size_[axis] * static_cast<float>(index[axis]);
    region.high[axis] = region.low[axis] + size_[axis];
  }
  return region;
}

CellScores score_cells(const CellGrid& grid, const Cloud& cloud, const Trace& trace, int dims,
                       const Kernel& kernel, const Job& job) {
  struct Seen {
    std::array<float, 3> gradient;
    std::array<float, 2> stiffness;
  };
  struct Totals {
    std::array<Information, 2> parts;
    double matched = 0;
    void operator+=(const Totals& other) {
      for (const int part : {0, 1}) parts[part] += other.parts[part];
      matched += other.matched;
    }
  };
  std::vector<Seen> seen(cloud.size());
  const Totals totals =
      sum_pulls(Neighbourhood(cloud, dims, kernel, job, Purpose::check), job, Totals{},
                [&](Totals& sums, Row i, const Pull& pull) {
                  seen[i] = {pull.gradient, pull.stiffness};
                  sums.parts[0].add(pull.lateral_curvature() / 2,
                                    (square(pull.gradient[0]) + square(pull.gradient[1])) / 2);
                  sums.matched += pull.weight;
                  sums.parts[1].add(pull.curvature[2], square(pull.gradient[2]));
                });

  CellScores scores{decltype(scores.halves)(grid.periods() * grid.cells()),
                    decltype(scores.centres)(grid.cells())};
  std::vector<double> weights(grid.cells(), Information::tiny);
  std::array<double, 2> stiffness{Information::tiny, Information::tiny};
  const double width =
      std::sqrt(totals.matched / std::max(totals.parts[0].curvature, Information::tiny));
  const auto per_structure = static_cast<float>(1 / (structure_widths * width));
  std::vector<float> by_structure(std::bit_ceil(std::min(cloud.size(), most_structures)));
  const Region first = grid.region_of(0);
  const float per_tile = 1 / std::max(tile_radii * kernel.radius(),
                                      static_cast<float>(first.high[0] - first.low[0]) / 4);
  with_wide_vectors([&] {
    for (std::size_t i = 0; i < cloud.size(); ++i) {
      const Blink& blink = cloud[i];
      const Seen one = seen[i];
      if (one.stiffness[0] == 0) continue;
      const int frame = blink.frame();
      const std::array<float, 2> raw{blink.position[0] + static_cast<float>(trace.value[0][frame]),
                                     blink.position[1] + static_cast<float>(trace.value[1][frame])};
      const int cell = grid.cell_of(raw[0], raw[1]);
      const auto tile = [&](int axis, float per_side) {
        return cell_of(blink.position[axis] * per_side);
      };
      const int side = (tile(0, per_tile) + tile(1, per_tile)) & 1;
      CellScore& own = scores.halves[grid.period_of(frame) * grid.cells() + cell][side];
      for (int axis = 0; axis < 3; ++axis) {
        own.score[axis] -= one.gradient[axis];
        own.information[axis] += one.stiffness[axis / 2];
      }
      for (const int part : {0, 1}) {
        stiffness[part] += one.stiffness[part];
        scores.centres[cell][part] += one.stiffness[0] * raw[part];
      }
      weights[cell] += one.stiffness[0];
      const std::uint32_t structure = scramble(tile(0, per_structure), tile(1, per_structure));
      by_structure[structure & (by_structure.size() - 1)] += one.stiffness[0];
    }
  });
  scores.seeming_motion = square(seeming_widths * width);
  scores.structures =
      square(stiffness[0]) / std::inner_product(by_structure.begin(), by_structure.end(),
                                                by_structure.begin(), Information::tiny);
  for (int cell = 0; cell < grid.cells(); ++cell) {
    for (double& at : scores.centres[cell]) at /= weights[cell];
  }
  for (int axis = 0; axis < dims; ++axis) {
    const Information& total = totals.parts[axis / 2];
    const double temperature = total.significance() > least_significance ? total.temperature() : 0;
    for (auto& halves : scores.halves) {
      for (CellScore& own : halves) {
        own.score[axis] *= temperature;
        own.information[axis] *= temperature * total.curvature / stiffness[axis / 2];
      }
    }
  }
  return scores;
}

CellScores merge_cells(const CellGrid& grid, const CellScores& scores) {
  const int side = grid.side() / 2;
  CellScores merged{decltype(scores.halves)(scores.halves.size() / 4),
                    {},
                    scores.seeming_motion,
                    scores.structures};
  for (int i = 0; i < std::ssize(scores.halves); ++i) {
    const int to = i / grid.side() / 2 * side + i % grid.side() / 2;
    for (const int half : {0, 1}) merged.halves[to][half] += scores.halves[i][half];
  }
  return merged;
}

}  // namespace undrift
