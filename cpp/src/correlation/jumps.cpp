#include "correlation/jumps.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "correlation/reference.hpp"

namespace undrift::correlation {
namespace {

constexpr double step_deviations = 3;
constexpr std::size_t most_suspects = 32;

std::optional<Step> locate_step(const Movie& movie, const Trace& guide, View view,
                                std::span<const Series> axes, const SuddenMove& suspect) {
  const Segment& before = axes[0].segments[suspect.before];
  const Segment& after = axes[0].segments[suspect.after];
  // The drift at a frame if a share of the jump has happened by then.
  const auto drift = [&](int frame, double share) {
    Position at = drift_at(guide, frame);
    for (int k = 0; k < view.axes(); ++k) {
      const double early = axes[k].value[suspect.before] + suspect.speed[k] * (frame - before.time);
      const double late = axes[k].value[suspect.after] + suspect.speed[k] * (frame - after.time);
      at[view.first_axis() + k] = early + share * (late - early);
    }
    return at;
  };
  const Position from = drift(after.begin, 0);
  const Position to = drift(after.begin, 1);
  const double size = std::hypot(to[0] - from[0], to[1] - from[1], to[2] - from[2]);
  view.bin = std::clamp(size / 2, view.bin, 3 * view.bin);

  const Reference image = Reference::without(movie, view, guide, before.begin, after.end);

  struct Scored {
    Row row;
    int frame;
    double early, late;
  };
  std::vector<Scored> rows;
  Reference::sample(movie, before.begin, after.end, [&](Row row, int frame) {
    rows.push_back(
        {row, frame, image.score(row, drift(frame, 0)), image.score(row, drift(frame, 1))});
  });
  Vector gain_if_before(after.end - before.begin);
  for (const Scored& row : rows) gain_if_before[row.frame - before.begin] += row.early - row.late;
  const Interval best = JumpFrame(before.begin, gain_if_before).best();
  const int frame = best.begin;
  if (frame == before.begin || frame == after.end) return std::nullopt;

  // The ramp runs over rows, so that a pause cannot hide it.
  const auto middle = std::ranges::lower_bound(rows, frame, {}, &Scored::frame) - rows.begin();
  const auto count = static_cast<double>(rows.size());
  Advantage over_ramp, over_guide, over_other_side;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Scored& row = rows[i];
    const double own = row.frame < frame ? row.early : row.late;
    over_other_side.add(2 * own - row.early - row.late);
    over_guide.add(own - image.score(row.row, drift_at(guide, row.frame)));
    const double share = 0.5 + (static_cast<double>(i) - static_cast<double>(middle)) / (count / 2);
    if (share > 0 && share < 1) over_ramp.add(own - image.score(row.row, drift(row.frame, share)));
  }
  if (over_ramp.deviations() < step_deviations) return std::nullopt;
  const bool known =
      std::ranges::any_of(guide.jumps, [&](int t) { return t > before.time && t <= after.time; });
  if (!known && over_guide.deviations() < step_deviations) return std::nullopt;

  // A walk with mean m and variance v climbs back by h with the chance exp(-2 m h / v), which turns
  // the scores into log-likelihoods.
  for (double& gain : gain_if_before) gain *= 2 * over_other_side.sum / over_other_side.squares;
  return Step{frame + (best.size() - 1) / 2, {before.begin, gain_if_before}};
}

}  // namespace

std::vector<int> frames_of(std::span<const Step> steps) {
  std::vector<int> frames;
  for (const Step& step : steps) frames.push_back(step.frame);
  return frames;
}

std::vector<SuddenMove> find_suspects(std::span<const Series> axes, std::span<const int> known,
                                      int skipped) {
  CoarseSeries coarse;
  int passed = 0;
  for (const Segment& segment : axes[0].segments) {
    const int before = std::exchange(passed, jumps_before(segment, known));
    coarse.time.push_back(segment.time);
    coarse.follows_jump.push_back(passed != before);
  }
  for (const Series& series : axes) {
    coarse.value.push_back(series.value);
    coarse.variance.push_back(series.variance);
  }
  return find_sudden_moves(coarse, skipped, most_suspects);
}

std::vector<Step> find_steps(const Movie& movie, const Trace& guide, const View& view,
                             std::span<const Series> axes) {
  std::vector<Step> steps;
  for (const SuddenMove& suspect : find_suspects(axes, guide.jumps, 1)) {
    const std::optional<Step> step = locate_step(movie, guide, view, axes, suspect);
    if (!step) continue;
    if (steps.empty() || step->odds.plausible().begin >= steps.back().odds.plausible().end) {
      steps.push_back(*step);
    }
  }
  return steps;
}

}  // namespace undrift::correlation
