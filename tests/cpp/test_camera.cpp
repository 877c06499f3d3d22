// The pieces of the camera's model against slow, obvious twins.
#include <cmath>
#include <complex>
#include <numbers>
#include <random>
#include <vector>

#include "check.hpp"
#include "data/linked.hpp"
#include "likelihood/pixel_grid.hpp"
#include "runtime/fourier.hpp"

using namespace undrift;
using test::check;
using test::check_near;

namespace {

// Uniform points, ten to a frame, after `spoil(x, y, channel, frame)` has changed each.
template <class Spoil>
Movie make_movie(const Spoil& spoil) {
  constexpr int rows = 30'000;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> anywhere(0, 8000);
  std::vector<double> x(rows), y(rows);
  std::vector<int> frame(rows), channel(rows);
  for (int i = 0; i < rows; ++i) {
    x[i] = anywhere(random);
    y[i] = anywhere(random);
    frame[i] = i / 10;
    spoil(x[i], y[i], channel[i], i);
  }
  const double precision = 10;
  Job job;
  return load_movie(
      {rows, frame.data(), {x.data(), y.data()}, {Column(&precision, 0)}, channel.data()}, {}, job);
}

}  // namespace

TEST(the_fourier_transform_is_the_sum_that_defines_it) {
  std::mt19937 random(1);
  std::normal_distribution<float> noise;
  std::vector<std::complex<float>> values(256);
  for (std::complex<float>& value : values) value = {noise(random), noise(random)};
  std::vector<std::complex<float>> fast = values;
  fourier_transform(fast);
  for (int k = 0; k < 256; ++k) {
    std::complex<double> sum;
    for (int j = 0; j < 256; ++j) {
      sum += std::complex<double>(values[j]) * std::polar(1.0, -2 * std::numbers::pi * j * k / 256);
    }
    check_near(std::abs(sum - std::complex<double>(fast[k])), 0, 1e-4);
  }
}

TEST(uniform_points_have_no_grid) {
  const Movie movie = make_movie([](double&, double&, int&, int) {});
  check(!find_pixel_grid(movie, Field(movie), Job()));
}

TEST(unlocking_undoes_a_pull_toward_the_centres) {
  const Movie clean = make_movie([](double&, double&, int&, int) {});
  Movie movie = make_movie([](double& x, double& y, int&, int) {
    for (double* at : {&x, &y}) *at += 8 * std::sin(2 * std::numbers::pi * *at / 117);
  });
  const PixelGrid grid = find_pixel_grid(movie, Field(movie), Job()).value_or(PixelGrid{});
  check_near(grid.pitch, 117, 0.1);
  check(!grid.has_false_fits);
  unlock_from_pixels(movie, grid);
  for (Row row = 0; row < movie.size(); ++row) {
    check_near(movie.origin[0] + movie.position[0][row], clean.origin[0] + clean.position[0][row],
               2.5);
  }
}

TEST(thinning_takes_the_share_of_false_fits) {
  const Movie movie = make_movie([](double& x, double& y, int&, int i) {
    if (i % 4 > 0) return;
    for (double* at : {&x, &y}) *at = 95 * std::round(*at / 95) + std::fmod(*at, 4.0);
  });
  const PixelGrid grid = find_pixel_grid(movie, Field(movie), Job()).value_or(PixelGrid{});
  check_near(grid.pitch, 95, 0.1);
  check(grid.has_false_fits);
  check_near(static_cast<double>(thin_pixel_centres(movie, grid).size()), 22'500, 500);
}

TEST(only_noisy_pixels_last_at_the_centres_after_thinning) {
  for (const int every : {1, 9}) {
    const Movie movie = make_movie([&](double& x, double& y, int&, int i) {
      if (i % 4 > 0) return;
      for (double* at : {&x, &y})
        *at = 95 * every * std::round(*at / (95 * every)) + std::fmod(*at, 30.0);
    });
    const PixelGrid grid{
        95, {(15 - movie.origin[0]) / 95, (15 - movie.origin[1]) / 95}, 0.25, true};
    const Movie thinned = movie.select(thin_pixel_centres(movie, grid));
    LinkedMovie linked(thinned, Job());
    const double contrast = lasting_contrast(linked, grid, Job());
    check(every > 1 ? contrast > 0.2 : contrast == 0);
  }
}

TEST(seams_are_found_despite_mislabelled_rows) {
  const Movie in_turn = make_movie(
      [](double&, double&, int& channel, int i) { channel = i % 97 == 0 ? i % 3 : i / 10'000; });
  check(LinkedMovie(in_turn, Job()).seams == std::vector{1000, 2000});
  const Movie together = make_movie([](double&, double&, int& channel, int i) { channel = i % 3; });
  check(LinkedMovie(together, Job()).seams.empty());
}
