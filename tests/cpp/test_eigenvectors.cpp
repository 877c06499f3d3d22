// Eigenvectors against their definition.
#include <random>
#include <vector>

#include "check.hpp"
#include "runtime/eigenvectors.hpp"

using namespace undrift;
using test::check_near;

TEST(the_eigenvectors_are_orthonormal_and_rebuild_their_matrix) {
  constexpr int size = 9;
  std::mt19937 random(1);
  std::normal_distribution<double> noise;
  std::vector<std::vector<double>> matrix(size, std::vector<double>(size));
  for (int i = 0; i < size; ++i) {
    // An even diagonal makes the first rotation one of 45 degrees.
    matrix[i][i] = 1;
    for (int j = 0; j < i; ++j) matrix[i][j] = matrix[j][i] = noise(random);
  }
  const std::vector<Eigenvector> found = eigenvectors(matrix);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) {
      double entry = 0;
      double product = 0;
      for (int k = 0; k < size; ++k) {
        entry += found[k].value * found[k].vector[i] * found[k].vector[j];
        product += found[i].vector[k] * found[j].vector[k];
      }
      check_near(entry, matrix[i][j], 1e-8);
      check_near(product, i == j ? 1 : 0, 1e-8);
    }
  }
}
