// The discrete Fourier transform.
#pragma once

#include <complex>
#include <numbers>
#include <utility>
#include <vector>

namespace undrift {

/// values[k] becomes the sum over j of values[j] * exp(-2 pi i j k / size), for a power of two.
inline void fourier_transform(std::vector<std::complex<float>>& values) {
  const std::size_t size = values.size();
  std::vector<std::complex<float>> turns(size / 2), next(size);
  const std::complex<double> step =
      std::polar(1.0, -2 * std::numbers::pi / static_cast<double>(size));
  std::complex<double> turn = 1;
  for (std::complex<float>& entry : turns)
    entry = std::complex<float>(std::exchange(turn, turn * step));
  // Stockham's order, which needs no reversal of bits.
  for (std::size_t run = 1; run < size; run *= 2) {
    for (std::size_t first = 0; first < size / 2; first += run) {
      const std::complex<float> by = turns[first];
      for (std::size_t i = first; i < first + run; ++i) {
        const std::complex<float> odd = values[i] - values[i + size / 2];
        next[first + i] = values[i] + values[i + size / 2];
        next[first + i + run] = {odd.real() * by.real() - odd.imag() * by.imag(),
                                 odd.real() * by.imag() + odd.imag() * by.real()};
      }
    }
    std::swap(values, next);
  }
}

}  // namespace undrift
