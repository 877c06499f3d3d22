// From a trace to the result that users get.
#pragma once

#include "data/movie.hpp"
#include "data/trace.hpp"
#include "runtime/job.hpp"
#include "undrift/drift.hpp"
#include "undrift/options.hpp"
#include "verdict/finding.hpp"

namespace undrift {

/// A trace with no drift becomes zero, and what it showed becomes part of its error.
Verdict decide(const Movie& movie, Finding& finding);

/// Gives a finding its verdict, its reasons and its zero.
Drift pronounce(const Movie& movie, Finding finding, const Options& options);

/// The evidence on a trace that was made without it. A copy is refined and examined, and the error
/// bars widen wherever that contradicts the trace.
Finding cross_check(const Movie& movie, Trace trace, Job& job);

}  // namespace undrift
