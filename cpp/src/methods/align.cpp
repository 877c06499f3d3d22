#include "undrift/align.hpp"

#include "undrift/estimate.hpp"

namespace undrift {

Aligned align(std::span<const Acquisition> files, const Alignment& /*alignment*/,
              const Options& options) {
  if (files.size() < 2) throw Error("aligning takes two files or more");
  Aligned aligned;
  for (const Acquisition& file : files) {
    Options own = options;
    own.first_frame = file.first_frame;
    own.last_frame = file.last_frame;
    Drift& drift = aligned.drifts.emplace_back(estimate(file.locs, own));
    if (aligned.drifts.size() == 1) continue;
    drift.verdict = Verdict::unreliable;
    drift.reasons.insert(drift.reasons.begin(), "Nothing ties it to the first file.");
  }
  aligned.maps.resize(files.size());
  return aligned;
}

}  // namespace undrift
