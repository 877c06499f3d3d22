#include "likelihood/modes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/shapes.hpp"
#include "likelihood/information.hpp"
#include "runtime/eigenvectors.hpp"

namespace undrift {
namespace {

// A bend is left out if its mean square over the blinks is under this share of the best one's, for
// the same coefficients. It would lie mostly where there are no blinks.
constexpr double faintest_bend = 2e-3;
// An affine mode is left out if the earlier ones hold all but this share of it, as on a line of
// blinks.
constexpr double least_novelty = 1e-3;

class Modes {
 public:
  Modes(const Deformation& layout, const CellGrid& grid, const CellScores& scores)
      : layout_(layout), centres_(scores.centres), weights_(grid.cells()) {
    double total = Information::tiny;
    for (std::size_t i = 0; i < scores.halves.size(); ++i) {
      const double own = scores.halves[i][0].information[0] + scores.halves[i][1].information[0];
      weights_[i % grid.cells()] += own;
      total += own;
    }
    for (double& weight : weights_) weight /= total;
  }

  // What is left of some terms, each a shape, an axis and a coefficient, beside the modes so far.
  struct Term {
    std::size_t shape;
    int axis;
    double coefficient;
  };
  [[nodiscard]] Mode remainder(Model model, const std::vector<Term>& terms) const {
    Mode mode{model, terms[0].axis == 2, decltype(mode.coefficients)(layout_.shapes()),
              decltype(mode.at_cells)(centres_.size())};
    for (const Term& term : terms) mode.coefficients[term.shape][term.axis] = term.coefficient;
    for (std::size_t cell = 0; cell < centres_.size(); ++cell) {
      for_shapes(layout_, centres_[cell][0], centres_[cell][1],
                 [&](std::size_t shape, double value) {
                   for (int axis = 0; axis < 3; ++axis)
                     mode.at_cells[cell][axis] += value * mode.coefficients[shape][axis];
                 });
    }
    for (const Mode& other : all) {
      if (other.model != Model::field) add(mode, -product(mode, other), other);
    }
    return mode;
  }

  void keep(Mode mode, double least) {
    const double squares = product(mode, mode);
    if (!(squares > least)) return;
    add(mode, 1 / std::sqrt(squares) - 1, Mode(mode));
    all.push_back(std::move(mode));
  }

  [[nodiscard]] double product(const Mode& a, const Mode& b) const {
    double sum = 0;
    for (std::size_t cell = 0; cell < weights_.size(); ++cell) {
      for (int axis = 0; axis < 3; ++axis)
        sum += weights_[cell] * a.at_cells[cell][axis] * b.at_cells[cell][axis];
    }
    return sum;
  }

  std::vector<Mode> all;

 private:
  static void add(Mode& to, double times, const Mode& from) {
    for (const auto member : {&Mode::coefficients, &Mode::at_cells}) {
      for (std::size_t i = 0; i < (to.*member).size(); ++i) {
        for (int axis = 0; axis < 3; ++axis)
          (to.*member)[i][axis] += times * (from.*member)[i][axis];
      }
    }
  }

  const Deformation& layout_;
  const std::vector<std::array<double, 2>>& centres_;
  std::vector<double> weights_;
};

void add_bends(Modes& modes, std::size_t splines, int dims) {
  std::vector<Mode> bumps;
  bumps.reserve(splines);
  for (std::size_t k = 0; k < splines; ++k)
    bumps.push_back(modes.remainder(Model::field, {{3 + k, 0, 1}}));
  std::vector<std::vector<double>> products(splines, std::vector<double>(splines));
  for (std::size_t k = 0; k < splines; ++k) {
    for (std::size_t l = 0; l <= k; ++l)
      products[k][l] = products[l][k] = modes.product(bumps[k], bumps[l]);
  }
  const std::vector<Eigenvector> bends = eigenvectors(std::move(products));
  const double least = faintest_bend * std::ranges::max(bends, {}, &Eigenvector::value).value;
  for (const Eigenvector& bend : bends) {
    for (int axis = 0; axis < dims && bend.value > least; ++axis) {
      std::vector<Modes::Term> terms;
      terms.reserve(splines);
      for (std::size_t k = 0; k < splines; ++k) terms.push_back({3 + k, axis, bend.vector[k]});
      modes.keep(modes.remainder(Model::field, terms), least);
    }
  }
}

}  // namespace

std::vector<Mode> make_modes(const Deformation& layout, const CellGrid& grid,
                             const CellScores& scores, int dims, Model richest) {
  Modes modes(layout, grid, scores);
  const auto add = [&](Model model, const std::vector<Modes::Term>& terms) {
    if (model <= richest && terms[0].axis < dims)
      modes.keep(modes.remainder(model, terms), least_novelty);
  };
  for (int axis = 0; axis < 3; ++axis) add(Model::rigid, {{0, axis, 1}});
  add(Model::similarity, {{2, 0, -1}, {1, 1, 1}});
  add(Model::similarity, {{1, 0, 1}, {2, 1, 1}});
  add(Model::affine, {{1, 0, 1}, {2, 1, -1}});
  add(Model::affine, {{2, 0, 1}, {1, 1, 1}});
  for (const std::size_t shape : {1, 2}) add(Model::affine, {{shape, 2, 1}});
  if (richest == Model::field) add_bends(modes, layout.shapes() - 3, dims);
  return std::move(modes.all);
}

}  // namespace undrift
