// Whether the tracker is on the structure, by sequential tests on each frame's scores.
#pragma once

#include "tracker/score_sums.hpp"

namespace undrift::tracking {

/// Log-likelihood ratios for "the tracker is on the structure" against "it is beside it".
struct Support {
  double by_belief = 0;
  double by_curvature = 0;
  /// By how many standard deviations the belief falls short, if the localizations are independent.
  double shortfall = 0;
};

class Lock {
 public:
  enum class Phase {
    learning,   ///< the map shows no clear structure yet
    following,  ///< the localizations fall on the map
    checking,   ///< they may or may not; nothing is learned from them
    searching,  ///< they do not
  };

  [[nodiscard]] Phase phase() const { return phase_; }
  /// Whether the localizations may enter the map.
  [[nodiscard]] bool trusted() const { return phase_ <= Phase::following; }

  /// Checks a place that a search has found. A place that two searches `confirmed` passes on its
  /// significance alone, since the localizations themselves may have become worse.
  void check(bool confirmed);
  /// Starts a check because of something that happened just before `frame`.
  void raise_alarm(int frame);

  /// Takes one frame's sums before anything is learned from them. `usual` is replaced if a
  /// confirmed place passes. Each blink counts as `repeats` localizations.
  void judge(int frame, const ScoreSums& sums, ScoreSums& usual, double repeats);

  /// The frame at which the trouble behind the last alarm most likely began.
  [[nodiscard]] int onset() const { return onset_; }

 private:
  void enter(Phase phase);

  Phase phase_ = Phase::learning;
  Support support_;
  /// Of the frames in the present check.
  ScoreSums checked_;
  bool confirmed_ = false;
  /// The last frames at which neither test had anything against the tracker's place.
  int belief_clean_ = 0;
  int curvature_clean_ = 0;
  int onset_ = 0;
};

/// Whether the sums show a structure beyond doubt, along every axis.
bool shows_structure(const ScoreSums& sums, int dims);

}  // namespace undrift::tracking
