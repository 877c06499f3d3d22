#include "series/restraint.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "runtime/numbers.hpp"
#include "series/kalman.hpp"

namespace undrift {
namespace {

// The share of the rows' variance that a trace may soak up, which narrows a site by 2%.
constexpr double tolerable_flattery = 0.04;
// The rows' noise is itself measured about the trace, and so comes out too small by up to this
// much.
constexpr double margin = 1.2;
// Motion on time scales under about this many times the trace's own counts as its fastest.
constexpr double slower = 10;

}  // namespace

void restrain(std::span<const Measurements> axes, const Motion& motion, std::size_t rows,
              Trace& trace) {
  for (int axis = 0; axis < trace.dims(); ++axis) {
    const double excess =
        margin * motion.whole_freedom[axis] - tolerable_flattery * static_cast<double>(rows);
    if (!(excess > 0)) continue;
    const Measurements& measured = axes[axis];
    const Roughness& own = motion.roughness[axis];
    MotionPrior calm = motion.prior();
    calm.roughness[0] = {own.walk / square(slower), own.bend / square(square(slower)), 0};
    std::vector<double>& value = trace.value[axis];
    std::vector<double> fast =
        std::move(kalman_smooth(axes.subspan(axis, 1), calm, Job())[0].value);
    // The two differ by an offset at each seam, which must not count as motion.
    std::vector<int> ends = motion.seams;
    ends.push_back(trace.frames());
    double squares = 1e-300;
    double products = 0;
    for (int begin = 0; const int end : ends) {
      double offset = 0;
      for (int t = begin; t < end; ++t) offset += (value[t] - fast[t]) / (end - begin);
      for (int t = std::exchange(begin, end); t < end; ++t) {
        const double smooth = std::exchange(fast[t], value[t] - offset - fast[t]);
        squares += measured.information[t] * square(fast[t]);
        products += measured.information[t] * fast[t] * (measured.value[t] - smooth - fast[t]);
      }
    }
    // Giving up a share s adds s^2 * squares + 2 s * products to the rows' chi-squared.
    const double share =
        std::min((std::sqrt(square(products) + squares * excess) - products) / squares, 1.0);
    for (int t = 0; t < trace.frames(); ++t) {
      value[t] -= share * fast[t];
      trace.variance[axis][t] += square(share * fast[t]);
    }
  }
}

}  // namespace undrift
