// The search for the shift between two images, over the whole field.
#pragma once

#include <complex>
#include <vector>

#include "ties/dataset.hpp"

namespace undrift::ties {

/// An image on a torus, in the Fourier domain and with equal power at every scale, so that neither
/// the lighting nor a few large objects make its correlogram.
class Spectrum {
 public:
  /// Cells along a side of the torus.
  static constexpr int size = 512;

  Spectrum(const Cloud& blinks, double cell);

  [[nodiscard]] const std::vector<std::complex<float>>& values() const { return values_; }

 private:
  std::vector<std::complex<float>> values_;
};

struct Peak {
  /// The later's position less the earlier's, up to whole turns around the torus.
  Point shift{};
  /// nm: the scale at which it was seen.
  double width = 0;
  /// Whether it also stands clear of the next peak.
  bool clear = false;
};

/// For a fine and a coarse scale, the one or two peaks that stand clear of all the rest, the higher
/// first. The rest are the measure of chance, so that a lattice makes no peak by its period alone.
std::array<std::vector<Peak>, 2> find_peaks(const Spectrum& earlier, const Spectrum& later,
                                            double cell);

}  // namespace undrift::ties
