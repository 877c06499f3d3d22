#include "ties/warp.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "correlation/matrix.hpp"
#include "runtime/numbers.hpp"

namespace undrift::ties {
namespace {

using correlation::Cholesky;
using correlation::dot;
using correlation::Matrix;
using correlation::Vector;

// -log of the chance that noise alone gains as much as a richer map must: one in a thousand.
constexpr double evident_map = 7;
constexpr int most_terms = 6;
// By how much the optics of two colours differ in scale.
constexpr double usual_distortion = 0.002;
// A smooth misfit is about the same within one of the square of this many blocks of the field.
constexpr int blocks_across = 6;
// In standard errors. Sums of products have a long tail, so chance reaches it once in a thousand.
constexpr double evident_misfit = 4;

// The displacement of each term along x and y: shift, magnification, rotation and two shears. Each
// kind of map takes two more of them. Over a square field, all have the same mean square.
std::array<std::array<double, most_terms>, 2> terms_at(const Field& field, Point at) {
  const double unit = field.side() / std::sqrt(6.0);
  const double x = (at[0] - (field.low[0] + field.high[0]) / 2) / unit;
  const double y = (at[1] - (field.low[1] + field.high[1]) / 2) / unit;
  return {{{1, 0, x, -y, x, y}, {0, 1, y, x, -y, x}}};
}

struct Model {
  Vector value;
  Matrix covariance;
  // Twice the log-likelihood that it gains, and the factor by which that overstates the evidence.
  double gain = 0;
  double dispersion = 0;
  double freedom = 0;

  [[nodiscard]] Point at(const Field& field, Point place) const {
    const auto terms = terms_at(field, place);
    const auto along = [&](int axis) {
      return dot(value, std::span(terms[axis]).first(value.size()));
    };
    return {along(0), along(1)};
  }
};

std::optional<Model> fit_terms(std::span<const Place> places, const Field& field, int count,
                               double least_dispersion) {
  Matrix normal(count, count);
  Vector right(count);
  double weight = 0;
  double squared_weight = 0;
  for (const Place& place : places) {
    const auto terms = terms_at(field, place.at);
    for (int i = 0; i < count; ++i) {
      const Point bent = times(place.curvature, terms[0][i], terms[1][i]);
      right[i] += place.score[0] * terms[0][i] + place.score[1] * terms[1][i];
      for (int j = 0; j < count; ++j) normal[i][j] += bent[0] * terms[0][j] + bent[1] * terms[1][j];
    }
    weight += place.curvature[0][0] + place.curvature[1][1];
    squared_weight += square(place.curvature[0][0] + place.curvature[1][1]);
  }
  const std::optional<Cholesky> factor = Cholesky::of(normal, 1e-6);
  if (!factor) return std::nullopt;
  Model model{factor->solve(right), factor->inverse()};
  model.gain = dot(model.value, right);
  // Places of unequal weight are worth fewer than their number.
  const double numbers = 2 * square(weight) / squared_weight;
  model.freedom = numbers - count;
  const double shrunk = numbers / std::max(model.freedom, 1.0);

  Vector sandwich(count);
  for (const Place& place : places) {
    const Point moved = model.at(field, place.at);
    const Point explained = times(place.curvature, moved[0], moved[1]);
    const Point left{place.score[0] - explained[0], place.score[1] - explained[1]};
    model.dispersion += shrunk * (square(left[0]) + square(left[1])) / weight;
    const auto terms = terms_at(field, place.at);
    for (int i = 0; i < count; ++i) {
      double pull = 0;
      for (int j = 0; j < count; ++j) {
        pull += model.covariance[i][j] * (left[0] * terms[0][j] + left[1] * terms[1][j]);
      }
      sandwich[i] += shrunk * square(pull);
    }
  }
  model.dispersion = std::max({model.dispersion, least_dispersion, 1e-30});
  // The sandwich is the truer where there is little detail along one direction, and the noisier
  // where the places are few.
  for (int i = 0; i < count; ++i) {
    for (double& entry : model.covariance[i]) entry *= model.dispersion;
    model.covariance[i][i] = std::max(model.covariance[i][i], sandwich[i]);
  }
  return model;
}

// The tail of Fisher's F, which is exact for two more terms and nearly so for four.
bool is_evident(const Model& rich, const Model& plain) {
  if (rich.freedom < 1) return false;
  const double gain = std::max(rich.gain - plain.gain, 0.0) / rich.dispersion;
  const double surprise = rich.freedom / 2 * std::log1p(gain / rich.freedom);
  const bool four = rich.value.size() > plain.value.size() + 2;
  return surprise - (four ? std::log1p(surprise) : 0) > evident_map;
}

// The mean of a quadratic over the field, by Gauss's rule.
template <class Value>
double over_field(const Field& field, const Value& value) {
  const double inset = 0.5 - 0.5 / std::sqrt(3.0);
  double sum = 0;
  for (const double x : {inset, 1 - inset}) {
    for (const double y : {inset, 1 - inset}) {
      sum += value(Point{field.low[0] + x * field.width(0), field.low[1] + y * field.width(1)});
    }
  }
  return sum / 4;
}

double variance_of(const Model& model, const Field& field, int axis) {
  return over_field(field, [&](Point at) {
    const auto terms = terms_at(field, at);
    const auto own = std::span(terms[axis]).first(model.value.size());
    return dot(own, model.covariance.times(own));
  });
}

}  // namespace

std::optional<WarpFit> fit_warp(std::span<const Place> places, const Field& field, MapRange range,
                                double least_dispersion) {
  std::vector<Model> models;
  for (int count = 2; count <= most_terms; count += 2) {
    std::optional<Model> model = fit_terms(places, field, count, least_dispersion);
    if (!model) break;
    models.push_back(std::move(*model));
  }
  auto chosen = static_cast<std::size_t>(range.least);
  if (chosen >= models.size()) return std::nullopt;
  const std::size_t most = std::min(static_cast<std::size_t>(range.most), models.size() - 1);
  for (std::size_t richer = chosen + 1; richer <= most; ++richer) {
    if (is_evident(models[richer], models[chosen])) chosen = richer;
  }

  const Model& model = models[chosen];
  WarpFit fit{{model.at(field, {}), {}}, {}};
  for (int axis = 0; axis < 2; ++axis) {
    const double side = field.side();
    fit.warp.slope[axis] = {(model.at(field, {side, 0})[axis] - fit.warp.offset[axis]) / side,
                            (model.at(field, {0, side})[axis] - fit.warp.offset[axis]) / side};
    double missed = 0;
    for (const Model& rich : std::span(models).subspan(chosen + 1)) {
      // Where an affine map fits any three beads, it says nothing.
      if (rich.freedom < 1 && rich.value.size() > model.value.size() + 2) continue;
      const double apart = over_field(field, [&](Point at) {
        return square(rich.at(field, at)[axis] - model.at(field, at)[axis]);
      });
      missed = std::max(missed, apart - 2 * variance_of(rich, field, axis));
    }
    // The next terms would double the variance if the places were spread over the field. Where they
    // huddle or lie in a line, those terms may be as large as they usually are, unseen.
    const double own = variance_of(model, field, axis);
    double unseen = model.value.size() < most_terms ? square(usual_distortion * side) / 12 : 0;
    if (chosen + 1 < models.size()) {
      unseen = std::clamp(variance_of(models[chosen + 1], field, axis) - 3 * own, 0.0, unseen);
    }
    fit.variance[axis] = own + std::max(missed, places.size() > 1 ? unseen : 0);
  }
  return fit;
}

// The noise of two places is independent, so the product of their residuals keeps only the misfit.
Point misfit_variance(std::span<const Place> places, const Field& field, const Warp& warp) {
  struct Sum {
    double values = 0;
    double squares = 0;

    void add(double value) {
      values += value;
      squares += square(value);
    }
    [[nodiscard]] double over_pairs() const { return square(values) - squares; }
  };
  struct Block {
    Sum residual, squared_residual, curvature;
  };
  const auto residual_of = [&](const Place& place, int axis) {
    const Point moved = warp(place.at[0], place.at[1]);
    return place.score[axis] - times(place.curvature, moved[0], moved[1])[axis];
  };
  Point shift{};
  for (int axis = 0; axis < 2; ++axis) {
    double weight = 0;
    for (const Place& place : places) {
      shift[axis] += residual_of(place, axis);
      weight += place.curvature[axis][axis];
    }
    if (!(weight > 0)) return {};
    shift[axis] /= weight;
  }
  std::vector<std::array<Block, 2>> blocks(square<std::size_t>(blocks_across));
  for (const Place& place : places) {
    const auto along = [&](int axis) {
      const double share = (place.at[axis] - field.low[axis]) / field.width(axis);
      return static_cast<std::size_t>(std::clamp(share * blocks_across, 0.0, blocks_across - 1.0));
    };
    const Point explained = times(place.curvature, shift[0], shift[1]);
    for (int axis = 0; axis < 2; ++axis) {
      Block& block = blocks[along(1) * blocks_across + along(0)][axis];
      const double residual = residual_of(place, axis) - explained[axis];
      block.residual.add(residual);
      block.squared_residual.add(square(residual));
      block.curvature.add(place.curvature[axis][axis]);
    }
  }
  Point products{}, weights{};
  double noise = 0;
  for (const auto& block : blocks) {
    for (int axis = 0; axis < 2; ++axis) {
      products[axis] += block[axis].residual.over_pairs();
      weights[axis] += block[axis].curvature.over_pairs();
      noise += 2 * block[axis].squared_residual.over_pairs();
    }
  }
  Point variance{};
  if (!(products[0] + products[1] > evident_misfit * std::sqrt(noise))) return variance;
  for (int axis = 0; axis < 2; ++axis) {
    if (weights[axis] > 0) variance[axis] = std::max(products[axis], 0.0) / weights[axis];
  }
  return variance;
}

PairTie::PairTie(Tie::Kind kind, const WarpFit& fit) : slope(fit.warp.slope) {
  tie.kind = kind;
  for (int axis = 0; axis < 2; ++axis) {
    tie.shift[axis] = fit.warp.offset[axis];
    tie.standard_error[axis] = std::sqrt(fit.variance[axis]);
  }
}

// The fit's error holds the linear part of the misfit already, so the two do not add.
void PairTie::allow_for_misfit(Point misfit) {
  for (int axis = 0; axis < 2; ++axis) {
    tie.standard_error[axis] = std::max(tie.standard_error[axis], std::sqrt(misfit[axis]));
  }
}

void PairTie::tie_z(double shift, double variance) {
  tie.shift[2] = shift;
  tie.standard_error[2] = std::sqrt(variance);
  tie.ties_z = true;
}

}  // namespace undrift::ties
