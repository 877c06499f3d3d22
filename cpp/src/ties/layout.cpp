#include "ties/layout.hpp"

#include <algorithm>
#include <numeric>

namespace undrift::ties {
namespace {

// Each matrix follows from the best path alone, so files of one colour keep the very same one.
void chain_matrices(std::span<const Dataset> datasets, std::span<const PairTie> found,
                    std::span<const int> chosen, Layout& layout) {
  const std::size_t count = datasets.size();
  const std::vector<Path> paths = best_paths(count, layout.ties, chosen, 0);
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return paths[i].variance; });
  for (const int own : order) {
    if (paths[own].tie < 0 || datasets[own].has_map) continue;
    const PairTie& last = found[paths[own].tie];
    const auto [a, b] = last.tie.between;
    const Matrix2 back = last.warp().matrix();
    layout.poses[own].matrix = own == b ? times(layout.poses[a].matrix, back)
                                        : times(layout.poses[b].matrix, inverse(back));
  }
}

// The shift that is left at the later's centre, once both have their matrices.
void apply_matrices(std::span<const Dataset> datasets, std::span<const PairTie> found,
                    Layout& layout) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto [a, b] = found[i].tie.between;
    const auto [x, y] = datasets[b].centre();
    const Point moved = found[i].warp()(x, y);
    const Point later = times(layout.poses[b].matrix, x, y);
    const Point earlier = times(layout.poses[a].matrix, x - moved[0], y - moved[1]);
    for (int axis = 0; axis < 2; ++axis) layout.ties[i].shift[axis] = later[axis] - earlier[axis];
  }
}

void solve_axis(std::span<const Dataset> datasets, std::vector<int> chosen, int axis,
                Layout& layout) {
  const std::size_t count = datasets.size();
  const std::vector<double> values = solve_shifts(count, layout.ties, chosen, axis);
  for (Tie& tie : layout.ties) {
    if (axis == 2 && !tie.ties_z) continue;
    tie.residual[axis] = tie.shift[axis] - (values[tie.between[1]] - values[tie.between[0]]);
  }
  for (const int i : chosen) layout.ties[i].used = true;
  const std::vector<Path> paths = best_paths(count, layout.ties, chosen, axis);
  int before = -1;
  for (int i = 0; i < static_cast<int>(count); ++i) {
    Pose& pose = layout.poses[i];
    pose.paths[axis] = paths[i];
    if (axis >= datasets[i].trace.dims()) continue;
    if (paths[i].first != i) {
      pose.shift[axis] = values[i] + layout.poses[paths[i].first].shift[axis];
    } else if (before >= 0) {
      const Trace& last = datasets[before].trace;
      pose.shift[axis] = layout.poses[before].drift(last, last.frames() - 1)[axis] -
                         pose.drift(datasets[i].trace, 0)[axis];
    }
    before = i;
  }
}

// From a shift between the images to the step of the stage between the traces.
void state_step(std::span<const Dataset> datasets, const Layout& layout, Tie& tie) {
  const auto [a, b] = tie.between;
  const bool together = layout.are_simultaneous(datasets, a, b);
  const Dataset& earlier = datasets[a];
  const Dataset& later = datasets[b];
  const auto [end, start] = meeting_frames(earlier, later, together);
  const Pose& first = layout.poses[a];
  const Pose& second = layout.poses[b];
  const Shift from = first.drift(earlier.trace, end);
  const Shift to = second.drift(later.trace, start);
  for (int axis = 0; axis < (tie.ties_z ? 3 : 2); ++axis) {
    tie.shift[axis] += (to[axis] - second.shift[axis]) - (from[axis] - first.shift[axis]);
  }
}

}  // namespace

Shift Pose::drift(const Trace& trace, int frame) const {
  const Point lateral = times(matrix, trace.value[0][frame], trace.value[1][frame]);
  return {lateral[0] + shift[0], lateral[1] + shift[1],
          trace.dims() == 3 ? trace.value[2][frame] + shift[2] : 0};
}

bool Layout::are_simultaneous(std::span<const Dataset> datasets, std::size_t a,
                              std::size_t b) const {
  const std::int64_t lag = datasets[b].first_frame - datasets[a].first_frame;
  return together.first(a) == together.first(b) && lag < datasets[a].trace.frames() &&
         -lag < datasets[b].trace.frames();
}

std::array<int, 2> meeting_frames(const Dataset& earlier, const Dataset& later, bool together) {
  if (!together) return {earlier.trace.frames() - 1, 0};
  const auto lag = static_cast<int>(later.first_frame - earlier.first_frame);
  return {std::max(lag, 0), std::max(-lag, 0)};
}

Layout lay_out(std::span<const Dataset> datasets, std::vector<PairTie> found) {
  std::ranges::stable_sort(found, {}, [](const PairTie& own) { return own.tie.between; });
  Layout layout{std::vector<Pose>(datasets.size()), {}, Groups(datasets.size())};
  std::vector<int> serving;
  for (const PairTie& own : found) {
    if (own.serves) serving.push_back(static_cast<int>(layout.ties.size()));
    layout.ties.push_back(own.tie);
    if (own.tie.kind == Tie::Kind::together) layout.together.join(own.tie);
  }
  chain_matrices(datasets, found, choose_ties(datasets.size(), layout.ties, serving, 0), layout);
  apply_matrices(datasets, found, layout);
  for (int axis = 0; axis < 3; ++axis) {
    solve_axis(datasets, choose_ties(datasets.size(), layout.ties, serving, axis), axis, layout);
  }
  for (Tie& tie : layout.ties) state_step(datasets, layout, tie);
  return layout;
}

}  // namespace undrift::ties
