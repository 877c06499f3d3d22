// Whether two traces wander alike, beyond the smooth course that any two rounds may share.
#pragma once

#include <array>
#include <span>

namespace undrift::ties {

/// x and y over the same frames.
using Course = std::array<std::span<const double>, 2>;

/// The log of the Bayes factor for `other` being a measurement of `lead`, with a mean squared error
/// of `variance` per axis, against `lead` wandering at random.
double shared_wander(Course lead, Course other, double variance);

}  // namespace undrift::ties
