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
// In standard errors: the curvature that an axis needs to say anything.
constexpr double least_significance = 5;

struct Offset {
  double value = 0;
  double information = 0;
};

// One axis of one half, or of both, by period and cell, less each cell's mean over each epoch.
std::vector<Offset> offsets(const CellGrid& grid, const CellScores& scores, int axis,
                            std::span<const int> sides) {
  std::vector<Offset> all(scores.halves.size());
  for (int first = 0; first < grid.periods(); first += grid.periods_per_epoch()) {
    for (int cell = 0; cell < grid.cells(); ++cell) {
      Offset sum{0, Information::tiny};
      for (int period = first; period < first + grid.periods_per_epoch(); ++period) {
        const std::size_t at = period * grid.cells() + cell;
        for (const int side : sides) {
          all[at].value += scores.halves[at][side].score[axis];
          all[at].information += scores.halves[at][side].information[axis];
        }
        sum = {sum.value + all[at].value, sum.information + all[at].information};
      }
      for (int period = first; period < first + grid.periods_per_epoch(); ++period) {
        Offset& own = all[period * grid.cells() + cell];
        own.value = own.value / (own.information + Information::tiny) - sum.value / sum.information;
      }
    }
  }
  return all;
}

void remove_translation(const CellGrid& grid, std::vector<Offset>& all) {
  for (int period = 0; period < grid.periods(); ++period) {
    const std::span cells = std::span(all).subspan(period * grid.cells(), grid.cells());
    Offset sum{0, Information::tiny};
    for (const Offset& own : cells)
      sum = {sum.value + own.information * own.value, sum.information + own.information};
    for (Offset& own : cells) own.value -= sum.value / sum.information;
  }
}

}  // namespace

CellGrid::CellGrid(const LinkedMovie& linked, int side, int periods)
    : side_(side), periods_(periods), period_(linked.movie.frames()) {
  for (int axis = 0; axis < 2; ++axis) {
    low_[axis] = linked.field.low[axis];
    size_[axis] = linked.field.width(axis) / static_cast<float>(side);
  }
  const Phases phases(linked.movie, linked.seams);
  epochs_ = phases.epochs();
  for (int t = 0; t < phases.frames(); ++t) {
    period_[t] = std::min(
        static_cast<int>(phases.at(t) * static_cast<float>(periods) / Phases::bins_per_epoch),
        periods * epochs_ - 1);
  }
}

int CellGrid::cell_of(float x, float y) const {
  const auto along = [&](float at, int axis) {
    return std::clamp(undrift::cell_of((at - low_[axis]) / size_[axis]), 0, side_ - 1);
  };
  return along(y, 1) * side_ + along(x, 0);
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
  Buffer<Seen> seen(cloud.size());
  const Totals totals =
      sum_views(Neighbourhood(cloud, dims, kernel, job), job, Totals{},
                [&](Totals& sums, Row i, const View& view) {
                  const Pull pull(view, kernel);
                  seen[i] = {pull.gradient, pull.stiffness};
                  sums.parts[0].add(pull.lateral_curvature() / 2,
                                    (square(pull.gradient[0]) + square(pull.gradient[1])) / 2);
                  sums.matched += view.trust * kernel.belief(view.density);
                  sums.parts[1].add(pull.curvature[2], square(pull.gradient[2]));
                });

  CellScores scores{decltype(scores.halves)(grid.periods() * grid.cells()),
                    decltype(scores.centres)(grid.cells())};
  std::vector<double> weights(grid.cells(), Information::tiny);
  std::array<double, 2> stiffness{Information::tiny, Information::tiny};
  const double width =
      std::sqrt(totals.matched / std::max(totals.parts[0].curvature, Information::tiny));
  const auto per_structure = static_cast<float>(1 / (structure_widths * width));
  std::vector<double> by_structure(std::bit_ceil(cloud.size()));
  const Region one = grid.region_of(0);
  const float per_tile =
      1 / std::max(tile_radii * kernel.radius(), static_cast<float>(one.high[0] - one.low[0]) / 4);
  for (std::size_t i = 0; i < cloud.size(); ++i) {
    const Blink& blink = cloud[i];
    const auto raw = [&](int axis) {
      return blink.position[axis] + static_cast<float>(trace.value[axis][blink.frame()]);
    };
    const int cell = grid.cell_of(raw(0), raw(1));
    const int side =
        (cell_of(blink.position[0] * per_tile) + cell_of(blink.position[1] * per_tile)) & 1;
    CellScore& own = scores.halves[grid.period_of(blink.frame()) * grid.cells() + cell][side];
    for (int axis = 0; axis < dims; ++axis) {
      own.score[axis] -= seen[i].gradient[axis];
      own.information[axis] += seen[i].stiffness[axis / 2];
    }
    for (const int part : {0, 1}) {
      stiffness[part] += seen[i].stiffness[part];
      scores.centres[cell][part] += seen[i].stiffness[0] * raw(part);
    }
    weights[cell] += seen[i].stiffness[0];
    const std::uint32_t structure = scramble(cell_of(blink.position[0] * per_structure),
                                             cell_of(blink.position[1] * per_structure));
    by_structure[structure & (by_structure.size() - 1)] += seen[i].stiffness[0];
  }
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

std::array<double, 3> shared_motion(const CellGrid& grid, const CellScores& scores) {
  // x and y are tested together.
  std::array<double, 3> agreement{}, weight{};
  std::array<double, 2> variance{}, disagreement{}, freedom{};
  for (int axis = 0; axis < 3; ++axis) {
    std::array<std::vector<Offset>, 2> halves{offsets(grid, scores, axis, std::array{0}),
                                              offsets(grid, scores, axis, std::array{1})};
    for (std::vector<Offset>& half : halves) remove_translation(grid, half);
    for (std::size_t i = 0; i < halves[0].size(); ++i) {
      const auto [a, b] = std::pair{halves[0][i], halves[1][i]};
      if (a.information <= 0 || b.information <= 0) continue;
      const double both = a.information * b.information / (a.information + b.information);
      agreement[axis] += both * a.value * b.value;
      weight[axis] += both;
      variance[axis / 2] += both / (a.information + b.information);
      disagreement[axis / 2] += both * square(a.value - b.value);
      ++freedom[axis / 2];
    }
  }
  std::array<double, 3> motion{};
  for (int axis = 0; axis < 3; ++axis) {
    const int part = axis / 2;
    const double sum = part == 0 ? agreement[0] + agreement[1] : agreement[2];
    // The halves' own disagreement shows how much noisier the scores are than they claim.
    const double excess = std::max(disagreement[part] / (freedom[part] + Information::tiny), 1.0);
    const bool seeming =
        part == 0 && sum < (weight[0] + weight[1]) * scores.seeming_motion_of(grid.cells());
    if (!seeming && sum > evident_deformation * excess * std::sqrt(variance[part])) {
      motion[axis] = std::max(agreement[axis], 0.0) / weight[axis];
    }
  }
  return motion;
}

std::vector<CellMotion> motion_by_cell(const CellGrid& grid, const CellScores& scores) {
  std::vector<double> squares(grid.cells()), weight(grid.cells(), Information::tiny);
  for (const int axis : {0, 1}) {
    const std::vector<Offset> all = offsets(grid, scores, axis, std::array{0, 1});
    for (std::size_t i = 0; i < all.size(); ++i) {
      squares[i % grid.cells()] += all[i].information * square(all[i].value);
      weight[i % grid.cells()] += all[i].information / 2;
    }
  }
  // The usual cell shows how much noisier the scores are than they claim.
  std::vector<double> seen{2.0 * grid.periods()};
  std::ranges::copy_if(squares, std::back_inserter(seen), [](double own) { return own > 0; });
  const double usual = std::max(2.0 * grid.periods(), quantile(seen, 0.4));
  std::vector<CellMotion> motion(grid.cells());
  for (int cell = 0; cell < grid.cells(); ++cell) {
    const double own = squares[cell] / weight[cell];
    motion[cell] = {own, squares[cell] / usual, own <= 2 * scores.seeming_motion};
  }
  return motion;
}

}  // namespace undrift
