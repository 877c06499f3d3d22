#include "verdict/reasons.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "data/clock.hpp"
#include "data/compare.hpp"
#include "runtime/numbers.hpp"

namespace undrift {
namespace {

using Reasons = std::vector<std::string>;

// In precisions: an error beyond this is no measurement.
constexpr double absurd_error = 100;

std::string percent(double share) {
  return share < 0.0005 ? "under 0.1%" : to_text(std::round(1000 * share) / 10) + "%";
}

std::string span_of(Interval frames, const Movie& movie) {
  return moments_text(movie, movie.first_frame + frames.begin, movie.first_frame + frames.end - 1);
}

// Tracking is named first where it is why too little is left.
void note_travel(const Movie& movie, Drift& drift) {
  constexpr double notable = 0.1;
  const double share =
      static_cast<double>(drift.left_out.travelling) / static_cast<double>(movie.table_rows);
  if (!(share > notable)) return;
  const std::string moving = percent(share) + " of the localizations are of molecules that travel";
  if (share > 0.5 && drift.verdict == Verdict::unreliable) {
    drift.reasons = {"This looks like tracking data: " + moving +
                     ", and their motion is not drift. Those at rest are too few to show the "
                     "drift; measure it on beads, or on a structure in another channel."};
  } else {
    drift.reasons.push_back(moving + ", as in tracking; those did not inform the trace.");
  }
}

void object(const Objections& objections, const Movie& movie, Reasons& reasons) {
  if (objections.no_structure) {
    reasons.emplace_back(
        "No structure can be recognized from one part of the movie to another, so the drift cannot "
        "be seen. Use more localizations (filter less, or take a larger field), or add beads.");
  }
  if (objections.no_lateral_detail) {
    reasons.emplace_back(
        "The sample looks the same along one direction, as parallel lines do, so drift along it "
        "cannot be seen. Take a larger field, or add beads.");
  }
  if (objections.held_by_camera) {
    reasons.emplace_back(
        "Much of the structure may stand still with the camera, as the rims of picked regions, "
        "noisy pixels, dust or uneven light do, and would hide the drift. Correct the whole field "
        "before picking, or "
        "add beads.");
  }
  if (objections.broken) {
    reasons.push_back(
        "Between " + span_of(*objections.broken, movie) +
        " the image stops matching itself. The stage may have moved far, or another "
        "target was imaged. Label each target as a channel, or split the movie there.");
  }
  if (!objections.ambiguous_jumps.empty()) {
    reasons.push_back("The sample jumped at " +
                      moment_text(movie, movie.first_frame + objections.ambiguous_jumps[0]) +
                      ", and is so regular that the jump could be longer or shorter by a period. "
                      "Split the movie there, or add beads.");
  }
  if (objections.unsettled) {
    reasons.emplace_back(
        "The estimate did not settle: the sample may deform, or move too fast for so few "
        "localizations a frame. Try a part of the field or of the movie, or add beads.");
  }
}

void note_trace(const Movie& movie, const Finding& finding, const Drift& drift, Reasons& reasons) {
  if (drift.blind_z) reasons.emplace_back(blind_z_reason);
  if (!drift.jumps.empty() && drift.verdict == Verdict::ok) {
    const std::size_t count = drift.jumps.size();
    reasons.push_back("The sample jumped " +
                      (count == 1 ? "at" : std::to_string(count) + " times, first at") + " " +
                      moment_text(movie, drift.jumps[0].frame) + "; the trace follows that.");
  }
  if (!finding.seams.empty()) {
    reasons.push_back("The channels take turns, first at " +
                      moment_text(movie, movie.first_frame + finding.seams[0]) +
                      ". Their register rests on a stage that was not knocked at the change.");
  }
  if (!finding.unmatched.empty()) {
    reasons.push_back("Frames with " + percent(share_of_rows(movie, finding.unmatched)) +
                      " of the localizations match nothing, first between " +
                      span_of(finding.unmatched[0], movie) +
                      ". The trace is a guess there, and has wide error bars.");
  }
}

void note_deformation(const Drift& drift, Reasons& reasons) {
  constexpr std::array<const char*, 4> motions{"", "turns or changes its size",
                                               "stretches, shears or tilts", "bends"};
  if (drift.deformation.model != Model::rigid) {
    reasons.push_back(std::string("The sample ") +
                      motions[static_cast<int>(drift.deformation.model)] +
                      ". The correction takes that out too, and gives the sample its mean shape.");
  }
  for (const Region& region : drift.loose_regions) {
    reasons.push_back(
        "The region from x = " + to_text(region.low[0]) + " to " + to_text(region.high[0]) +
        " nm and y = " + to_text(region.low[1]) + " to " + to_text(region.high[1]) +
        " nm moves on its own, and is not corrected for that. Leave it out, or correct it alone.");
  }
  const auto most = std::ranges::max_element(drift.unremoved_motion);
  if (*most > 0) {
    reasons.push_back("Parts of the sample move against each other by " + to_text(*most) +
                      " nm in " + "xyz"[most - drift.unremoved_motion.begin()] +
                      ", which is not removed. The error bars include it.");
  }
}

}  // namespace

void state_error(const Drift& drift, int axis, Reasons& reasons) {
  const std::string error = to_text(drift.rms_standard_error[axis]) + " nm in " + "xyz"[axis] +
                            ", against a localization precision of " +
                            to_text(drift.precision[axis]) + " nm.";
  if (drift.verdict == Verdict::unreliable) {
    const bool lost = !(drift.rms_standard_error[axis] < absurd_error * drift.precision[axis]);
    reasons.push_back(
        "The trace is uncertain by " +
        (lost ? "far more than the localization precision." : error) +
        " Use more localizations (filter less, or take a larger field), or add beads.");
  } else if (drift.verdict == Verdict::no_drift) {
    reasons.push_back("No drift was found. What could have been missed is about " + error);
  } else {
    reasons.push_back("The trace is good to " + error);
    if (drift.rms_standard_error[axis] > drift.precision[axis]) {
      reasons.emplace_back(
          "The drift that is left still limits the resolution; more localizations or beads would "
          "help.");
    }
  }
}

std::string describe(const CameraMark& mark) {
  const std::string grid = "the camera's " + to_text(mark.pitch) + " nm pixels";
  switch (mark.kind) {
    case CameraMark::Kind::noisy_pixels:
      return "Noisy pixels or dust, which stay with the camera, gave " + percent(mark.share) +
             " of the localizations; those did not inform the trace.";
    case CameraMark::Kind::false_fits:
      return "About " + percent(mark.share) +
             " of the localizations are false fits at the centres of " + grid +
             "; those did not inform the trace. Filter the table to take them out of the image.";
    case CameraMark::Kind::pixel_locking:
      return "The fits are pulled toward the centres of " + grid + ", which crowds " +
             percent(mark.share) + " of the localizations there. The trace allows for that.";
    case CameraMark::Kind::rim:
      return "A rim or a shadow that stays with the camera, as that of a picked region does, may "
             "hide " +
             percent(mark.share) + " of the drift; the error bars allow for that.";
  }
  return {};
}

void explain(const Movie& movie, const Finding& finding, int worst_axis, Drift& drift) {
  Reasons& reasons = drift.reasons;
  object(finding.objections, movie, reasons);
  if (reasons.empty()) state_error(drift, worst_axis, reasons);
  if (drift.verdict != Verdict::unreliable) note_trace(movie, finding, drift, reasons);
  if (drift.left_out.travelling > 0) note_travel(movie, drift);
  note_deformation(drift, reasons);
  for (const CameraMark& mark : drift.camera_marks) reasons.push_back(describe(mark));
  const std::size_t bad = drift.left_out.bad_position + drift.left_out.bad_precision;
  if (bad > 0) {
    reasons.push_back("Localizations with an unusable position or precision (" +
                      std::to_string(bad) + ") did not inform the trace.");
  }
}

}  // namespace undrift
