#include "ties/constellation.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <vector>

#include "runtime/numbers.hpp"

namespace undrift::ties {
namespace {

// The log of the Bayes factor that a match needs. Chance reaches it less than once in 8,000 times.
constexpr double least_log_odds = 9;
// A lone bead that moves is taken for the other file's if this share of the field, or less, is as
// near to it.
constexpr double lone_chance = 1e-3;
// The chance that a bead is seen again where it was.
constexpr double survival = 0.6;
// How closely beads return: to this many precisions, and this share of their distance from each
// other, by which the optics of two files may differ.
struct Tolerance {
  double precisions;
  double distortion;
};
constexpr std::array<Tolerance, 4> tolerances{{{1.0 / 3, 0}, {1, 0}, {1, 0.003}, {1, 0.015}}};
// A match is grown from each of this many beads. That all of them are lost is unlikely.
constexpr std::size_t most_anchors = 12;
// A bead has moved if it lies this many times as far from the fit as the majority does.
constexpr double moved = 4;

using Complex = std::complex<double>;

Complex plane(const Bead& bead) { return {bead.position[0], bead.position[1]}; }

struct Pair {
  const Bead* earlier;
  const Bead* later;

  [[nodiscard]] Complex step() const { return plane(*later) - plane(*earlier); }
  [[nodiscard]] double variance(int axis) const {
    return earlier->variance[axis] + later->variance[axis];
  }
  [[nodiscard]] double lateral_variance() const { return (variance(0) + variance(1)) / 2; }
};
using Pairs = std::vector<Pair>;

struct Constellation {
  double log_odds = -1e300;
  Pairs pairs;
};

// Without the spots that stand still at one place on the camera in both. Ascending in x.
std::vector<Bead> candidates(const Dataset& own, const Dataset& other, bool vouched) {
  std::vector<Bead> beads = own.beads;
  const double near = std::max(own.precision[0], other.precision[0]);
  std::erase_if(beads, [&](const Bead& bead) {
    return !vouched && bead.still && std::ranges::any_of(other.beads, [&](const Bead& twin) {
      return twin.still && std::hypot(bead.raw[0] - twin.raw[0], bead.raw[1] - twin.raw[1]) < near;
    });
  });
  std::ranges::sort(beads, {}, &Bead::position);
  return beads;
}

// The odds that `anchor` is one bead, against beads that are scattered at random over `area`.
Constellation grow(Pair anchor, std::span<const Bead> earlier, std::span<const Bead> later,
                   double precision, Tolerance tolerance, double area) {
  constexpr double two_pi = 2 * std::numbers::pi;
  // Steps of every order of magnitude are equally likely.
  const double orders = std::log1p(area / square(precision)) / 2;
  const double prior = 1 / (two_pi * orders * (std::norm(anchor.step()) + square(precision)));
  const double density = static_cast<double>(earlier.size()) / area;
  Constellation found{std::log(prior / density), {anchor}};
  for (const Bead& bead : later) {
    if (&bead == anchor.later) continue;
    const double variance =
        square(tolerance.precisions * precision) +
        square(tolerance.distortion) * std::norm(plane(bead) - plane(*anchor.later));
    const Complex expected = plane(bead) - anchor.step();
    const double reach = 4 * std::sqrt(variance);
    double nearest = square(reach);
    const Bead* partner = nullptr;
    auto other = std::ranges::lower_bound(earlier, expected.real() - reach, {},
                                          [](const Bead& one) { return one.position[0]; });
    for (; other != earlier.end() && other->position[0] < expected.real() + reach; ++other) {
      const double distance = std::norm(plane(*other) - expected);
      if (distance >= nearest || &*other == anchor.earlier) continue;
      nearest = distance;
      partner = &*other;
    }
    const double odds =
        survival * std::exp(-nearest / variance / 2) / (two_pi * variance * density);
    found.log_odds += std::log(1 - survival + (partner != nullptr ? odds : 0));
    if (partner != nullptr && odds > 1 - survival) found.pairs.push_back({partner, &bead});
  }
  return found;
}

// Its odds are those against chance, or against a match of other beads if that is likelier, as it
// is among marks on a grid.
Constellation likeliest(std::span<const Bead> earlier, std::span<const Bead> later,
                        double precision, double area) {
  std::vector<Constellation> all;
  const std::size_t anchors = std::min(later.size(), most_anchors);
  for (std::size_t i = 0; i < anchors; ++i) {
    for (const Bead& first : earlier) {
      for (const Tolerance tolerance : tolerances) {
        const Pair anchor{&first, &later[i * later.size() / anchors]};
        Constellation found = grow(anchor, earlier, later, precision, tolerance, area);
        found.log_odds -= std::log(static_cast<double>(anchors * tolerances.size()));
        if (all.empty() || found.log_odds > 0) all.push_back(std::move(found));
      }
    }
  }
  Constellation best = std::ranges::max(all, {}, &Constellation::log_odds);
  const auto shares_a_pair = [&](const Pair& pair) {
    return std::ranges::any_of(best.pairs, [&](const Pair& own) {
      return own.earlier == pair.earlier && own.later == pair.later;
    });
  };
  double rival = 0;
  double summed_odds = 0;
  for (const Constellation& other : all) {
    if (std::ranges::any_of(other.pairs, shares_a_pair)) {
      summed_odds += std::exp(other.log_odds - best.log_odds);
    } else {
      rival = std::max(rival, other.log_odds);
    }
  }
  best.log_odds += std::log(summed_odds);
  // The edge of a field takes a row of a grid away, so a rival need not be quite as likely.
  best.log_odds -= 2 * rival > best.log_odds ? best.log_odds : rival;
  return best;
}

// Least median of squares, over the shifts that one bead gives and the similarities that two give.
void drop_moved(Pairs& pairs) {
  const std::size_t majority = std::max<std::size_t>(3, pairs.size() / 2 + 1);
  if (pairs.size() <= majority) return;
  std::vector<double> best, misses(pairs.size());
  double least = 1e300;
  double typical = 0;
  const std::size_t step = pairs.size() / (2 * most_anchors) + 1;
  for (std::size_t i = 0; i < pairs.size(); i += step) {
    for (std::size_t j = i; j < pairs.size(); j += step) {
      const auto from_first = [&](const Pair& pair) {
        return plane(*pair.later) - plane(*pairs[i].later);
      };
      const Complex slope = i == j ? 0 : (pairs[j].step() - pairs[i].step()) / from_first(pairs[j]);
      std::ranges::transform(pairs, misses.begin(), [&](const Pair& pair) {
        return std::abs(pair.step() - pairs[i].step() - slope * from_first(pair));
      });
      std::vector<double> sorted = misses;
      std::ranges::sort(sorted);
      // A similarity meets one more bead exactly, and so must do clearly better.
      const double cost = sorted[majority - 1] * (i == j ? 1 : 2);
      if (!(cost < least)) continue;
      least = cost;
      typical = sorted[majority - 1];
      best = misses;
    }
  }
  Pairs kept;
  for (std::size_t i = 0; i < best.size(); ++i) {
    const double allowed = moved * std::max(typical, std::sqrt(2 * pairs[i].lateral_variance()));
    if (best[i] <= allowed) kept.push_back(pairs[i]);
  }
  pairs = kept;
}

// Where the optics differ, what the map leaves of the beads' steps may be distortion that no linear
// map can follow, and then the molecules have it too.
void allow_for_optics(const Pairs& pairs, WarpFit& fit) {
  for (int axis = 0; axis < 2; ++axis) {
    double excess = 0;
    for (const Pair& pair : pairs) {
      const Shift& at = pair.later->position;
      excess += square(at[axis] - pair.earlier->position[axis] - fit.warp(at[0], at[1])[axis]) -
                pair.variance(axis);
    }
    fit.variance[axis] += std::max(excess, 0.0) / static_cast<double>(pairs.size());
  }
}

void tie_heights(const Pairs& pairs, PairTie& found) {
  std::vector<double> steps, variances;
  for (const Pair& pair : pairs) {
    if (!Movie::is_known(pair.variance(2))) continue;
    steps.push_back(pair.later->position[2] - pair.earlier->position[2]);
    variances.push_back(pair.variance(2));
  }
  if (steps.empty()) return;
  const double middle = median(steps);
  const double noise = median(variances);
  std::vector<double> squares;
  squares.reserve(steps.size());
  for (const double step : steps) squares.push_back(square(step - middle));
  // Of two, neither can be blamed.
  const double allowed = square(moved) * std::max(quantile(squares, 2.0 / 3), noise);
  std::erase_if(steps, [&](double step) { return square(step - middle) > allowed; });
  const auto count = static_cast<double>(steps.size());
  const double scatter = square(error_of_sum(steps)) / std::max(count - 1, 1.0);
  found.tie_z(std::reduce(steps.begin(), steps.end()) / count, std::max(scatter, noise) / count);
}

}  // namespace

std::optional<PairTie> tie_by_beads(const Dataset& earlier, const Dataset& later, MapRange range,
                                    bool vouched) {
  const std::vector<Bead> first = candidates(earlier, later, vouched);
  const std::vector<Bead> second = candidates(later, earlier, vouched);
  if (first.empty() || second.empty()) return std::nullopt;
  const double precision = std::max(earlier.precision[0], later.precision[0]);
  auto [log_odds, pairs] = likeliest(first, second, precision, square(earlier.field.side()));
  const double nearer =
      std::numbers::pi * std::norm(pairs[0].step()) / square(earlier.field.side());
  const bool lone = first.size() == 1 && second.size() == 1 &&
                    (vouched || (!first[0].still && !second[0].still && nearer < lone_chance));
  if (!lone && (log_odds < least_log_odds || pairs.size() < 2)) return std::nullopt;
  drop_moved(pairs);

  std::vector<double> variances;
  variances.reserve(pairs.size());
  for (const Pair& pair : pairs) variances.push_back(pair.lateral_variance());
  const double typical = median(std::move(variances));
  std::vector<Place> places;
  places.reserve(pairs.size());
  for (const Pair& pair : pairs) {
    // What a bead does between two files does not show in its variance, so none outweighs the rest.
    const double weight = 1 / std::max(pair.lateral_variance(), typical);
    places.push_back({{pair.later->position[0], pair.later->position[1]},
                      {weight * pair.step().real(), weight * pair.step().imag()},
                      {{{weight, 0}, {0, weight}}}});
  }
  std::optional<WarpFit> fit = fit_warp(places, later.field, range, 1);
  if (!fit) return std::nullopt;
  if (fit->warp.slope != Matrix2{}) allow_for_optics(pairs, *fit);
  PairTie found(Tie::Kind::beads, *fit);
  found.tie.evidence = std::sqrt(2 * std::max(log_odds, 0.0));
  found.tie.count = pairs.size();
  if (earlier.shows_z && later.shows_z) tie_heights(pairs, found);
  return found;
}

}  // namespace undrift::ties
