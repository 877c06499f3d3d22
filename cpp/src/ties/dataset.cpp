#include "ties/dataset.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "data/linked.hpp"
#include "likelihood/choice.hpp"
#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"

namespace undrift::ties {
namespace {

// Thinning in time keeps every structure. So many blinks are kept for each place that has any,
// where a place is this many precisions wide, but a large file keeps no fewer than the least, and
// no more than the most, or one for so many of its rows.
constexpr std::ptrdiff_t blinks_per_place = 2;
constexpr double place_precisions = 3;
constexpr std::ptrdiff_t least_blinks = 30'000;
constexpr std::ptrdiff_t most_blinks = 100'000;
constexpr std::ptrdiff_t blink_divisor = 8;
// Rows for each of those blinks at most, which are taken in runs of frames that outlast any blink.
constexpr std::size_t rows_per_blink = 3;
constexpr int run_frames = 2 * LinkRule::longest_blink;
// In precisions: spots that are nearer than this are not resolved, and so are one.
constexpr double twin_precisions = 20;
// A bead's track is cut into this many runs.
constexpr int runs = 8;
// A spot moves if its runs vary this many times as much before correction as after.
constexpr double evident_motion = 9;

// The mean of some of a track's values, and the variance among the means of their runs.
struct Scatter {
  double mean = 0;
  double variance = Movie::unknown_variance;
};

template <class Value>
Scatter scatter_of(std::span<const float> variances, const Value& value) {
  std::array<double, runs> sums{}, weights{};
  for (std::size_t i = 0; i < variances.size(); ++i) {
    if (!Movie::is_known(variances[i])) continue;
    sums[i * runs / variances.size()] += value(i) / variances[i];
    weights[i * runs / variances.size()] += 1 / variances[i];
  }
  const double total = std::reduce(weights.begin(), weights.end());
  if (total == 0) return {};
  Scatter scatter{std::reduce(sums.begin(), sums.end()) / total, 1 / total};
  for (int run = 0; run < runs; ++run) {
    if (weights[run] == 0) continue;
    scatter.variance += weights[run] / total * square(sums[run] / weights[run] - scatter.mean);
  }
  return scatter;
}

// One bead may have a track in each channel, or on each side of a dark spell.
void add_bead(const Bead& bead, double apart, std::vector<Bead>& beads) {
  const auto twin = std::ranges::find_if(beads, [&](const Bead& other) {
    return std::hypot(bead.position[0] - other.position[0], bead.position[1] - other.position[1]) <
           apart;
  });
  if (twin == beads.end()) return beads.push_back(bead);
  const double share = 1.0 / ++twin->tracks;
  for (int axis = 0; axis < 3; ++axis) {
    twin->position[axis] = std::lerp(twin->position[axis], bead.position[axis], share);
    twin->variance[axis] = std::max(twin->variance[axis], bead.variance[axis]);
  }
}

// The number of cells of this side that hold a blink, less the few whose hashes collide.
std::ptrdiff_t places_of(std::span<const Blink> blinks, float side) {
  std::vector<bool> held(std::bit_ceil(8 * blinks.size()));
  std::ptrdiff_t places = 0;
  for (const Blink& blink : blinks) {
    const std::size_t at =
        scramble(cell_of(blink.position[0] / side), cell_of(blink.position[1] / side)) &
        (held.size() - 1);
    places += held[at] ? 0 : 1;
    held[at] = true;
  }
  return places;
}

double typical_variance(const Trace& trace) {
  return (median(trace.variance[0]) + median(trace.variance[1])) / 2;
}

}  // namespace

Cloud sample_blinks(const Movie& movie, const Trace& trace, std::size_t datasets, const Job& job) {
  Cloud cloud;
  const auto locate = [&](const Movie& rows) {
    locate_blinks(rows, link_blinks(rows, trace.jumps, rows.has_blinks, job), trace, cloud, job);
  };
  const std::size_t wanted =
      rows_per_blink * std::max<std::size_t>(datasets * most_blinks, movie.size() / blink_divisor);
  if (movie.size() <= 2 * wanted) {
    if (movie.size() > 0) locate(movie);
    return cloud;
  }
  std::vector<Row> rows;
  rows.reserve(wanted + wanted / 8);
  const double share = static_cast<double>(wanted) / static_cast<double>(movie.size());
  for (int t = 0; t < movie.frames(); t += run_frames) {
    if (static_cast<double>(rows.size()) > share * movie.frame_start[t]) continue;
    const Row end = movie.frame_start[std::min(t + run_frames, movie.frames())];
    for (Row row = movie.frame_start[t]; row < end; ++row) rows.push_back(row);
  }
  locate(movie.select(rows));
  return cloud;
}

Dataset::Dataset(const Movie& movie, const Cloud& cloud, const Trace& whole, Interval frames,
                 const Shift& origin)
    : trace(whole.part(frames)),
      first_frame(movie.first_frame + frames.begin),
      field(movie),
      precision(movie.precision),
      shows_z(movie.dims == 3) {
  for (int axis = 0; axis < movie.dims; ++axis) {
    const auto moved =
        static_cast<float>(movie.origin[axis] - origin[axis] - median(trace.value[axis]));
    field.low[axis] += moved;
    field.high[axis] += moved;
  }
  for (const int t : whole.jumps) {
    if (t > frames.begin && t < frames.end) trace.jumps.push_back(t - frames.begin);
  }
  trace_variance = typical_variance(trace);

  const std::ptrdiff_t first = first_from(cloud, frames.begin);
  const std::ptrdiff_t count = std::max(first_from(cloud, frames.end), first) - first;
  const std::ptrdiff_t places = places_of(std::span(cloud).subspan(first, count),
                                          static_cast<float>(place_precisions * precision[0]));
  const std::ptrdiff_t kept = std::min(
      count, std::clamp(blinks_per_place * places, least_blinks,
                        std::max(most_blinks,
                                 static_cast<std::ptrdiff_t>(movie.frame_start[frames.end] -
                                                             movie.frame_start[frames.begin]) /
                                     blink_divisor)));
  blinks.reserve(kept);
  for (std::ptrdiff_t i = 0; i < kept; ++i) {
    Blink blink = cloud[first + i * count / kept];
    if (!frames.holds(blink.frame())) continue;
    blink.time -= static_cast<float>(frames.begin);
    blink.layer = 0;
    blink.at_edge = false;
    for (int axis = 0; axis < movie.dims; ++axis) {
      blink.position[axis] += static_cast<float>(movie.origin[axis] - origin[axis]);
    }
    blinks.push_back(blink);
  }
  if (!blinks.empty()) narrowest = narrowest_kernel(movie, blinks);
}

void Dataset::add_beads(const Movie& movie, std::span<const SpotTrack> tracks,
                        std::span<const Spot> spots, const Shift& origin) {
  const auto start = static_cast<int>(first_frame - movie.first_frame);
  for (std::size_t k = 0; k < tracks.size(); ++k) {
    const SpotTrack& track = tracks[k];
    if (spots[k].kind != Spot::Kind::bead || std::ssize(track.frame) < least_bead_rows) continue;
    Bead bead;
    std::array<double, 2> lateral_variance{};
    for (int axis = 0; axis < movie.dims; ++axis) {
      const auto raw = [&](std::size_t i) {
        return track.position[axis][i] + movie.origin[axis] - origin[axis];
      };
      const Scatter after = scatter_of(track.variance[axis], [&](std::size_t i) {
        return raw(i) - trace.value[axis][track.frame[i] - start];
      });
      bead.position[axis] = after.mean;
      bead.variance[axis] = after.variance;
      if (axis == 2) continue;
      const Scatter before = scatter_of(track.variance[axis], raw);
      bead.raw[axis] = before.mean;
      lateral_variance[0] += before.variance;
      lateral_variance[1] += after.variance;
    }
    bead.still = lateral_variance[0] < evident_motion * lateral_variance[1];
    add_bead(bead, twin_precisions * precision[0], beads);
  }
  // Beads may be all that there is.
  for (int axis = 0; axis < 2 && !beads.empty(); ++axis) {
    const auto along = [&](const Bead& bead) { return bead.position[axis]; };
    const auto ends = std::ranges::minmax(beads, {}, along);
    const auto low = static_cast<float>(along(ends.min) - precision[axis]);
    const auto high = static_cast<float>(along(ends.max) + precision[axis]);
    field.low[axis] = blinks.empty() ? low : std::min(field.low[axis], low);
    field.high[axis] = blinks.empty() ? high : std::max(field.high[axis], high);
  }
}

void Dataset::retrace(Trace better) {
  shift_along(blinks, trace, 1);
  shift_along(blinks, better, -1);
  for (int axis = 0; axis < trace.dims(); ++axis) {
    const double moved = (std::reduce(trace.value[axis].begin(), trace.value[axis].end()) -
                          std::reduce(better.value[axis].begin(), better.value[axis].end())) /
                         trace.frames();
    for (Bead& bead : beads) bead.position[axis] += moved;
    field.low[axis] += static_cast<float>(moved);
    field.high[axis] += static_cast<float>(moved);
  }
  trace = std::move(better);
  trace_variance = typical_variance(trace);
  trusted = true;
}

Shift Dataset::mean_variance() const {
  const std::size_t count = blinks.empty() ? trace.frames() : blinks.size();
  Shift mean{};
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (std::size_t i = 0; i < count; ++i) {
      mean[axis] += trace.variance[axis][blinks.empty() ? i : blinks[i].frame()];
    }
    mean[axis] /= static_cast<double>(count);
  }
  return mean;
}

void Dataset::take_map(const ColourMap& given, const Shift& origin) {
  const Matrix2& matrix = given.linear.matrix;
  const Point at_origin = given.linear(origin[0] - given.shift[0], origin[1] - given.shift[1]);
  camera = {origin[0] - at_origin[0], origin[1] - at_origin[1], given.shift[2]};
  std::ranges::transform(given.standard_error, camera_variance.begin(), square<double>);
  has_map = true;
  const auto map = [&]<class T>(T& x, T& y) {
    const Point mapped = times(matrix, x, y);
    x = static_cast<T>(mapped[0]);
    y = static_cast<T>(mapped[1]);
  };
  for (Blink& blink : blinks) map(blink.position[0], blink.position[1]);
  for (Bead& bead : beads) map(bead.position[0], bead.position[1]);
  for (int t = 0; t < trace.frames(); ++t) map(trace.value[0][t], trace.value[1][t]);
  const Point middle = times(matrix, centre()[0], centre()[1]);
  const Point width{field.width(0), field.width(1)};
  for (int axis = 0; axis < 2; ++axis) {
    const double half = std::hypot(matrix[axis][0] * width[0], matrix[axis][1] * width[1]) / 2;
    field.low[axis] = static_cast<float>(middle[axis] - half);
    field.high[axis] = static_cast<float>(middle[axis] + half);
  }
}

}  // namespace undrift::ties
