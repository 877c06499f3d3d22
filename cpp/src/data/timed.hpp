// The two halves of load_movie: what times and visits need, and what any table in frames does.
#pragma once

#include <memory>
#include <span>

#include "data/clock.hpp"
#include "data/movie.hpp"

namespace undrift {

/// One clock for tables without frames that were recorded at the same time, each with its options.
std::shared_ptr<const Clock> shared_clock(std::span<const Localizations> tables,
                                          std::span<const Options> options, const Job& job);

/// load_movie for a table whose times and visits, if it has any, are dealt with.
Movie load_frames(const Localizations& locs, const Options& options, bool stated_is_least,
                  Job& job);

}  // namespace undrift
