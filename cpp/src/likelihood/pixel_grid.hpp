// The camera's grid of pixels, where it shows in the localizations.
//
// The sample knows nothing of the grid, so its positions within the pixel are uniform. Two faults
// spoil that, and each has its own remedy: fits to noise lie at the pixels' centres, and a poor
// fitter pulls true positions toward them.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "data/field.hpp"
#include "data/linked.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct PixelGrid {
  double pitch = 0;
  /// Of x and y: where in the pixel the localizations crowd, in pixels.
  std::array<double, 2> centre{};
  /// How far they do, from 0 to 1: the modulus of the mean of exp(2 pi i position / pitch).
  double contrast = 0;
  /// A row that is near the centre in x is so in y too, more often than by chance. False fits do
  /// that; a pull on each axis does not.
  bool has_false_fits = false;
  /// The scatter within blinks has the same period, as under locking.
  bool narrows_blinks = false;
};

/// A period that the raw x and y share. A lattice in the sample can have one too.
std::optional<PixelGrid> find_pixel_grid(const Movie& movie, const Field& field, const Job& job);

/// The contrast at this pitch, once the positions are corrected by `trace`.
double corrected_contrast(const Movie& movie, double pitch, const Trace& trace);

/// The remedy for false fits: the rows that are left once the crowded parts of the pixel are
/// thinned to the level of the rest.
std::vector<Row> thin_pixel_centres(const Movie& movie, const PixelGrid& grid);

/// The remedy for pixel locking: maps the position within the pixel to its rank.
void unlock_from_pixels(Movie& movie, const PixelGrid& grid);

/// The contrast of the blinks that match others far away in time, or 0 if it could be chance. No
/// sample's structure lies at the pixels' centres. `linked` is left holding its raw blinks.
double lasting_contrast(LinkedMovie& linked, const PixelGrid& grid, const Job& job);

}  // namespace undrift
