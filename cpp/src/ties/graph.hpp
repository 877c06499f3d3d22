// All ties solved together, along one axis.
#pragma once

#include <span>
#include <vector>

#include "undrift/drift.hpp"

namespace undrift::ties {

/// Which datasets are connected by the ties that it was given.
class Groups {
 public:
  explicit Groups(std::size_t count);

  void join(const Tie& tie);
  /// The earliest of its group.
  [[nodiscard]] int first(std::size_t member) const { return first_[member]; }
  [[nodiscard]] bool connect(const Tie& tie) const {
    return first(tie.between[0]) == first(tie.between[1]);
  }

 private:
  std::vector<int> first_;
};

/// How a dataset is reached from the earliest of its group.
struct Path {
  int first = 0;
  /// The index of the last tie on the path; -1 for the earliest itself.
  int tie = -1;
  /// nm². Ties that share a dataset share its noise, so no credit is taken for having several
  /// paths: this is the variance of the best one.
  double variance = 0;
};

/// The indices of the ties that count along an axis. A kind counts only between datasets that the
/// better kinds do not connect.
std::vector<int> choose_ties(std::size_t count, std::span<const Tie> ties,
                             std::span<const int> among, int axis);

/// One for each dataset.
std::vector<Path> best_paths(std::size_t count, std::span<const Tie> ties,
                             std::span<const int> chosen, int axis);

/// Each dataset's position less that of the earliest of its group, by least squares. Ties that the
/// others outvote leave `chosen`.
std::vector<double> solve_shifts(std::size_t count, std::span<const Tie> ties,
                                 std::vector<int>& chosen, int axis);

}  // namespace undrift::ties
