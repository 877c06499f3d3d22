#include "methods/beads.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <string>
#include <utility>

#include "data/clock.hpp"
#include "data/linked.hpp"
#include "methods/turns.hpp"
#include "spots/combine.hpp"
#include "undrift/error.hpp"
#include "verdict/conclude.hpp"

namespace undrift {
namespace {

// Beads that go or come within this many frames of each other do not do so by chance.
constexpr int coinciding_frames = 32;

std::size_t count_of(const std::vector<Spot>& spots, Spot::Kind kind) {
  return std::ranges::count(spots, kind, &Spot::kind);
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string rejects(const std::vector<Spot>& spots) {
  const std::size_t hot = count_of(spots, Spot::Kind::hot_pixel);
  const std::size_t loose = count_of(spots, Spot::Kind::loose_bead);
  if (hot + loose == 0) return {};
  if (hot == 0) return counted(loose, "loose bead");
  return counted(hot, "hot pixel") + (loose > 0 ? " and " + counted(loose, "loose bead") : "");
}

SpotKinds judge_by_molecules(std::span<const SpotTrack> tracks, const Movie& movie,
                             const Trace& reference) {
  SpotKinds kinds = classify_spots(tracks, movie, &reference);
  if (count_of(kinds.spots, Spot::Kind::bead) == 0) {
    throw Error("no beads were found that move with the molecules, only " + rejects(kinds.spots) +
                "; use the method \"auto\", which needs none");
  }
  // Beads that stand still only serve if no other does.
  if (kinds.all_still) {
    for (Spot& spot : kinds.spots) spot.used = spot.kind == Spot::Kind::bead;
  }
  return kinds;
}

// Whether the beads before a handover were more likely lost to a move of the stage than bleached.
bool is_sudden(int handover, std::span<const SpotTrack> tracks, std::span<const Spot> spots,
               std::span<const int> channel_seams) {
  std::vector<int> ends;
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    if (spots[i].used && tracks[i].frame.front() < handover) ends.push_back(tracks[i].frame.back());
  }
  if (ends.empty()) return false;
  const int last = std::ranges::max(ends);
  const auto coincides = [&](int frame) { return std::abs(frame - last) <= coinciding_frames; };
  const auto lies_between = [&](int seam) { return seam > last && seam <= handover; };
  return coincides(handover) || std::ranges::count_if(ends, coincides) > 1 ||
         std::ranges::any_of(channel_seams, lies_between);
}

void explain(Drift& drift, const SpotKinds& kinds, const BeadSignal& signal, bool unchecked) {
  const std::size_t beads = count_of(kinds.spots, Spot::Kind::bead);
  const std::string left_out = rejects(kinds.spots);
  if (!left_out.empty()) {
    drift.reasons.push_back("The trace is from " + counted(beads, "bead") + ", without " +
                            left_out + ".");
  }
  if (signal.handovers > 0) {
    drift.reasons.push_back("The trace passes " + counted(signal.handovers, "time") +
                            " from one bead to another that was never seen beside it; the drift "
                            "in between is a guess, and the error bars allow for that.");
  } else if (!signal.compared && unchecked && !kinds.conflicting) {
    drift.reasons.emplace_back(
        "Nothing could confirm that a lone bead is stuck to the sample; the error bars assume "
        "it.");
  }
}

void distrust(Drift& drift, const std::string& why) {
  drift.verdict = Verdict::unreliable;
  drift.reasons.insert(drift.reasons.begin(), why);
}

}  // namespace

Drift follow_beads(Movie& movie, std::span<const SpotTrack> tracks,
                   std::optional<std::size_t> given,
                   const std::function<std::optional<Trace>()>& ask_molecules,
                   const Options& options, Job& job) {
  const std::span<const SpotTrack> chosen = tracks.first(given.value_or(tracks.size()));
  SpotKinds kinds = classify_spots(chosen, movie);
  const bool ask = !kinds.confirmed && !spots_alone(movie, tracks);
  const std::optional<Trace> reference = ask ? ask_molecules() : std::nullopt;
  if (reference) kinds = judge_by_molecules(chosen, movie, *reference);

  job.report("smoothing", 0);
  BeadSignal signal = combine_beads(chosen, kinds.spots, movie);
  // Spots that stand still could be hot pixels, so they prove no more than the molecules do.
  if (reference && kinds.all_still) signal.lasting_variance = reference->variance;
  const std::vector<int> channel_seams = seams_of(movie);
  if (spots_alone(movie, tracks)) {
    // The verdict weighs frames by their molecules, and a few strays must not stand for those.
    std::vector<Row> strays(movie.size());
    std::iota(strays.begin(), strays.end(), 0);
    movie.remove(strays);
  }
  // Beads are their own evidence, and need no structure in the molecules.
  Finding finding;
  finding.trace = smooth_beads(signal, job);
  std::ranges::copy_if(signal.seams, std::back_inserter(finding.seams), [&](int handover) {
    return is_sudden(handover, chosen, kinds.spots, channel_seams);
  });
  signal.handovers -= static_cast<int>(finding.seams.size());
  const Turns turns = tie_turns(movie, chosen, finding, job);
  const std::vector<int> untied = std::exchange(finding.seams, {});
  const Trace trace = finding.trace;
  Drift drift = pronounce(movie, std::move(finding), options);
  explain(drift, kinds, signal, !reference);
  explain_turns(movie, turns, drift);
  if (!untied.empty()) {
    distrust(drift, "The beads are lost all at once before " +
                        moment_text(movie, movie.first_frame + untied[0]) +
                        ", and those after it are not recognized, so the stage may have moved by "
                        "any distance. Correct the two parts by themselves.");
  } else if (ask && !reference && kinds.all_still && !given) {
    distrust(drift,
             "No spot moves, and the molecules cannot tell whether the sample does, so the spots "
             "may be hot pixels. Give the positions of the beads that you trust.");
  } else if (kinds.conflicting) {
    distrust(drift,
             "The spots contradict each other, and no two that move agree, so beads cannot be told "
             "from loose beads or hot pixels. Give the positions of the beads that you trust.");
  }
  drift.spots = kinds.spots;
  for (const Spot& other : label_unused_spots(tracks.subspan(chosen.size()), movie, trace)) {
    drift.spots.push_back(other);
  }
  for (const Spot& spot : drift.spots) drift.left_out.spots -= spot.used ? spot.count : 0;
  return drift;
}

}  // namespace undrift
