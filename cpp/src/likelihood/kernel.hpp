// The image as a sum of kernels, and what it says about one blink.
//
// Blink i sees the density f = sum over j of K(y_i - y_j), where K has the variance
// v_i + v_j + blur^2. Its log-likelihood is log(b^p + f^p) / p, with the background b and p = 1, or
// p = 4 to flatten the noise in a dense background.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kernels/dispatch.hpp"
#include "runtime/numbers.hpp"

namespace undrift {

struct Kernel {
  /// A kernel's squared radius, over its variance per axis.
  static constexpr float reach_per_variance = 12;
  /// The integral of K over the plane.
  static constexpr float mass = 0.62831853F;

  /// The variance of the difference of two typical blinks, and of two poor ones, in nm².
  float typical_variance = 1;
  float poor_variance = 1;
  /// Each step doubles the typical kernel's variance.
  int step = 0;
  float background = 1;
  bool flatten = false;
  /// Blinks within this many frames of each other share their error, and do not see each other.
  float blind_frames = 0;
  /// A neighbour within this many frames is likelier to be the same molecule, and counts more.
  float near_frames = 0;

  /// Twice for a kernel of a molecule's size, and less as the kernel turns to the structure.
  [[nodiscard]] float near_weight() const { return 1 + std::ldexp(1.0F, -step); }

  [[nodiscard]] float blur_variance() const {
    return typical_variance * (std::ldexp(1.0F, step) - 1);
  }
  /// Of one blink. A long one is less precise than its rows suggest, and a few would outweigh the
  /// rest.
  [[nodiscard]] float least_variance() const { return typical_variance / 16; }
  [[nodiscard]] float width() const { return std::sqrt(typical_variance + blur_variance()); }
  [[nodiscard]] float radius() const {
    return std::sqrt(reach_per_variance * (poor_variance + blur_variance()));
  }

  /// How far a blink at density f counts: f^p / (b^p + f^p).
  [[nodiscard]] float belief(float density) const { return odds(density) / (1 + odds(density)); }
  /// Bounded only to stay a float. A lower bound would hide how much sharper one image is than
  /// another.
  [[nodiscard]] float odds(float density) const {
    const float ratio = std::min(density * (1 / background), 1e6F);
    return flatten ? square(square(ratio)) : ratio;
  }

  /// The curvature of the log-likelihood is belief * (-f''/f + this * (f'/f)^2).
  [[nodiscard]] float slope_share(float belief) const {
    return 1 - (flatten ? 4.0F : 1.0F) * (1 - belief);
  }

  [[nodiscard]] std::vector<float> log_likelihoods(std::vector<float> densities) const {
    for (float& density : densities) density = 1 + odds(density);
    kernels().take_logarithms(densities.data(), densities.size(), flatten ? 0.25F : 1);
    return densities;
  }
};

/// The density at one blink, and its derivatives divided by it.
struct View {
  float density;
  /// Below 1 for a blink so imprecise that its kernel had to be cut short; 0 at an edge.
  float trust;
  std::array<float, 3> slope;
  std::array<float, 2> stiffness;
  /// -f''/f: xx, yy, zz, xy.
  std::array<float, 4> peak;
};

/// The gradient of a blink's log-likelihood in its position, and the negated second derivatives.
struct Pull {
  std::array<float, 3> gradient;
  /// An always positive stand-in for the curvature: lateral, axial.
  std::array<float, 2> stiffness;
  /// xx, yy, zz, xy.
  std::array<float, 4> curvature;
  /// See Kernel::belief; the weight is that times the view's trust.
  float belief, weight;

  Pull() = default;
  Pull(const View& view, const Kernel& kernel)
      : belief(kernel.belief(view.density)), weight(belief * view.trust) {
    const float share = kernel.slope_share(belief);
    for (int axis = 0; axis < 3; ++axis) {
      gradient[axis] = weight * view.slope[axis];
      curvature[axis] = weight * (view.peak[axis] + share * square(view.slope[axis]));
    }
    curvature[3] = weight * (view.peak[3] + share * view.slope[0] * view.slope[1]);
    stiffness = {weight * view.stiffness[0], weight * view.stiffness[1]};
  }

  [[nodiscard]] float lateral_curvature() const { return curvature[0] + curvature[1]; }
};

}  // namespace undrift
