// Corrections for the slowest motion, and the noise as disjoint parts of the field show it.
//
// A blink is compared with neighbours that were seen at other times. Where those are close in time,
// as a dye's own repeats are, slow drift moves them together and the gradient hardly feels it. Both
// the Newton step and the error bars must then be larger for the slow cosines of the trace.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "data/movie.hpp"
#include "likelihood/choice.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// Time as the share of localizations seen so far, which starts again at each seam.
class Phases {
 public:
  static constexpr int bins_per_epoch = 256;

  Phases(const Movie& movie, std::span<const int> seams);

  [[nodiscard]] int epochs() const { return epochs_; }
  [[nodiscard]] int frames() const { return static_cast<int>(phase_.size()); }
  /// The first frame that lies in this bin or a later one.
  [[nodiscard]] int first_frame(int bin) const;
  /// In bins, counted on through the epochs.
  [[nodiscard]] float at(int frame) const { return phase_[frame]; }

 private:
  std::vector<float> phase_;
  int epochs_;
};

/// The share of the curvature that is left for cosines of 1, 2, 4, ... half periods.
using Response = std::array<double, 6>;

/// Moves the sample's blinks along each cosine, and measures how their gradients answer.
Response measure_response(const Choice& choice, int dims, const Phases& phases, const Job& job);

/// How many equal, independent errors would scatter as those of a trace with this `freedom` do.
/// It is far less where the slowest cosines hold most of the error.
double effective_freedom(const Response& response, double freedom);

/// One axis's gradients, summed by part of the field and by phase.
class PartSums {
 public:
  static constexpr int parts = 32;

  /// The summed lateral curvature of each part.
  using Curvatures = std::array<double, parts>;

  PartSums(int epochs, const Curvatures& curvatures)
      : cells_(epochs * Phases::bins_per_epoch * parts), curvatures_(curvatures) {}

  /// Threads may add to different bins at once.
  void add(int bin, int part, float gradient, float stiffness) {
    cells_[bin * parts + part] += {gradient, gradient * gradient, stiffness};
  }

  /// How many times larger the parts' disagreement is than independent blinks would make it, over
  /// runs of which there are about `runs` in an epoch.
  [[nodiscard]] double excess_noise(double runs) const;

  /// The same for the cosines of Response, by octave.
  [[nodiscard]] Response slow_noise() const;

 private:
  struct Cell {
    double gradient = 0, squares = 0, stiffness = 0;

    void operator+=(const Cell& other) {
      gradient += other.gradient;
      squares += other.squares;
      stiffness += other.stiffness;
    }
  };
  using Run = std::array<Cell, parts>;

  // The runs of `bins` bins, with what the parts have in common taken out.
  [[nodiscard]] std::vector<Run> disagreement(int bins) const;

  std::vector<Cell> cells_;
  Curvatures curvatures_;
};

/// What the slow cosines add, in each frame, to the Newton step and to the variance.
struct SlowCorrection {
  std::vector<double> step, variance;
};

/// `score` and `information` are per frame; `noise` is relative to `information`.
SlowCorrection correct_slow_modes(const Phases& phases, std::span<const double> score,
                                  std::span<const double> information, const Response& response,
                                  const Response& noise, double freedom);

}  // namespace undrift
