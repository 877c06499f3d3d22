// The eigenvectors of a small symmetric matrix, by Jacobi's rotations.
#pragma once

#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

namespace undrift {

struct Eigenvector {
  double value = 0;
  std::vector<double> vector;
};

/// In no particular order.
inline std::vector<Eigenvector> eigenvectors(std::vector<std::vector<double>> matrix) {
  const std::size_t size = matrix.size();
  std::vector<Eigenvector> found(size, {0, std::vector<double>(size)});
  double trace = 0;
  for (std::size_t i = 0; i < size; ++i) {
    found[i].vector[i] = 1;
    trace += std::abs(matrix[i][i]);
  }
  bool turned = true;
  for (int sweep = 0; sweep < 30 && std::exchange(turned, false); ++sweep) {
    for (std::size_t p = 0; p < size; ++p) {
      for (std::size_t q = 0; q < p; ++q) {
        if (!(std::abs(matrix[p][q]) > 1e-10 * trace)) continue;
        turned = true;
        const double angle = std::atan(2 * matrix[p][q] / (matrix[p][p] - matrix[q][q])) / 2;
        const double cosine = std::cos(angle);
        const double sine = std::sin(angle);
        const auto turn = [&](double& a, double& b) {
          b = cosine * b - sine * std::exchange(a, cosine * a + sine * b);
        };
        for (std::size_t k = 0; k < size; ++k) turn(matrix[p][k], matrix[q][k]);
        for (std::size_t k = 0; k < size; ++k) turn(matrix[k][p], matrix[k][q]);
        for (std::size_t k = 0; k < size; ++k) turn(found[p].vector[k], found[q].vector[k]);
      }
    }
  }
  for (std::size_t i = 0; i < size; ++i) found[i].value = matrix[i][i];
  return found;
}

}  // namespace undrift
