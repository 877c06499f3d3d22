// From a method's trace to the result that users get.
#pragma once

#include "data/movie.hpp"
#include "data/trace.hpp"
#include "methods/molecules.hpp"
#include "runtime/job.hpp"
#include "undrift/drift.hpp"
#include "undrift/options.hpp"

namespace undrift {

/// Gives a finding its verdict, its reasons and its zero.
Drift pronounce(const Movie& movie, Finding finding, const Options& options);

/// The same for the trace of another marker-free method. The molecules are asked for their own
/// evidence, and the error bars widen wherever that contradicts the trace.
Drift conclude(const Movie& movie, Trace trace, const Options& options, Job& job);

}  // namespace undrift
