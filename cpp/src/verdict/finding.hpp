// A trace with the evidence for and against it.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "data/linked.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "likelihood/kernel.hpp"
#include "refine/refine.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// What stands against a trace, whatever its error bars say.
struct Objections {
  /// No structure was seen to last from one part of the movie to another.
  bool no_structure = false;
  /// The structure says nothing along some lateral direction, or along z.
  bool no_lateral_detail = false;
  bool no_axial_detail = false;
  /// Frames across which the image does not carry over.
  std::optional<Interval> broken;
  /// Jumps across which the sample matches itself at more than one size.
  std::vector<int> ambiguous_jumps;
  /// The trace was still moving after the last pass.
  bool unsettled = false;
  /// Much of what was matched stands still with the camera.
  bool held_by_camera = false;

  [[nodiscard]] bool any() const {
    return no_structure || no_lateral_detail || no_axial_detail || broken ||
           !ambiguous_jumps.empty() || unsettled || held_by_camera;
  }
};

struct Finding {
  Trace trace;
  Objections objections;
  /// Frames that match nothing, ascending.
  std::vector<Interval> unmatched;
  /// See LinkedMovie.
  std::vector<int> seams;
  /// The error bars rest on small errors about the right peak, and that is not assured.
  bool thin = false;
  /// Other starts are still to be tried.
  bool provisional = false;
  /// Some places stand still with the camera.
  bool has_still_places = false;
  /// The image is so few and so small structures that they could be noisy pixels.
  bool may_be_pixels = false;
  /// The share of the drift that rims or uneven light may hide. It is in the error bars.
  double held_back = 0;
  /// nm² per axis: motion of the sample's parts against each other. It is in the error bars.
  std::array<double, 3> unremoved{};
  /// These count from the movie's origin and first frame.
  Deformation deformation;
  std::vector<Region> loose_regions;
  /// See Rigidity.
  std::vector<Region> suspects;
  /// z is left as it is.
  bool blind_z = false;
  /// The share of the localizations that lie at the edge of the field.
  double edge_share = 0;
  /// The effective degrees of freedom of the trace's error per axis, where they are known.
  double freedom = 0;
  Kernel kernel;

  /// Raises `unremoved`, and the error bars with it.
  void allow_for_deformation(const std::array<double, 3>& motion);

  [[nodiscard]] int judged_axes() const { return blind_z ? 2 : trace.dims(); }
};

/// Gathers the evidence from the trace alone. `linked` is as `refine` left it.
Finding examine(const LinkedMovie& linked, const Refined& refined, const Job& job);

/// For a movie in which a search saw no structure. A trace that was fitted to it would be noise.
Finding nothing_found(const LinkedMovie& linked);

/// The findings on the `epochs` of a movie, as one. None may have objections.
Finding join_epochs(const Movie& movie, std::span<const Interval> epochs,
                    std::span<const Finding> parts);

/// In precisions: the RMS distance beyond which two traces see different peaks.
constexpr double distinct_traces = 1.5;

/// The camera's marks can capture a trace, and then look just like a sample that hardly moves.
bool may_be_captured(const Movie& movie, const Trace& trace);

/// Whether the trace is within its own error of standing still.
bool stands_still(const Movie& movie, const Finding& finding);

/// Whether the error in z is too large for the trace to be of use.
bool z_is_unknown(const Movie& movie, const Trace& trace);

/// Whether x and y might fare better without z.
bool z_is_in_doubt(const Movie& movie, const Finding& finding);

/// `lateral` is a finding on the movie without z. It is taken, with a z of zero and error bars to
/// match, if z shows nothing or spoils x and y.
Finding choose_axes(const Movie& movie, Finding whole, Finding lateral);

}  // namespace undrift
