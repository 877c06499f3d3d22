#include "verdict/result.hpp"

#include <cmath>
#include <numeric>

#include "runtime/numbers.hpp"

namespace undrift {

Drift to_drift(const Trace& trace, std::int64_t first_frame, const std::array<double, 3>& precision,
               Zero zero) {
  Drift drift;
  drift.dims = trace.dims();
  drift.first_frame = first_frame;
  drift.precision = precision;
  for (const int frame : trace.jumps) {
    Jump jump{first_frame + frame, {}};
    double size = 0;
    for (int axis = 0; axis < drift.dims; ++axis) {
      jump.size[axis] = trace.value[axis][frame] - trace.value[axis][frame - 1];
      size += precision[axis] > 0 ? square(jump.size[axis] / precision[axis]) : 1;
    }
    if (size >= 1) drift.jumps.push_back(jump);
  }
  drift.values.resize(static_cast<std::size_t>(trace.frames()) * drift.dims);
  drift.standard_error.resize(drift.values.size());
  for (int axis = 0; axis < drift.dims; ++axis) {
    const std::vector<double>& value = trace.value[axis];
    double offset = zero == Zero::first ? value.front() : value.back();
    if (zero == Zero::mean) offset = std::reduce(value.begin(), value.end()) / trace.frames();
    for (std::size_t t = 0; t < value.size(); ++t) {
      drift.values[t * drift.dims + axis] = value[t] - offset;
      drift.standard_error[t * drift.dims + axis] = std::sqrt(trace.variance[axis][t]);
    }
  }
  return drift;
}

}  // namespace undrift
