#include "tracker/kernel_choice.hpp"

#include <algorithm>
#include <cmath>

namespace undrift::tracking {
namespace {

constexpr int probes_per_choice = 64;
// Another kernel must be this much better, so that the choice does not flicker.
constexpr double clear_lead = 1.15;
// Another kernel's sums take the place of the tracker's, so they must be as clear, or clear enough.
constexpr double enough_significance = 9;
// In standard errors: the best of so many kernels is lucky by about this much.
constexpr double luck = 3;

double information_per_row(const ScoreSums& sums) {
  return sums.lateral().value(-luck) / (sums.count + Information::tiny);
}

}  // namespace

void KernelChoice::update(double precision, float time, const Map& map, const Bounds& bounds) {
  // A localization is compared with blinks, which are more precise than it is.
  const auto variance = static_cast<float>(square(precision));
  base_.typical_variance = 1.5F * variance;
  base_.poor_variance = 2.1F * variance;
  const float area = std::max(bounds.area(), 100 * square(base_.radius()));
  base_.background = Kernel::mass * static_cast<float>(map.size() + 1) / area;
  base_.blind_frames = std::clamp(time / 4, 4.0F, 100.0F);
  usable_steps_ = 2;
  while (usable_steps_ < steps &&
         kernel(usable_steps_ * per_step).radius() <= bounds.widest_radius()) {
    ++usable_steps_;
  }
}

Kernel KernelChoice::kernel(int entry) const {
  constexpr std::array<float, backgrounds> ratios{0.4F, 1.3F, 4, 16, 64, 256};
  Kernel kernel = base_;
  kernel.step = entry / per_step;
  kernel.background *= ratios[entry % per_step / 2];
  kernel.flatten = entry % 2 == 1;
  return kernel;
}

void KernelChoice::probe(const Point& raw, const Point& corrected, float time, Map& map,
                         const Bounds& bounds) {
  ++probes_;
  for (int first = 0; first < usable_steps_ * per_step; first += per_step) {
    if (bounds.at_edge(raw, kernel(first).radius())) return;
    const View view = map.look(corrected, time, kernel(first));
    for (int entry = first; entry < first + per_step; ++entry) {
      sums_[entry].add({view, kernel(entry)});
    }
  }
}

void KernelChoice::choose(ScoreSums& sums, double map_size, double blink_length) {
  if (probes_ < probes_per_choice) return;
  probes_ = 0;
  const int before = chosen_;
  double best = clear_lead * information_per_row(sums_[chosen_]);
  for (int entry = 0; entry < usable_steps_ * per_step; ++entry) {
    const ScoreSums& other = sums_[entry];
    if (information_per_row(other) > best &&
        other.significance() >= std::min(sums.significance(), enough_significance)) {
      best = information_per_row(other);
      chosen_ = entry;
    }
  }
  if (chosen_ != before) sums = sums_[chosen_].repeated(blink_length);
  for (ScoreSums& other : sums_) other.forget((map_size_ + 1) / (map_size + 1));
  map_size_ = map_size;
}

}  // namespace undrift::tracking
