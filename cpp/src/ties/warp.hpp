// The displacement between two images, fitted to what each place in them says.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "ties/dataset.hpp"
#include "undrift/align.hpp"

namespace undrift::ties {

/// What lies at p in the later image lies at p - (offset + slope p) in the earlier.
struct Warp {
  Point offset{};
  Matrix2 slope{};

  [[nodiscard]] Point operator()(double x, double y) const {
    const Point part = times(slope, x, y);
    return {offset[0] + part[0], offset[1] + part[1]};
  }

  /// The linear part of the map from the later to the earlier.
  [[nodiscard]] Matrix2 matrix() const {
    return {{{1 - slope[0][0], -slope[0][1]}, {-slope[1][0], 1 - slope[1][1]}}};
  }

  /// The place in the later that lies at x and y in the earlier.
  [[nodiscard]] Point undo(double x, double y) const {
    return times(inverse(matrix()), x + offset[0], y + offset[1]);
  }
};

/// Moves a blink by `times` the displacement at its place.
inline void displace(Blink& blink, const Warp& warp, double times) {
  const Point moved = warp(blink.position[0], blink.position[1]);
  for (int axis = 0; axis < 2; ++axis)
    blink.position[axis] += static_cast<float>(times * moved[axis]);
}

/// A bead, or a patch of an image, whose error is independent of the others'. Up to a factor, its
/// log-likelihood for a displacement u is score u - u curvature u / 2.
struct Place {
  Point at{};
  Point score{};
  Matrix2 curvature{};
};

struct WarpFit {
  Warp warp;
  /// nm² of the displacement, averaged over the field. It includes what a richer map than the
  /// chosen one would have explained.
  Point variance{};
};

/// Which maps may be fitted. Between the two, a richer one must be evident.
struct MapRange {
  MapKind least = MapKind::shift;
  MapKind most = MapKind::affine;
};

/// The places' scatter sets the errors, but their log-likelihood is never taken to be sharper than
/// it is when divided by `least_dispersion`. Empty if they do not fix a shift.
std::optional<WarpFit> fit_warp(std::span<const Place> places, const Field& field, MapRange range,
                                double least_dispersion);

/// nm²: the mean square of the smooth displacement that `warp` leaves at the places, beyond their
/// noise and a common shift. It is 0 unless it is evident.
Point misfit_variance(std::span<const Place> places, const Field& field, const Warp& warp);

/// What one kind of evidence says about two datasets.
struct PairTie {
  /// `between` holds their indices. `shift` is the later's position less the earlier's, at the
  /// origin.
  Tie tie;
  Matrix2 slope{};
  /// Otherwise it is only listed.
  bool serves = true;

  PairTie(Tie::Kind kind, const WarpFit& fit);

  void allow_for_misfit(Point misfit);
  void tie_z(double shift, double variance);
  [[nodiscard]] Warp warp() const { return {{tie.shift[0], tie.shift[1]}, slope}; }
};

}  // namespace undrift::ties
