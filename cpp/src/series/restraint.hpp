// Keeps a trace from making the image look sharper than the true drift would.
//
// A smoother soaks up one degree of freedom of the rows' own noise for each that it spends. With
// few rows to a frame and a stage that jitters, the posterior mean therefore flatters the sample.
#pragma once

#include <cstddef>
#include <span>

#include "data/trace.hpp"
#include "series/measurements.hpp"
#include "series/motion.hpp"

namespace undrift {

/// `trace` is what `motion` made of the measurements of `rows` rows. Gives up just enough of its
/// fastest motion, and puts that in its variance.
void restrain(std::span<const Measurements> axes, const Motion& motion, std::size_t rows,
              Trace& trace);

}  // namespace undrift
