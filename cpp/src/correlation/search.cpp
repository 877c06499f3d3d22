#include "correlation/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "correlation/alignment.hpp"
#include "correlation/peak.hpp"
#include "runtime/numbers.hpp"

namespace undrift::correlation {
namespace {

constexpr std::size_t least_rows = 20;
constexpr int most_segments = 128;  // of those chosen here: the pairs grow with the square
constexpr int wide_reach = 24, middle_reach = 12, fine_reach = mask_reach;
constexpr double widening = 2.5;
// A segment whose peaks are lower than this, beside the others', may be largely out of place.
constexpr double faint = 0.35;

// Rows and products of bins: for a round that only steers, and for the one that counts.
constexpr double scout_rows = 6e4, scout_products = 4e6;
constexpr double products_per_row = 60;

// Peaks begin to be missed when a pair's error nears half a bin.
constexpr double aimed_scatter = 0.3, most_scatter = 0.5;
constexpr double most_outliers = 0.02;

// Below this scatter the images are so full that outliers have other causes than their noise.
constexpr double slight_scatter = 0.1;

// Whether the images hold too little for their bins. A few segments that match nothing at all are
// no sign of that.
bool too_fine(const Round& round) {
  if (round.scatter <= slight_scatter) return round.outliers > 0.15;
  return round.strays > most_outliers || round.outliers > 0.25 || round.scatter > most_scatter;
}

// The settings that a view has reached, with the round that they gave.
struct Stage {
  int count = 0;
  Round round;
};

class PairSearch {
 public:
  PairSearch(const Movie& movie, const Correlation& method, Bin bin, Job& job)
      : movie_(movie), method_(method), bin_(bin), job_(job), alignment_(movie, job) {}

  Evidence run() {
    job_.report("searching", 0);
    std::vector<Stage> stages;
    for (int axis = 0; axis < movie_.dims; axis += 2) {
      // A column holds most of a structure as sharp as the lateral bins.
      const double column = axis == 2 ? 4 * stages[0].round.pass.view.bin : 0;
      std::optional<Stage> stage = search_coarsely({4 * movie_.precision[axis], column});
      if (!stage) return {};
      follow(*stage);
      choose_bin(*stage, axis == 2 ? method_.axial_bin_size : method_.bin_size);
      stages.push_back(std::move(*stage));
    }
    job_.report("correlating", 0);
    Evidence evidence;
    for (Round& round : finish(stages)) {
      (round.pass.view.axial() ? evidence.axial_bin_size : evidence.bin_size) = round.pass.view.bin;
      for (PairShifts& pairs : round.measured.axes) evidence.axes.push_back(std::move(pairs));
    }
    evidence.steps = alignment_.steps();
    return evidence;
  }

 private:
  [[nodiscard]] Segments cut(int count) const {
    return segments_by_rows(movie_, count, alignment_.jumps());
  }

  [[nodiscard]] Pass scouting(View view, int reach, double effort) const {
    const double rows =
        std::min(effort * scout_rows, static_cast<double>(method_.max_localizations));
    return {view, reach, rows, effort * scout_products, method_.transform};
  }

  // The bin with which a wide window spans the field.
  [[nodiscard]] double coarsest(View finest) const {
    const Field& field = alignment_.field();
    const double range =
        finest.axial() ? 2 * movie_.extent[2] : std::max(field.width(0), field.width(1));
    return std::max(finest.bin, std::min(range, limits::extent_nm) / wide_reach);
  }

  // Widens the search, by coarser bins, until the pairs agree. Sparse data may need longer
  // segments, fast drift shorter ones, and faint structure more of the rows.
  std::optional<Stage> search_coarsely(View finest) {
    Stage best;
    const auto merit = [](const Round& round) { return (round.whole ? 1.2 : 1) - round.outliers; };
    for (const auto& [count, effort] : {std::pair{16, 1.0}, {48, 2.0}, {8, 12.0}}) {
      if (movie_.size() < 4 * static_cast<std::size_t>(count) && count != 8) continue;
      for (View view = finest; view.bin <= coarsest(finest); view.bin *= widening) {
        Round round = alignment_.measure(cut(count), scouting(view, wide_reach, effort));
        if (merit(round) > merit(best.round)) {
          best = {count, std::move(round)};
          effort_ = effort;
        }
        if (best.round.whole && best.round.outliers < 0.15) break;
      }
      if (best.round.outliers < 0.3) break;
    }
    if (best.round.outliers > 0.65) return std::nullopt;
    alignment_.adopt(best.round);
    return best;
  }

  // Shorter segments, still in a wide window, catch up with fast drift and with jumps. A segment
  // that then matches poorly may lie further off, so the bins grow once more and come back.
  void follow(Stage& stage) {
    const View base = stage.round.pass.view;
    int count = std::min(48, 3 * stage.count);
    int level = 0;
    int widest = 0;
    for (int turn = 0, repeats = 0; turn < 20; ++turn) {
      const View view{base.bin * std::pow(widening, level), base.column};
      const int reach = stage.round.whole && level == 0 ? middle_reach : wide_reach;
      Round round = alignment_.measure(cut(count), scouting(view, reach, effort_));
      const bool usable = round.outliers <= std::max(0.25, level == 0 ? stage.round.outliers : 0);
      if (!usable && widest == 0) {
        if (count == stage.count) return;
        count = std::max(stage.count, count * 3 / 5);
        continue;
      }
      if (usable) {
        const bool unsettled = alignment_.adopt(round) || round.moved > 1.5;
        stage = {count, std::move(round)};
        if (unsettled && repeats++ < 2) continue;
      }
      repeats = 0;
      const bool astray = !stage.round.whole || stage.round.measured.faintest < faint;
      if (astray && usable && level == widest && view.bin * widening <= coarsest(base)) {
        level = ++widest;
      } else if (level-- == 0) {
        break;
      }
    }
    stage.round.pass.view = base;
  }

  // Takes finer bins for as long as they lower the noise and bring no outliers.
  void choose_bin(Stage& stage, std::optional<double> given) {
    constexpr double ratio = 1.5;
    View view = stage.round.pass.view;
    // Segments that were set long and full lose far more to their length than to the bin.
    const bool long_and_full =
        method_.segment_frames.value_or(0) > 2 * movie_.frames() / stage.count &&
        stage.round.scatter < 2 * slight_scatter;
    const double effort = long_and_full ? effort_ : 2 * effort_;
    const auto measure = [&](double bin) {
      view.bin = bin;
      return alignment_.measure(cut(stage.count), scouting(view, fine_reach, effort));
    };
    const auto take = [&](Round round) {
      if (round.outliers < 0.3) alignment_.adopt(round);
      stage.round = std::move(round);
    };
    const double start = view.bin;
    take(measure(start));
    while (too_fine(stage.round) && stage.count > 12) {
      stage.count = stage.count * 2 / 3;
      take(measure(start));
    }
    if (bin_ == Bin::first && !too_fine(stage.round)) return;
    const auto improves = [&](const Round& round) {
      if (too_fine(stage.round)) return round.outliers < stage.round.outliers;
      const bool finer = round.pass.view.bin < stage.round.pass.view.bin;
      return !too_fine(round) &&
             (round.noise < stage.round.noise || (finer && round.scatter < slight_scatter / 2));
    };
    const double finest = given.value_or(movie_.precision[view.first_axis()]);
    for (const double factor : {1 / ratio, ratio}) {
      for (int step = 1;; ++step) {
        const double bin = start * std::pow(factor, step);
        if (bin <= finest || bin >= 6 * start) break;
        Round round = measure(bin);
        if (improves(round)) {
          take(std::move(round));
        } else if (too_fine(round) || round.noise > 1.4 * stage.round.noise || factor > 1) {
          break;  // the noise is itself an estimate, so a slight rise does not end the descent
        }
      }
      if (given || stage.round.pass.view.bin != start) break;
    }
    if (given) stage.round = measure(*given);
  }

  [[nodiscard]] Pass counting(View view, double share = 1) const {
    const auto all = static_cast<double>(std::min(method_.max_localizations, movie_.size()));
    const double rows = std::min(all, std::max(share * all, 4 * effort_ * scout_rows));
    return {view,
            fine_reach,
            rows,
            std::max(2 * effort_ * scout_products, products_per_row * rows),
            method_.transform,
            method_.weighted};
  }

  // As many segments as should bring no outliers, unless their noise would outgrow what they gain.
  [[nodiscard]] int choose_count(const Stage& stage) const {
    const Round& round = stage.round;
    if (round.series.empty()) return stage.count;
    const Pass last = counting(round.pass.view);
    // The rows that the last round will have, over those of this one.
    const double by_rows = round.measured.stride * last.rows / static_cast<double>(movie_.size());
    const bool crowded =
        round.measured.stride > std::max(1.0, static_cast<double>(movie_.size()) / round.pass.rows);
    const double more =
        crowded ? std::min(by_rows, std::sqrt(last.products / round.pass.products)) : by_rows;
    double wander = 0;
    for (const Series& series : round.series) wander += mean_wander(series, alignment_.jumps());
    wander /= static_cast<double>(round.series.size());
    // Noise grows with the count and wander falls with it; interpolation leaves 2/3 of the noise.
    const double balanced = std::sqrt(1.5 * wander * more / round.noise);
    const double safe = more * aimed_scatter / std::max(round.scatter, 1e-3);
    const double count = stage.count * std::min(balanced, safe);
    return static_cast<int>(std::clamp<double>(count, 8, most_segments));
  }

  // A last look around for segments that the fine window has lost.
  bool recover(const Segments& segments, const Round& round) {
    if (round.whole && round.measured.faintest > faint / 3) return false;
    const View view{round.pass.view.bin * square(widening), round.pass.view.column};
    const Round wider = alignment_.measure(segments, scouting(view, middle_reach, 2 * effort_));
    if (wider.outliers > std::min(0.25, round.outliers) || wider.moved < 0.5) return false;
    alignment_.adopt(wider);
    return true;
  }

  std::vector<Round> finish(const std::vector<Stage>& stages) {
    int count = most_segments;
    for (const Stage& stage : stages) count = std::min(count, choose_count(stage));
    for (int repeats = 0;;) {
      const Segments segments =
          method_.segment_frames
              ? segments_by_frames(movie_, *method_.segment_frames, alignment_.jumps())
              : cut(count);
      // Segments that were set longer than the data call for need no more rows than shorter ones.
      const double share =
          method_.segment_frames ? static_cast<double>(segments.size()) / count : 1;
      std::vector<Round> rounds;
      bool again = false;
      for (const Stage& stage : stages) {
        const Round& round = rounds.emplace_back(
            alignment_.measure(segments, counting(stage.round.pass.view, share)));
        if (round.outliers < 0.3) again = alignment_.adopt(round) || round.moved > 1.5 || again;
        if (repeats < 2 && !again && !too_fine(round)) again = recover(segments, round);
      }
      if (again && repeats++ < 3) continue;
      if (method_.segment_frames || count <= 8 || std::ranges::none_of(rounds, too_fine)) {
        return rounds;
      }
      count = std::max(8, count * 3 / 5);
    }
  }

  const Movie& movie_;
  const Correlation& method_;
  Bin bin_;
  Job& job_;
  Alignment alignment_;
  /// The multiple of the scouts' rows and products that the data turned out to need.
  double effort_ = 1;
};

}  // namespace

Evidence gather_evidence(const Movie& movie, const Correlation& method, Bin bin, Job& job) {
  if (movie.size() < least_rows) {
    throw Error("correlation needs at least " + std::to_string(least_rows) +
                " usable localizations, and there are " + std::to_string(movie.size()));
  }
  if (segments_by_rows(movie, 8, {}).size() < 2) {
    throw Error(
        "correlation needs at least 2 segments, but nearly all localizations share a frame");
  }
  if (method.segment_frames) segments_by_frames(movie, *method.segment_frames, {});
  return PairSearch(movie, method, bin, job).run();
}

}  // namespace undrift::correlation
