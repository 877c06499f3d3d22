#include "correlation/model_free.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/numbers.hpp"

namespace undrift::correlation {
namespace {

constexpr double tukey_limit = 4.685;  // standard deviations; 95% efficient for Gaussian errors
constexpr double deviations_per_median = 1.4826;

struct Edge {
  int from, to;
  double shift, weight;
  double trust = 1;

  [[nodiscard]] double residual(const Vector& value) const {
    return (shift - value[to] + value[from]) * std::sqrt(weight);
  }
};
using Edges = std::vector<Edge>;

// Edges of no shift between neighbours, just enough to connect everything.
Edges find_bridges(int count, const Edges& edges) {
  std::vector<int> run(count);
  std::iota(run.begin(), run.end(), 0);
  const auto join = [&](int a, int b) {
    if (run[a] == run[b]) return false;
    std::ranges::replace(run, int{run[b]}, int{run[a]});
    return true;
  };
  for (const Edge& edge : edges) join(edge.from, edge.to);
  Edges bridges;
  for (int i = 1; i < count; ++i) {
    if (join(i - 1, i)) bridges.push_back({i - 1, i, 0, 1});
  }
  return bridges;
}

struct Solution {
  Cholesky factor;
  Vector value;
};

Solution solve(int count, const Edges& edges, const Edges& bridges) {
  // A constant in every entry fixes the offset, and changes nothing else.
  Matrix normal(count, count, 1.0 / count);
  Vector right(count);
  for (const Edges* list : {&edges, &bridges}) {
    for (const Edge& edge : *list) {
      const double weight = edge.weight * edge.trust;
      normal[edge.from][edge.from] += weight;
      normal[edge.to][edge.to] += weight;
      normal[edge.to][edge.from] -= weight;
      right[edge.to] += weight * edge.shift;
      right[edge.from] -= weight * edge.shift;
    }
  }
  Cholesky factor = Cholesky::of_definite(std::move(normal));
  Vector value = factor.solve(std::move(right));
  return {std::move(factor), std::move(value)};
}

// Least absolute deviations find the majority, and Tukey's biweight then drops the rest. Sets each
// edge's trust, and returns the errors' standard deviation.
double weigh_outliers(int count, Edges& edges, double resolution) {
  const Edges bridges = find_bridges(count, edges);
  const auto total = static_cast<double>(edges.size());
  const double spare = total - count + 1 + static_cast<double>(bridges.size());
  if (spare < 2) return 0;
  constexpr int median_steps = 8, biweight_steps = 3;
  double scatter = 0;
  Vector size(edges.size());
  for (int step = 0; step < median_steps + biweight_steps; ++step) {
    const Vector value = solve(count, edges, bridges).value;
    for (std::size_t i = 0; i < edges.size(); ++i) size[i] = std::abs(edges[i].residual(value));
    // The fit can meet as many pairs exactly as it has unknowns, so those do not count.
    Vector sorted = size;
    if (step <= median_steps) {
      scatter = deviations_per_median * quantile(sorted, 1 - spare / total / 2);
    }
    const double scale = std::max(scatter, resolution);
    if (std::ranges::max(size) < 3 * scale && step == 0 && total > 3 * count) step = median_steps;
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const double ratio = size[i] / scale;
      edges[i].trust = step < median_steps
                           ? 1 / std::max(1.0, 2 * ratio)
                           : std::max(1e-9, square(std::max(0.0, 1 - square(ratio / tukey_limit))));
    }
  }
  for (Edge& edge : edges) edge.trust = edge.trust > 1e-4 ? edge.trust : 0;
  return scatter;
}

// Gives each bridge the shift that the speed on either side suggests, and the weight that such a
// guess earns elsewhere in the movie.
void span_bridges(Edges& bridges, const ModelFree& fit) {
  const int count = static_cast<int>(fit.placed.size());
  std::vector<bool> bridged(count);
  for (const Edge& bridge : bridges) bridged[bridge.to] = true;
  const auto interval = [&](int to) { return fit.segments[to].time - fit.segments[to - 1].time; };
  const auto step = [&](int to) { return fit.value[to] - fit.value[to - 1]; };
  const auto guess = [&](int to) {
    double moved = 0;
    double time = 0;
    for (int near = std::max(1, to - 3); near <= std::min(count - 1, to + 3); ++near) {
      if (near == to || bridged[near]) continue;
      moved += step(near);
      time += interval(near);
    }
    return time > 0 ? moved / time * interval(to) : 0;
  };
  double miss = 0;
  double time = 0;
  for (int to = 1; to < count; ++to) {
    if (bridged[to]) continue;
    miss += square(step(to) - guess(to));
    time += interval(to);
  }
  for (Edge& bridge : bridges) {
    bridge.shift = guess(bridge.to);
    const double variance = time > 0 ? miss / time * interval(bridge.to) : 0;
    const double floor = square(fit.sigma);
    bridge.weight = std::max(1e-9, square(fit.sigma) / (variance + floor));
  }
}

}  // namespace

ModelFree fit_model_free(const PairShifts& pairs, bool robust) {
  const int all = pairs.shift.rows();
  ModelFree fit;
  fit.outlier = Matrix(all, all);
  Edges edges;
  std::vector<int> tried(all);
  for (int i = 0; i < all; ++i) {
    for (int l = i + 1; l < all; ++l) {
      if (pairs.weight[i][l] == 0) continue;
      ++tried[i];
      ++tried[l];
      fit.outlier[i][l] = fit.outlier[l][i] = 1;
      if (!std::isnan(pairs.shift[i][l]))
        edges.push_back({i, l, pairs.shift[i][l], pairs.weight[i][l]});
    }
  }
  fit.scatter = weigh_outliers(all, edges, pairs.resolution);
  std::vector<int> agreed(all);
  for (Edge& edge : edges) {
    if (edge.trust > 0) fit.outlier[edge.from][edge.to] = fit.outlier[edge.to][edge.from] = 0;
    if (!robust) edge.trust = 1;
    agreed[edge.from] += edge.trust > 0 ? 1 : 0;
    agreed[edge.to] += edge.trust > 0 ? 1 : 0;
  }
  std::vector<int> index(all, -1);
  for (int i = 0; i < all; ++i) {
    // A few pairs agree by chance on a segment that matches nothing.
    const int needed = robust ? std::max(std::min(2, tried[i] - 1), tried[i] / 4) : 1;
    if (agreed[i] >= std::max(1, needed)) {
      index[i] = static_cast<int>(fit.placed.size());
      fit.placed.push_back(i);
      fit.segments.push_back(pairs.segments[i]);
    } else if (tried[i] > 0) {
      fit.lost.push_back(i);
    }
  }
  std::erase_if(
      edges, [&](const Edge& e) { return e.trust == 0 || index[e.from] < 0 || index[e.to] < 0; });
  if (edges.empty()) {
    fit.placed.clear();
    fit.segments.clear();
    return fit;
  }
  for (Edge& edge : edges) {
    edge.from = index[edge.from];
    edge.to = index[edge.to];
  }

  const int count = static_cast<int>(fit.placed.size());
  Edges bridges = find_bridges(count, edges);
  Solution solution = solve(count, edges, bridges);
  fit.value = solution.value;
  double squares = 0;
  Vector degree(count);
  for (const Edge& edge : edges) {
    squares += square(edge.residual(fit.value));
    degree[edge.from] += edge.weight * edge.trust;
    degree[edge.to] += edge.weight * edge.trust;
  }
  const int spare = static_cast<int>(edges.size() + bridges.size()) - count + 1;
  fit.sigma = std::max(spare > 0 ? std::sqrt(squares / spare) : 0, pairs.resolution / 1000);
  if (!bridges.empty()) {
    span_bridges(bridges, fit);
    solution = solve(count, edges, bridges);
    fit.value = solution.value;
  }
  fit.broken = std::ranges::any_of(bridges, [&](const Edge& bridge) {
    return pairs.weight[fit.placed[bridge.from]][fit.placed[bridge.to]] > 0;
  });
  fit.covariance = solution.factor.inverse();
  for (int i = 0; i < count; ++i) {
    for (double& entry : fit.covariance[i]) entry *= square(fit.sigma);
    fit.own_variance.push_back(square(fit.sigma) / (degree[i] + square(fit.segments[i].weight)));
  }
  return fit;
}

double outlier_share(std::span<const PairShifts> axes, std::span<const ModelFree> fits,
                     std::span<const int> among) {
  const auto counts = [&](int i) { return among.empty() || std::ranges::binary_search(among, i); };
  double tried = 0;
  double failed = 0;
  for (int i = 0; i < axes[0].shift.rows(); ++i) {
    for (int l = 0; l < i; ++l) {
      if (!counts(i) || !counts(l)) continue;
      tried += std::ranges::any_of(axes, [&](const PairShifts& a) { return a.weight[i][l] > 0; });
      failed += std::ranges::any_of(fits, [&](const ModelFree& f) { return f.outlier[i][l] > 0; });
    }
  }
  return tried > 0 ? failed / tried : 1;
}

Vector centred_variance(const Matrix& covariance, const Segments& segments) {
  const Vector share = weight_shares(segments);
  Vector variance = covariance.times(share);
  const double of_mean = dot(share, variance);
  for (int i = 0; i < covariance.rows(); ++i) {
    variance[i] = std::max(0.0, covariance[i][i] - 2 * variance[i] + of_mean);
  }
  return variance;
}

}  // namespace undrift::correlation
