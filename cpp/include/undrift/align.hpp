// Several files of one experiment in one set of coordinates. Lengths are nm.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "undrift/drift.hpp"
#include "undrift/error.hpp"
#include "undrift/localizations.hpp"
#include "undrift/options.hpp"

namespace undrift {

/// How the optics of one colour differ from those of the first file's. What this colour shows at
/// p, the first shows at the same moment at `linear`(p - `shift`).
struct ColourMap {
  LinearMap linear;
  std::array<double, 3> shift{};
  /// The RMS error of a mapped position, over the field on which it was measured.
  std::array<double, 3> standard_error{};
};

/// One file of an experiment: a part of a movie, a round, or a colour.
struct Acquisition {
  Localizations locs;
  /// For errors and reasons. Without one it is "file 1", "file 2" and so on.
  std::string name;
  /// These take the place of those in Options.
  std::optional<std::int64_t> first_frame;
  std::optional<std::int64_t> last_frame;
  /// From an earlier alignment, such as that of a bead slide. Its matrix is used, and none is
  /// fitted. Its shift holds only where the files were imaged together, since the stage may move
  /// between any others. The first file takes none.
  std::optional<ColourMap> map;
  /// In place of those in Options, for a table without frames.
  std::optional<double> first_time{};
  std::optional<double> last_time{};
};

/// How far a file may be reshaped to fit the first.
enum class MapKind {
  shift,
  similarity,  ///< also a magnification and a rotation
  affine,
};

struct Alignment {
  /// Use ties of this kind only. `together` also declares that the files were imaged together,
  /// frame for frame, and keeps their beads. By default, each pair of files is tied by the best
  /// kind that it has.
  std::optional<Tie::Kind> tie;
  /// By default, the simplest that the evidence allows.
  std::optional<MapKind> map;
};

struct Aligned {
  /// One for each file. `apply` removes the file's drift and puts it in the first file's
  /// coordinates: `values` include the shift to the first file, `map` the rest, and
  /// `standard_error` the error of both. A file that nothing ties to the first is "unreliable", and
  /// its trace carries on from the end of the file before. So does z alone, with wide error bars
  /// and a reason, where no tie holds z. The verdict is "no-drift" only if nothing is moved.
  std::vector<Drift> drifts;
  /// Every tie that was found, ascending in `between`. A pair may have several kinds.
  std::vector<Tie> ties;
  /// One for each file, for Acquisition::map. The shift takes the stage to have stood still between
  /// files that were not imaged together, as it should on a bead slide.
  std::vector<ColourMap> maps;
};

/// Estimates the drift of each file as `estimate` does, and ties the files to each other. They must
/// be in the order of their acquisition. Options::zero chooses the zero of the first file's trace.
/// Files may differ in whether they have z, which is then that of the first file that has it.
///
/// The progress callback sees the stages of `estimate` for each file in turn, with `done` over all
/// files, and then "aligning". Throws Error for fewer than two files, for the same rows twice, and
/// with the file's name for any table that `estimate` refuses, such as an empty one.
UNDRIFT_API Aligned align(std::span<const Acquisition> files, const Alignment& alignment = {},
                          const Options& options = {});

}  // namespace undrift
