#include "likelihood/cell_motion.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "likelihood/information.hpp"

namespace undrift {
namespace {

// In standard errors: the fit of a polynomial that shows a deformation.
constexpr double evident_polynomial = 4.5;
constexpr double suspected_polynomial = 2.5;
// The terms x^a y^b with a + b up to 1 and up to 3 are tested.
constexpr std::array<int, 2> degrees{1, 3};
// The scatter of the cells about a polynomial already holds most of what structures seem to move.
constexpr double seeming_share = 0.25;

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

// For each cell, its offset at one standard deviation of the time from the middle of an epoch.
std::vector<Offset> trends(const CellGrid& grid, const CellScores& scores, int axis) {
  const std::vector<Offset> all = offsets(grid, scores, axis, std::array{0, 1});
  const int count = grid.periods_per_epoch();
  const auto time = [&](int period) {
    return period % count / std::sqrt((count * count - 1) / 12.0);
  };
  std::vector<Offset> trend(grid.cells(), {0, Information::tiny});
  for (int first = 0; first < grid.periods(); first += count) {
    for (int cell = 0; cell < grid.cells(); ++cell) {
      Offset middle{0, Information::tiny};
      for (int period = first; period < first + count; ++period) {
        const double weight = all[period * grid.cells() + cell].information;
        middle = {middle.value + weight * time(period), middle.information + weight};
      }
      for (int period = first; period < first + count; ++period) {
        const Offset& own = all[period * grid.cells() + cell];
        const double lag = time(period) - middle.value / middle.information;
        trend[cell].value += own.information * lag * own.value;
        trend[cell].information += own.information * lag * lag;
      }
    }
  }
  for (Offset& own : trend) own.value /= own.information;
  return trend;
}

// The analysis of variance of a weighted regression, beside its constant term.
struct Regression {
  double explained = 0, terms = 0, residual = 0, freedom = 0, information = 0;

  void add(const std::vector<Offset>& trend, const CellScores& scores, const CellGrid& grid,
           int degree) {
    const auto dot = [](const auto& a, const auto& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    const auto reduce = [&](std::vector<double>& from, const std::vector<double>& unit) {
      const double along = dot(from, unit);
      for (std::size_t i = 0; i < from.size(); ++i) from[i] -= along * unit[i];
      return along;
    };
    std::vector<double> rest;
    for (const Offset& own : trend) {
      rest.push_back(own.value * std::sqrt(own.information));
      information += own.information;
      freedom += own.information > 2 * Information::tiny ? 1 : 0;
    }
    const Region first = grid.region_of(0);
    std::vector<std::vector<double>> basis;
    for (int a = 0; a <= degree; ++a) {
      for (int b = 0; a + b <= degree; ++b) {
        std::vector<double> term;
        for (int cell = 0; cell < grid.cells(); ++cell) {
          const auto place = [&](int axis) {
            return (scores.centres[cell][axis] - first.low[axis]) /
                       (first.high[axis] - first.low[axis]) -
                   grid.side() / 2.0;
          };
          term.push_back(std::pow(place(0), a) * std::pow(place(1), b) *
                         std::sqrt(trend[cell].information));
        }
        const double whole = dot(term, term);
        for (const std::vector<double>& unit : basis) reduce(term, unit);
        const double left = dot(term, term);
        if (!(left > 1e-9 * whole)) continue;
        for (double& value : term) value /= std::sqrt(left);
        const double along = reduce(rest, term);
        explained += basis.empty() ? 0 : along * along;
        terms += basis.empty() ? 0 : 1;
        --freedom;
        basis.push_back(std::move(term));
      }
    }
    residual += dot(rest, rest);
  }

  // How much noisier the scores are than they claim.
  [[nodiscard]] double excess() const { return std::max(residual / freedom, 1.0); }

  // The F test in standard errors, by Paulson's approximation.
  [[nodiscard]] double significance() const {
    if (terms == 0 || freedom < terms) return 0;
    const double root = std::cbrt(explained / terms / excess());
    const double above = 2 / (9 * terms);
    const double below = 2 / (9 * freedom);
    return ((1 - below) * root - (1 - above)) / std::sqrt(below * root * root + above);
  }

  [[nodiscard]] double motion() const { return (explained - terms * excess()) / information; }
};

}  // namespace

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

SmoothMotion smooth_motion(const CellGrid& grid, const CellScores& scores) {
  const std::array all{trends(grid, scores, 0), trends(grid, scores, 1), trends(grid, scores, 2)};
  // x and y are tested together.
  std::array<double, 2> motion{};
  bool is_suspected = false;
  for (const int degree : degrees) {
    std::array<Regression, 2> fits;
    for (int axis = 0; axis < 3; ++axis) fits[axis / 2].add(all[axis], scores, grid, degree);
    for (const int part : {0, 1}) {
      const Regression& fit = fits[part];
      const double seeming = part == 0 ? seeming_share * scores.seeming_motion_of(fit.terms) : 0;
      if (!(fit.motion() > seeming)) continue;
      is_suspected |= fit.significance() > suspected_polynomial;
      if (fit.significance() > evident_polynomial)
        motion[part] = std::max(motion[part], fit.motion());
    }
  }
  return {{motion[0], motion[0], motion[1]}, is_suspected && motion[0] + motion[1] == 0};
}

}  // namespace undrift
