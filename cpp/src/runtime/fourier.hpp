// The discrete Fourier transform.
#pragma once

#include <complex>
#include <numbers>
#include <utility>
#include <vector>

namespace undrift {

/// Without the standard product's care for infinities, which keeps a loop from being vectorized.
inline std::complex<float> product(std::complex<float> a, std::complex<float> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// values[k] becomes the sum over j of values[j] * exp(-2 pi i j k / rows), for a power of two. If
/// a row has several `columns`, each is transformed by itself.
inline void fourier_transform(std::vector<std::complex<float>>& values, std::size_t columns = 1) {
  const std::size_t size = values.size();
  const std::size_t rows = size / columns;
  std::vector<std::complex<float>> turns(rows / 2), next(size);
  const std::complex<double> step =
      std::polar(1.0, -2 * std::numbers::pi / static_cast<double>(rows));
  std::complex<double> turn = 1;
  for (std::complex<float>& entry : turns)
    entry = std::complex<float>(std::exchange(turn, turn * step));
  // Stockham's order, which needs no reversal of bits.
  for (std::size_t run = columns; run < size; run *= 2) {
    for (std::size_t first = 0; first < size / 2; first += run) {
      const std::complex<float> by = turns[first / columns];
      for (std::size_t i = first; i < first + run; ++i) {
        const std::complex<float> odd = values[i] - values[i + size / 2];
        next[first + i] = values[i] + values[i + size / 2];
        next[first + i + run] = product(odd, by);
      }
    }
    std::swap(values, next);
  }
}

}  // namespace undrift
