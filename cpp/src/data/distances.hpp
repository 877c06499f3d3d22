// A histogram of the squared distances within pairs of points, and the peak at its start.
#pragma once

#include <vector>

namespace undrift {

/// Gaussian scatter of variance v per axis gives counts that fall as exp(-squared / 2v). Unrelated
/// points give level counts.
class Distances {
 public:
  /// Only squared distances below `most` are kept.
  explicit Distances(double most);

  void add(float squared);
  void operator+=(const Distances& other);
  [[nodiscard]] double count_within(double squared) const;

  /// A scale at which pairs stand out from their surroundings, by so many standard errors.
  struct Peak {
    double variance, significance;
  };
  /// Those of what these pairs have beyond the `control`, narrowest first.
  [[nodiscard]] std::vector<Peak> peaks_beyond(const Distances& control) const;
  /// The variance of the peak near a rough `variance`, fitted out to `reach` times the result.
  [[nodiscard]] double fit_peak(const Distances& control, double variance, double reach) const;

 private:
  [[nodiscard]] double edge(int bin) const;

  double most_;
  std::vector<int> counts_;
};

}  // namespace undrift
