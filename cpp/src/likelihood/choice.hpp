// Chooses the kernel that gets the most information out of the blinks.
#pragma once

#include "data/blinks.hpp"
#include "data/field.hpp"
#include "data/movie.hpp"
#include "data/trace.hpp"
#include "likelihood/information.hpp"
#include "likelihood/kernel.hpp"
#include "runtime/job.hpp"

namespace undrift {

struct Choice {
  Kernel kernel;
  /// Over x and y.
  Information information;
  /// The blinks that it was made on, with their edges marked.
  Cloud sample;
  /// Whether that was a small one, which only serves for a first step.
  bool is_rough = false;
  /// The number of blinks that it took.
  double needed = 0;
};

/// Which blinks see each other.
enum class Lags {
  /// All but those within the bursts in which dyes and proteins flicker.
  any,
  /// The same, with more weight on those close in time, which are often one dye's repeats.
  short_first,
  /// Only those a good part of the movie apart, which share a structure and seldom a molecule.
  long_only,
};

/// A `rough` choice may do where the structure is clear, and the kernel will be chosen again.
enum class Care { full, rough };

/// The kernel of step 0, with no background chosen.
Kernel narrowest_kernel(const Movie& movie, const Cloud& cloud, Lags lags = Lags::any);

/// `cloud` is corrected by `trace`. The search starts from `previous` if there is one.
Choice choose_kernel(const Movie& movie, const Field& field, const Cloud& cloud, const Trace& trace,
                     const Choice* previous, const Job& job, Lags lags = Lags::any,
                     Care care = Care::full);

}  // namespace undrift
