#include "verdict/tied.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "data/clock.hpp"
#include "runtime/numbers.hpp"
#include "verdict/reasons.hpp"
#include "verdict/result.hpp"

namespace undrift {
namespace {

// In precisions: the standard error of a file that nothing ties.
constexpr double untied_error = 100;
// In axial precisions: by how much the focus is taken to change where nothing ties z.
constexpr double untied_focus = 10;
// nm: a map with less error than this was not measured.
constexpr double least_measured_error = 0.01;

constexpr const char* z_rule =
    "Only beads or the same sites can tie z, since two targets may lie at different heights. ";

std::string means_of(const Tie& tie) {
  switch (tie.kind) {
    case Tie::Kind::sites:
      return "the same sites seen again";
    case Tie::Kind::beads:
      return tie.count == 1 ? "a lone bead, which nothing could confirm to be stuck"
                            : std::to_string(tie.count) + " beads";
    case Tie::Kind::structure:
      return "the structure that both show";
    case Tie::Kind::together:
      return "the cameras' own register";
  }
  return {};
}

std::string describe(const LinearMap& map) {
  const auto& [top, bottom] = map.matrix;
  const double scale = std::sqrt(std::abs(top[0] * bottom[1] - top[1] * bottom[0]));
  const double degrees =
      std::atan2(bottom[0] - top[1], top[0] + bottom[1]) * 180 / std::numbers::pi;
  return "It is reshaped to fit, with a change of scale by " + to_text(100 * (scale - 1)) +
         "% and a turn by " + to_text(degrees) + " degrees.";
}

void explain_footing(const Footing& footing, std::vector<std::string>& reasons) {
  if (footing.tie) {
    const double error = std::sqrt(std::max(footing.variance[0], footing.variance[1]));
    const std::string tied = "It is tied to " + footing.partner + " by " + means_of(*footing.tie);
    if (footing.unmeasured_offset) {
      reasons.push_back(
          tied +
          ". Beads, or a map from a bead slide, would measure the offset between the cameras.");
    } else {
      reasons.push_back(tied + ", and lies in the coordinates of " + footing.first + " to " +
                        to_text(error) + " nm.");
    }
  }
  if (!footing.shares_with.empty()) {
    reasons.push_back("It was imaged together with " + footing.shares_with +
                      ", and they share one trace.");
  }
  if (!footing.map.is_identity()) reasons.push_back(describe(footing.map));
  if (footing.z_untied && footing.tie) {
    reasons.push_back(std::string(z_rule) +
                      "Here z carries on from the end of the file before, with wide error bars.");
  }
}

std::string why_untied(const Footing& footing) {
  if (!footing.first_trusted) {
    return "It cannot be tied to " + footing.first +
           ", whose own trace is unreliable. Put a file first that can be corrected alone.";
  }
  return "Nothing ties it to " + footing.first +
         ": no beads, sites or structure match, directly or through other files. Its trace "
         "carries on from the file before. Check that the field is the same, or add beads. If the "
         "files were imaged at the same time, name the tie \"together\".";
}

// Takes out what the file alone said of its error.
void retract_error(Drift& drift) {
  std::vector<std::string> stated;
  for (int axis = 0; axis < drift.dims; ++axis) state_error(drift, axis, stated);
  std::erase_if(drift.reasons,
                [&](const std::string& reason) { return std::ranges::count(stated, reason) > 0; });
}

}  // namespace

Drift pronounce_tied(Drift alone, Trace trace, const Footing& footing) {
  Drift drift = std::move(alone);
  const bool shares = !footing.shares_with.empty();
  const bool untied = !footing.first.empty() && !footing.tie;
  const bool trusted = drift.verdict != Verdict::unreliable || shares;
  if (trusted && drift.verdict == Verdict::unreliable) drift.reasons.clear();
  if (trusted) retract_error(drift);
  if (drift.blind_z && footing.shares_z) {
    drift.blind_z = false;
    std::erase(drift.reasons, blind_z_reason);
  }

  bool moves = !footing.map.is_identity() || drift.deformation.model != Model::rigid;
  int worst = 0;
  for (int axis = 0; axis < drift.dims; ++axis) {
    const bool carried = axis == 2 && (footing.z_untied || drift.blind_z);
    double added = footing.variance[axis];
    if (untied) added += square(untied_error * drift.precision[axis]);
    if (axis == 2 && footing.z_untied) added += square(untied_focus * drift.precision[axis]);
    double& rms = drift.rms_standard_error[axis];
    if (shares && (axis < 2 || footing.shares_z)) rms = std::sqrt(footing.shared_variance[axis]);
    rms = std::sqrt(square(rms) + added);
    for (double& variance : trace.variance[axis]) variance += added;
    moves |= std::ranges::any_of(trace.value[axis], [](double value) { return value != 0; });
    if (!carried &&
        rms / drift.precision[axis] > drift.rms_standard_error[worst] / drift.precision[worst]) {
      worst = axis;
    }
  }
  Drift placed = to_drift(trace, drift.first_frame, drift.precision);
  for (std::size_t i = 0; i < placed.values.size(); ++i) {
    placed.values[i] = trace.value[i % drift.dims][i / drift.dims];
  }
  drift.values = std::move(placed.values);
  drift.standard_error = std::move(placed.standard_error);
  drift.jumps = std::move(placed.jumps);
  drift.map = footing.map;
  if (!trusted) return drift;

  const bool good = drift.rms_standard_error[worst] < tolerable_error * drift.precision[worst];
  drift.verdict = untied || !good ? Verdict::unreliable : moves ? Verdict::ok : Verdict::no_drift;
  std::vector<std::string> reasons;
  if (untied) {
    reasons.push_back(why_untied(footing));
  } else {
    state_error(drift, worst, reasons);
    if (footing.unmeasured_offset && drift.verdict != Verdict::unreliable) {
      reasons[0].pop_back();
      reasons[0] += ", but that excludes the offset between the cameras, which was not measured.";
    }
  }
  explain_footing(footing, reasons);
  drift.reasons.insert(drift.reasons.begin(), reasons.begin(), reasons.end());
  return drift;
}

bool assumes_register(const Tie& tie) {
  return tie.kind == Tie::Kind::together &&
         std::max(tie.standard_error[0], tie.standard_error[1]) < least_measured_error;
}

void explain_unknown_timing(const std::string& other, double doubt, Drift& drift) {
  if (drift.verdict == Verdict::unreliable || doubt < drift.precision[0]) return;
  drift.reasons.push_back(
      "Its drift is like that of " + other +
      ", but too smooth to tell whether they were imaged together. That does not affect these "
      "files, but as a colour map its shift is uncertain by " +
      to_text(doubt) + " nm. If they were, name the tie \"together\".");
}

void explain_turns(const Movie& movie, const Turns& turns, Drift& drift) {
  const std::vector<Tie>& ties = drift.channel_ties = turns.ties;
  const auto first = std::ranges::find_if(ties, &Tie::used);
  if (first == ties.end() || drift.verdict == Verdict::unreliable) return;
  drift.reasons.push_back(std::string(movie.channels > 1
                                          ? "Channels that take turns"
                                          : "Parts between which the beads were lost") +
                          " are tied to each other, first at " +
                          moment_text(movie, first->between[1]) + " by " + means_of(*first) + ".");
  if (turns.focus_variance.empty() || drift.blind_z) return;
  for (std::size_t t = 0; t < drift.frames(); ++t) {
    double& error = drift.standard_error[3 * t + 2];
    error = std::sqrt(square(error) + turns.focus_variance[t]);
  }
  drift.rms_standard_error[2] =
      std::sqrt(square(drift.rms_standard_error[2]) + turns.mean_focus_variance);
  drift.reasons.push_back(std::string(z_rule) +
                          "Here z is joined smoothly at the change, and is uncertain by " +
                          to_text(drift.rms_standard_error[2]) + " nm.");
}

}  // namespace undrift
