#include "ties/graph.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "correlation/model_free.hpp"
#include "runtime/numbers.hpp"

namespace undrift::ties {
namespace {

constexpr int ranks = 3;
// nm²: no tie counts as more precise, so that the normal equations keep their digits.
constexpr double least_variance = 1e-6;
// In standard errors: a residual up to this is noise, and any more is added to the tie's error.
constexpr double usual_residual = 2;

// Two targets may look like the same sites, and still lie at different heights.
int rank_of(Tie::Kind kind, int axis) {
  if (kind == Tie::Kind::together) return 2;
  return kind == Tie::Kind::beads || (kind == Tie::Kind::sites && axis < 2) ? 0 : 1;
}

double variance_of(const Tie& tie, int axis) {
  return std::max(square(tie.standard_error[axis]), least_variance);
}

Groups groups_of(std::size_t count, std::span<const Tie> ties, std::span<const int> chosen) {
  Groups groups(count);
  for (const int i : chosen) groups.join(ties[i]);
  return groups;
}

correlation::ModelFree fit(int count, std::span<const Tie> ties, std::span<const int> chosen,
                           int axis) {
  using correlation::Matrix;
  correlation::PairShifts pairs{{}, Matrix(count, count), Matrix(count, count), {}, 1};
  for (int i = 0; i < count; ++i) pairs.segments.push_back({i, i + 1, static_cast<double>(i)});
  for (const int i : chosen) {
    const auto a = static_cast<int>(ties[i].between[0]);
    const auto b = static_cast<int>(ties[i].between[1]);
    const double weight = 1 / variance_of(ties[i], axis);
    pairs.weight[b][a] = pairs.weight[a][b] += weight;
    pairs.shift[a][b] += (ties[i].shift[axis] - pairs.shift[a][b]) * weight / pairs.weight[a][b];
    pairs.shift[b][a] = -pairs.shift[a][b];
  }
  return correlation::fit_model_free(pairs, false);
}

}  // namespace

Groups::Groups(std::size_t count) : first_(count) { std::iota(first_.begin(), first_.end(), 0); }

void Groups::join(const Tie& tie) {
  const int a = first(tie.between[0]);
  const int b = first(tie.between[1]);
  std::ranges::replace(first_, std::max(a, b), std::min(a, b));
}

std::vector<int> choose_ties(std::size_t count, std::span<const Tie> ties,
                             std::span<const int> among, int axis) {
  std::vector<int> chosen;
  for (int rank = 0; rank < ranks; ++rank) {
    const Groups better = groups_of(count, ties, chosen);
    for (const int i : among) {
      const Tie& tie = ties[i];
      if (rank_of(tie.kind, axis) == rank && (axis < 2 || tie.ties_z) && !better.connect(tie)) {
        chosen.push_back(i);
      }
    }
  }
  return chosen;
}

std::vector<Path> best_paths(std::size_t count, std::span<const Tie> ties,
                             std::span<const int> chosen, int axis) {
  const Groups groups = groups_of(count, ties, chosen);
  std::vector<Path> paths;
  for (int i = 0; i < static_cast<int>(count); ++i) {
    const int first = groups.first(i);
    paths.push_back({first, -1, first == i ? 0 : std::numeric_limits<double>::infinity()});
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (const int i : chosen) {
      const Tie& tie = ties[i];
      const double noise = variance_of(tie, axis);
      const double own =
          noise + std::max(square(tie.residual[axis]) - square(usual_residual) * noise, 0.0);
      for (const int end : {0, 1}) {
        const double variance = paths[tie.between[1 - end]].variance + own;
        Path& path = paths[tie.between[end]];
        if (!(variance < path.variance)) continue;
        path = {path.first, i, variance};
        changed = true;
      }
    }
  }
  return paths;
}

std::vector<double> solve_shifts(std::size_t count, std::span<const Tie> ties,
                                 std::vector<int>& chosen, int axis) {
  const Groups groups = groups_of(count, ties, chosen);
  correlation::ModelFree solution = fit(static_cast<int>(count), ties, chosen, axis);
  std::vector<int> agreed = chosen;
  std::erase_if(agreed, [&](int i) {
    const auto [a, b] = ties[i].between;
    return solution.outlier[static_cast<int>(a)][b] > 0;
  });
  // Ties that disagree with nothing to outvote them all stay, and their residuals widen the errors.
  const Groups rest = groups_of(count, ties, agreed);
  if (agreed.size() < chosen.size() &&
      std::ranges::all_of(chosen, [&](int i) { return rest.connect(ties[i]); })) {
    chosen = agreed;
    solution = fit(static_cast<int>(count), ties, chosen, axis);
  }
  std::vector<double> values(count);
  for (std::size_t i = 0; i < solution.placed.size(); ++i) {
    values[solution.placed[i]] = solution.value[i];
  }
  for (auto i = static_cast<int>(count); i-- > 0;) values[i] -= values[groups.first(i)];
  return values;
}

}  // namespace undrift::ties
