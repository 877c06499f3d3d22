// From a rigid estimate to the model that the sample calls for.
#pragma once

#include <optional>

#include "data/movie.hpp"
#include "runtime/job.hpp"
#include "undrift/deformation.hpp"
#include "verdict/finding.hpp"

namespace undrift {

/// `rigid` is a finding on `movie`. Where the sample deforms, or `model` says so, the deformation
/// is fitted and taken out of the movie's positions, and the molecules are followed again.
/// Otherwise both stay as they are.
Finding follow_deformation(Movie& movie, Finding rigid, std::optional<Model> model, Job& job);

/// Throws Error if the options ask another method than the default for more than a translation.
void require_rigid(const Options& options);

}  // namespace undrift
