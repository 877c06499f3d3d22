#include "correlation/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "correlation/spikes.hpp"
#include "runtime/numbers.hpp"

namespace undrift::correlation {
namespace {

// In a wide window the highest point can be anywhere. A true shift from i to l is the sum of
// those from i to k and from k to l, which a false one seldom is.
void drop_unconfirmed(std::vector<PairShifts>& axes, double tolerance) {
  const int count = axes[0].shift.rows();
  std::vector<std::pair<int, int>> dropped;
  for (int i = 0; i < count; ++i) {
    for (int l = 0; l < i; ++l) {
      int tried = 0;
      int closed = 0;
      for (int k = 0; k < count; ++k) {
        tried += axes[0].weight[i][k] > 0 && axes[0].weight[l][k] > 0;
        closed += std::ranges::all_of(axes, [&](const PairShifts& pairs) {
          return std::abs(pairs.shift[i][k] - pairs.shift[l][k] - pairs.shift[i][l]) < tolerance;
        });
      }
      if (closed < std::max(std::min(2, (tried + 1) / 2), tried / 6)) dropped.emplace_back(i, l);
    }
  }
  for (PairShifts& pairs : axes) {
    pairs.resolution = tolerance / 4;
    for (const auto& [i, l] : dropped) {
      pairs.shift[i][l] = pairs.shift[l][i] = std::numeric_limits<double>::quiet_NaN();
    }
  }
}

// Whether a jump leaves more than a tenth of the segment on either side.
bool straddles(const Movie& movie, const Segment& segment, int jump) {
  if (jump <= segment.begin || jump >= segment.end) return false;
  const double before = movie.frame_start[jump] - movie.frame_start[segment.begin];
  const double after = movie.frame_start[segment.end] - movie.frame_start[jump];
  return 9 * std::min(before, after) > std::max(before, after);
}

// Keeps everything rather than nothing.
std::vector<Series> without(const std::vector<Series>& axes, const std::vector<bool>& dropped) {
  std::vector<Series> kept(axes.size());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    for (int i = 0; i < axes[k].size(); ++i) {
      if (dropped[i]) continue;
      kept[k].segments.push_back(axes[k].segments[i]);
      kept[k].value.push_back(axes[k].value[i]);
      kept[k].variance.push_back(axes[k].variance[i]);
    }
  }
  return kept[0].size() > 0 ? kept : axes;
}

}  // namespace

Round Alignment::measure(const Segments& segments, const Pass& pass) const {
  Round round;
  round.pass = pass;
  round.measured = measure_pairs(movie_, field_, guide_, segments, pass, job_);
  std::vector<PairShifts>& axes = round.measured.axes;
  const double bin = pass.view.bin;
  const bool wide = pass.wide();
  if (wide) drop_unconfirmed(axes, 2 * bin);
  std::vector<ModelFree> fits(axes.size());
  job_.for_each(axes.size(), [&](std::size_t k) { fits[k] = fit_model_free(axes[k], true); });

  std::vector<int> placed;
  std::ranges::set_intersection(fits.front().placed, fits.back().placed,
                                std::back_inserter(placed));
  if (placed.size() < 2) return round;
  round.outliers = outlier_share(axes, fits);
  round.whole = true;
  round.strays = outlier_share(axes, fits, placed);
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const ModelFree& fit = fits[k];
    const Vector& guide = guide_.value[pass.view.first_axis() + k];
    Series& series = round.series.emplace_back();
    Vector change;
    for (const int i : placed) {
      const auto at = std::ranges::lower_bound(fit.placed, i) - fit.placed.begin();
      series.segments.push_back(fit.segments[at]);
      series.value.push_back(fit.value[at]);
      series.variance.push_back(
          std::max(fit.own_variance[at], wide ? square(bin / 8) : axes[k].noise[i]));
      change.push_back(fit.value[at] - guide[std::lround(segments[i].time)]);
    }
    const double offset = median(change);
    for (double& value : series.value) value -= offset;
    for (const double by : change) round.moved = std::max(round.moved, std::abs(by - offset) / bin);
    round.whole = round.whole && fit.lost.empty() && !fit.broken;
    round.scatter = std::max(round.scatter, fit.scatter / bin);
    round.noise += median(series.variance) / static_cast<double>(axes.size());
  }
  return round;
}

bool Alignment::adopt(const Round& round) {
  if (round.series.empty()) return false;
  const View& view = round.pass.view;
  const auto spoilt = [&](const Segment& segment) {
    return std::ranges::any_of(jumps(), [&](int jump) { return straddles(movie_, segment, jump); });
  };
  std::vector<Series> series = round.series;
  const auto follow = [&] {
    std::vector<bool> dropped;
    for (const Segment& segment : series[0].segments) dropped.push_back(spoilt(segment));
    const std::vector<Series> sound = without(series, dropped);
    for (int k = 0; k < view.axes(); ++k)
      interpolate(sound[k], jumps(), guide_.value[view.first_axis() + k]);
  };
  follow();
  series = without(series, find_spikes(movie_, guide_, view, series));
  follow();
  std::vector<Step>& own = view.axial() ? axial_steps_ : lateral_steps_;
  std::vector<Step> found = find_steps(movie_, guide_, view, series);
  // Where the segments have become too few to show a jump, one that was seen before stands.
  const Segments& segments = round.measured.axes[0].segments;
  if (segments.size() < segments_seen_[view.axial()]) {
    for (const Step& step : own) {
      const double near = static_cast<double>(movie_.size()) / static_cast<double>(segments.size());
      const bool again = std::ranges::any_of(found, [&](const Step& other) {
        return std::abs(1.0 * movie_.frame_start[other.frame] - movie_.frame_start[step.frame]) <
               near;
      });
      if (!again) found.push_back(step);
    }
  }
  segments_seen_[view.axial()] = std::max(segments_seen_[view.axial()], segments.size() * 4 / 5);
  own = std::move(found);
  guide_.jumps = frames_of(steps());
  follow();
  return std::ranges::any_of(segments, spoilt);
}

std::vector<Step> Alignment::steps() const {
  std::vector<Step> all = lateral_steps_;
  // Both views see most jumps, and the lateral one is the sharper.
  for (const Step& step : axial_steps_) {
    const bool known = std::ranges::any_of(lateral_steps_, [&](const Step& other) {
      const int doubt = 2 * (step.odds.plausible().size() + other.odds.plausible().size());
      return std::abs(step.frame - other.frame) <= std::max(doubt, guide_.same_jump_frames());
    });
    if (!known) all.push_back(step);
  }
  std::ranges::sort(all, {}, &Step::frame);
  return all;
}

}  // namespace undrift::correlation
