// Newton's method for a deformation: the blinks' scores are projected on modes in space, and each
// mode's course in time goes through the stage's smoother.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "data/linked.hpp"
#include "data/trace.hpp"
#include "likelihood/cells.hpp"
#include "likelihood/modes.hpp"
#include "runtime/job.hpp"
#include "series/measurements.hpp"
#include "undrift/deformation.hpp"

namespace undrift {

/// Positions count from the movie's origin here, and frames from 0.
class DeformationFit {
 public:
  /// Without a `model`, each step takes the richest from which held-out molecules gain.
  DeformationFit(const LinkedMovie& linked, int dims, std::optional<Model> model);

  /// `cloud` holds blinks that are corrected by `trace` alone. Returns the RMS move, in nm and in
  /// standard errors.
  std::array<double, 2> step(const Cloud& cloud, const Trace& trace, const Kernel& kernel,
                             const Job& job);

  /// Takes the deformation so far out of such blinks.
  [[nodiscard]] Cloud straightened(Cloud cloud, const Trace& trace, const Job& job) const;

  /// Hands the translation that the steps have found to `trace`, and returns the rest.
  Deformation release_translation(Trace& trace);

  /// Adds the mean variance of the deformation over the field.
  void add_variance(Trace& trace) const;

 private:
  struct Course {
    /// For each period.
    std::vector<double> value, variance;
  };

  [[nodiscard]] Course smooth(const Measurements& measured, bool fades) const;
  [[nodiscard]] double at_knot(const std::vector<double>& by_period, std::size_t knot,
                               bool goes_on) const;
  [[nodiscard]] Deformation assemble() const;

  const LinkedMovie& linked_;
  int dims_;
  std::optional<Model> fixed_;
  /// The models of the last step: of x and y, and of z.
  std::array<Model, 2> richest_{Model::rigid, Model::rigid};
  CellGrid grid_;
  /// The periods that hold rows, and their shares of the rows.
  std::vector<int> lit_;
  std::vector<double> shares_;
  std::vector<Mode> modes_;
  std::vector<Course> courses_;
  /// The shapes, the knots and the model; and the same with the coefficients so far.
  Deformation deformation_, current_;
};

/// Takes a deformation out of the movie's positions.
void straighten(const Deformation& deformation, Movie& movie, const Job& job);

}  // namespace undrift
