#include "data/visits.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "data/survey.hpp"
#include "runtime/numbers.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

using Point = Visits::Point;
// Lateral, axial.
using Variances = std::array<double, 2>;

// The variance that a visit's rows share, over that of their scatter.
constexpr double shared_share = 0.3;
// nm². However little the rows scatter, a label moves that much between two visits of one site.
constexpr double least_shared = 1;
// A visit travels if its variance is this many times what its steps account for. The ratio is 1 for
// a molecule at rest, 2 with one wild row, and a third of the rows for one that diffuses.
constexpr double travel_ratio = 3;
// nm². The errors of a visit's rows may wander too, but by less than this.
constexpr double least_travel = 10 * 10;
// This many visits are the fewest that make a run. As many are kept even if all of them travel.
constexpr std::size_t fewest_visits = 16;
// In a camera's table, more than this share of the rows have the time of another molecule's.
constexpr double simultaneous_share = 0.1;

struct Member : Point {
  /// The time, or else the frame.
  double when = 0;
  /// Negative for none.
  double label = -1;
};
using Visit = std::span<const Member>;

double lateral_square(const Point& a, const std::array<double, 3>& b) {
  return square(a.position[0] - b[0]) + square(a.position[1] - b[1]);
}

std::vector<Member> read_members(const Localizations& locs, const RowFilter& filter,
                                 LeftOut& left_out) {
  std::vector<Member> rows;
  rows.reserve(locs.count);
  filter.scan(0, locs.count, left_out, [&](const RowBlock& block, std::size_t i) {
    Member& row = rows.emplace_back();
    if (locs.frame.present()) row.when = row.frame = block.frame[i];
    if (locs.time.present()) row.when = row.time = locs.time[block.first + i];
    if (locs.channel.present()) row.channel = block.channel[i];
    if (std::isnan(row.channel)) throw Error("a channel is NaN; give every localization a channel");
    if (locs.blink.present()) row.label = std::fmax(locs.blink[block.first + i], -1);
    for (int axis = 0; axis < filter.dims(); ++axis) row.position[axis] = block.position[axis][i];
    if (filter.states_precision(0))
      row.precision[0] = std::hypot(block.precision[0][i], block.precision[1][i]) / std::sqrt(2);
    if (filter.states_precision(2)) row.precision[1] = block.precision[2][i];
  });
  return rows;
}

template <class Key>
void sort_by(std::vector<Member>& rows, const Key& key) {
  if (!std::ranges::is_sorted(rows, {}, key)) std::ranges::sort(rows, {}, key);
}

bool are_simultaneous(std::size_t ties, std::size_t rows) {
  return static_cast<double>(ties) > simultaneous_share * static_cast<double>(rows);
}

bool often_tie(std::vector<double> moments) {
  std::ranges::sort(moments);
  const auto ties = moments.end() - std::unique(moments.begin(), moments.end());
  return are_simultaneous(static_cast<std::size_t>(ties), moments.size());
}

// Whether nearly every row has a time of its own, as far as the first rows show.
bool one_at_a_time(const Localizations& locs) {
  constexpr std::size_t most_rows = 1 << 20;
  std::vector<double> times(std::min(locs.count, most_rows));
  locs.time.read(0, times.size(), times.data());
  std::erase_if(times, [](double time) { return std::isnan(time); });
  return !often_tie(std::move(times));
}

// Where most rows follow closely on the one before, in time and in place, labels such runs.
bool find_labels(std::vector<Member>& rows) {
  // In medians of the step from one row to the next.
  constexpr double least_field = 10;
  constexpr double longest_step = 6;
  constexpr double longest_wait = 20;
  // The rows of a few visits may alternate.
  constexpr std::size_t look_back = 8;
  if (rows.size() < 2 * fewest_visits) return false;
  sort_by(rows, [](const Member& row) { return std::tie(row.when, row.position); });
  std::vector<double> steps, waits, spans;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    steps.push_back(lateral_square(rows[i], rows[i - 1].position));
    waits.push_back(rows[i].when - rows[i - 1].when);
    spans.push_back(lateral_square(rows[i], rows[(i + rows.size() / 2) % rows.size()].position));
  }
  const double step = median(std::move(steps));
  const double wait = longest_wait * median(std::move(waits));
  if (median(std::move(spans)) <= square(least_field) * step) return false;
  std::size_t visits = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t back = 1; back <= std::min(i, look_back) && rows[i].label < 0; ++back) {
      const Member& other = rows[i - back];
      const bool near = lateral_square(rows[i], other.position) <= square(longest_step) * step;
      if (near && rows[i].when - other.when <= wait) rows[i].label = other.label;
    }
    if (rows[i].label < 0) rows[i].label = static_cast<double>(visits++);
  }
  return visits >= fewest_visits;
}

// A label that comes back after a long wait is another visit.
std::vector<Visit> cut_into_visits(std::vector<Member>& rows) {
  constexpr double longest_wait = 100;
  sort_by(rows, [](const Member& row) {
    return std::tie(row.channel, row.label, row.when, row.position);
  });
  const auto continues = [&](std::size_t i) {
    return rows[i].label >= 0 && rows[i].label == rows[i - 1].label &&
           rows[i].channel == rows[i - 1].channel;
  };
  std::vector<double> waits;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const double wait = rows[i].when - rows[i - 1].when;
    if (continues(i) && wait > 0) waits.push_back(wait);
  }
  const double most = waits.empty() ? 0 : longest_wait * quantile(waits, 0.5);
  std::vector<Visit> visits;
  for (std::size_t begin = 0, i = 1; i <= rows.size(); ++i) {
    if (i < rows.size() && continues(i) && rows[i].when - rows[i - 1].when <= most) continue;
    visits.emplace_back(&rows[begin], i - begin);
    begin = i;
  }
  return visits;
}

// A camera sees several molecules at once, and each of them once in a frame.
bool is_camera(std::span<const Visit> visits, bool has_frames) {
  const auto moment = [&](const Member& row) { return has_frames ? row.frame : row.time; };
  std::vector<double> moments;
  std::size_t repeats = 0;
  for (const Visit visit : visits) {
    for (std::size_t i = 0; i < visit.size(); ++i) {
      repeats += i > 0 && moment(visit[i]) == moment(visit[i - 1]) ? 1 : 0;
      moments.push_back(moment(visit[i]));
    }
  }
  if (are_simultaneous(repeats, moments.size())) return false;
  return often_tie(std::move(moments));
}

// Per axis: half the squared step between two rows, which is their variance if the molecule rests.
Variances half_step(const Point& a, const Point& b) {
  return {lateral_square(a, b.position) / 4, square(a.position[2] - b.position[2]) / 2};
}

Variances typical_scatter(std::span<const Visit> visits) {
  // The medians of chi-squared over its 2 and 1 degrees of freedom.
  constexpr Variances medians{0.693, 0.455};
  std::array<std::vector<double>, 2> steps;
  for (const Visit visit : visits) {
    for (std::size_t i = 1; i < visit.size(); ++i) {
      const Variances step = half_step(visit[i], visit[i - 1]);
      for (int part = 0; part < 2 && step[0] > 0; ++part) steps[part].push_back(step[part]);
    }
  }
  if (steps[0].empty()) return {};
  return {quantile(steps[0], 0.5) / medians[0], quantile(steps[1], 0.5) / medians[1]};
}

template <class Weight>
std::array<double, 3> weighted_mean(Visit visit, const Weight& weight) {
  std::array<double, 3> sum{};
  double total = 0;
  for (const Member& row : visit) {
    const double own = weight(row);
    total += own;
    for (int axis = 0; axis < 3; ++axis) sum[axis] += own * row.position[axis];
  }
  for (double& axis : sum) axis /= total;
  return sum;
}

// The variance of a visit's rows about their mean, per axis. 0 for a single row.
Variances spread_of(Visit visit) {
  const std::array<double, 3> mean = weighted_mean(visit, [](const Member&) { return 1.0; });
  const auto freedom = static_cast<double>(std::max<std::size_t>(visit.size() - 1, 1));
  Variances spread{};
  for (const Member& row : visit) {
    spread[0] += lateral_square(row, mean) / (2 * freedom);
    spread[1] += square(row.position[2] - mean[2]) / freedom;
  }
  return spread;
}

// Von Neumann's ratio in x and y: the variance over half the mean squared step.
double restlessness(Visit visit, const Variances& typical) {
  double steps = 0;
  for (std::size_t i = 1; i < visit.size(); ++i) {
    steps += half_step(visit[i], visit[i - 1])[0] / static_cast<double>(visit.size() - 1);
  }
  return spread_of(visit)[0] / std::max({steps, typical[0], least_shared});
}

// A bead that a camera follows for much of the movie travels with the drift, and is kept.
std::size_t remove_travellers(std::vector<Visit>& visits, const Variances& typical, bool camera) {
  constexpr double bead_share = 0.05;
  double longest = std::numeric_limits<double>::infinity();
  if (camera) {
    const double first = std::ranges::min(visits, {}, [](Visit v) { return v[0].when; })[0].when;
    const Visit last = std::ranges::max(visits, {}, [](Visit v) { return v.back().when; });
    longest = bead_share * (last.back().when - first);
  }
  std::vector<double> ratios;
  ratios.reserve(visits.size());
  for (const Visit visit : visits) {
    const bool bead = visit.back().when - visit[0].when > longest;
    const bool stays = bead || spread_of(visit)[0] < least_travel;
    ratios.push_back(stays ? 0 : restlessness(visit, typical));
  }
  std::vector<double> sorted = ratios;
  const std::size_t fewest = std::min(fewest_visits, sorted.size());
  std::ranges::nth_element(sorted, sorted.begin() + static_cast<std::ptrdiff_t>(fewest) - 1);
  const double most = std::max(travel_ratio, sorted[fewest - 1]);
  std::size_t rows = 0;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < visits.size(); ++i) {
    rows += ratios[i] > travel_ratio ? visits[i].size() : 0;
    if (ratios[i] <= most) visits[kept++] = visits[i];
  }
  visits.resize(kept);
  return rows;
}

Point merge(Visit visit, const Variances& typical) {
  // In standard deviations. The first rows of a visit are often still on their way to the molecule.
  constexpr double wild = 3;
  // The typical scatter counts as this many rows of a visit's own.
  constexpr double prior_rows = 4;
  const auto count = static_cast<double>(visit.size());
  Point point = visit[visit.size() / 2];
  point.time = std::midpoint(visit[0].time, visit.back().time);

  // Rows that follow each other closely count as fewer, as in an autoregression.
  const double independent =
      std::max(count / std::max(2 * restlessness(visit, typical) - 1, 1.0), 1.0);
  const Variances spread = spread_of(visit);
  for (int part = 0; part < 2; ++part) {
    double shared = typical[part] > 0 ? std::max(shared_share * typical[part], least_shared) : 0;
    double own =
        (prior_rows * typical[part] + (count - 1) * spread[part]) / (prior_rows + count - 1);
    double information = 0;
    for (const Member& row : visit) {
      if (usable_precision(row.precision[part])) information += 1 / square(row.precision[part]);
    }
    if (information > 0) {
      own = count / information;
      shared = shared_share * own;
    }
    point.precision[part] = shared > 0 ? std::sqrt(shared + own / independent) : 0;
  }

  const bool stated = std::ranges::all_of(
      visit, [](const Member& row) { return usable_precision(row.precision[0]); });
  const auto plain = [&](const Member& row) { return stated ? 1 / square(row.precision[0]) : 1; };
  point.position = weighted_mean(visit, plain);
  const double reach = square(wild) * typical[0];
  for (int pass = 0; pass < 2 && reach > 0; ++pass) {
    point.position = weighted_mean(visit, [&](const Member& row) {
      return plain(row) * reach / std::max(lateral_square(row, point.position), reach);
    });
  }
  return point;
}

}  // namespace

Visits::Visits(const Localizations& locs, const Options& options, const Job& job) : rows_(locs) {
  const bool labelled = locs.blink.present();
  if (!labelled && (locs.frame.present() || !one_at_a_time(locs))) return;
  const RowFilter filter(locs, options, RowFilter::Unstated::keep);
  LeftOut left_out;
  std::vector<Member> members = read_members(locs, filter, left_out);
  if (members.empty() || !(labelled || find_labels(members))) return;
  job.poll();
  std::vector<Visit> visits = cut_into_visits(members);
  if (visits.size() == members.size()) return;
  job.poll();

  const Variances typical = typical_scatter(visits);
  const bool merges = !is_camera(visits, locs.frame.present());
  measures_precision_ = merges && !filter.states_precision(0);
  left_out_ = left_out;
  left_out_.travelling = remove_travellers(visits, typical, !merges);
  for (const Visit visit : visits) {
    if (merges) {
      points_.push_back(merge(visit, typical));
    } else {
      points_.insert(points_.end(), visit.begin(), visit.end());
    }
  }

  const Point& first = points_.front();
  const auto column = [](const double& value, bool present = true) {
    return present ? Column(&value, sizeof(Point)) : Column();
  };
  const bool has_z = filter.dims() == 3;
  const Column lateral = column(first.precision[0]);
  rows_ = {points_.size(),
           column(first.frame, locs.frame.present()),
           {column(first.position[0]), column(first.position[1]), column(first.position[2], has_z)},
           {lateral, lateral, column(first.precision[1], has_z)},
           column(first.channel, locs.channel.present()),
           column(first.time, locs.time.present())};
}

}  // namespace undrift
