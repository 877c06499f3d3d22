// BaSDI's EM on a grid: the likelihood of Eqs. 4 and 5 and the M-step of Eq. 11.
#pragma once

#include <span>
#include <vector>

#include "basdi/chain.hpp"
#include "basdi/image.hpp"
#include "data/movie.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct GridPoints {
  /// Bin k holds the points from bin_start[k] up to bin_start[k + 1].
  std::vector<GridPoint> points;
  std::vector<Row> bin_start;
  int layers = 1;
  /// Shifts and smoothing are along x alone; y only tells places apart. This is how z is done.
  bool flat = false;

  [[nodiscard]] std::size_t bins() const { return bin_start.size() - 1; }
  [[nodiscard]] std::span<const GridPoint> bin(std::size_t k) const {
    return std::span(points).subspan(bin_start[k], bin_start[k + 1] - bin_start[k]);
  }
};

/// How a point is scored against the image.
struct Scoring {
  /// For each layer, in points a pixel. The likelihood of a pixel is background + image.
  std::vector<float> background;
  /// Lets the image count only where it rises above the background; see refine/kernel.hpp.
  bool flatten = false;
  /// Takes the point's own share out of the image, which would otherwise hold it in place.
  bool leave_out = true;
  /// Scales the log-likelihood.
  float temperature = 1;
};

/// Fills the zeroed `out` with the log-likelihood of each shift, up to a constant. `own` is what
/// each of the points has put into the image, or is empty.
void add_log_likelihood(const Image& image, std::span<const GridPoint> points, const Patch& own,
                        const Scoring& scoring, Patch& out);

/// The M-step: the image becomes the sum, over all points, of their bin's posterior under a
/// Gaussian of `smoothing` pixels².
void maximize(const GridPoints& grid, std::span<const Patch> posteriors, double smoothing,
              Image& image, const Job& job);

}  // namespace undrift
