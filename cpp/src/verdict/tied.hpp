// The verdict on a trace that ties have put in the coordinates of another.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "data/movie.hpp"
#include "data/trace.hpp"
#include "undrift/drift.hpp"

namespace undrift {

/// What a file's place among the others rests on. Strings are the names of files.
struct Footing {
  /// The last tie on the best path from the first file, and the file at its other end. Empty for
  /// the first file, and for one that no path reaches.
  std::optional<Tie> tie;
  std::string partner;
  /// nm², of the whole path.
  std::array<double, 3> variance{};
  /// The path takes two cameras to be in register, which the variance does not cover.
  bool unmeasured_offset = false;
  LinearMap map;
  /// The first file's name, unless this is it, and whether its own trace can be trusted.
  std::string first;
  bool first_trusted = true;
  /// Its z carries on from the file before.
  bool z_untied = false;
  /// A file whose trace it shares, whether that brought z, and the trace's mean variance.
  std::string shares_with;
  bool shares_z = false;
  std::array<double, 3> shared_variance{};
};

/// `alone` is the result for the file by itself. `trace` takes the place of its values, with its
/// offset kept, and does not yet hold the error of the tie.
Drift pronounce_tied(Drift alone, Trace trace, const Footing& footing);

/// Whether it rests on the cameras' own register, with no map that measured it.
bool assumes_register(const Tie& tie);

/// For a file that may have been imaged with `other` or after it, which leaves the shift between
/// their colours in doubt by `doubt` nm.
void explain_unknown_timing(const std::string& other, double doubt, Drift& drift);

/// What ties channels that were imaged in turn.
struct Turns {
  std::vector<Tie> ties;
  /// nm² for each frame, and its mean over the rows: the doubt about z where no tie holds it. It is
  /// not in the trace, since the verdict is about the other axes. Empty if there is none.
  std::vector<double> focus_variance;
  double mean_focus_variance = 0;
};

/// Lists the ties, with their reasons.
void explain_turns(const Movie& movie, const Turns& turns, Drift& drift);

}  // namespace undrift
