#include "data/linked.hpp"

#include <algorithm>

namespace undrift {
namespace {

// Of the rows on a seam's shorter side: how many may lie on the wrong side, or be mislabelled.
constexpr double stray_share = 0.2;

void find_seams(const Movie& movie, Interval frames, std::vector<int>& seams) {
  const Row first = movie.frame_start[frames.begin];
  const Row last = movie.frame_start[frames.end];
  std::vector<Row> before(movie.channels), after(movie.channels);
  const auto for_runs = [&](Row from, Row to, const auto& take) {
    for (Row next = from; from < to; from = next) {
      while (next < to && movie.channel[next] == movie.channel[from]) ++next;
      take(movie.channel[from], next - from);
    }
  };
  for_runs(first, last, [&](int channel, Row rows) { after[channel] += rows; });
  if (std::ranges::max(after) == last - first) return;
  double fewest = stray_share;
  double strays = 0;
  int seam = 0;
  for (int t = frames.begin + 1; t < frames.end; ++t) {
    for_runs(movie.frame_start[t - 1], movie.frame_start[t], [&](int channel, Row rows) {
      strays -= std::min(before[channel], after[channel]);
      strays += std::min(before[channel] += rows, after[channel] -= rows);
    });
    const Row shorter = std::min(movie.frame_start[t] - first, last - movie.frame_start[t]);
    if (movie.count(t) == 0 || !(strays < fewest * shorter)) continue;
    fewest = strays / shorter;
    seam = t;
  }
  if (seam == 0) return;
  find_seams(movie, {frames.begin, seam}, seams);
  seams.push_back(seam);
  find_seams(movie, {seam, frames.end}, seams);
}

}  // namespace

std::vector<int> seams_of(const Movie& movie) {
  std::vector<int> seams;
  if (movie.channels > 1) find_seams(movie, {0, movie.frames()}, seams);
  return seams;
}

LinkedMovie::LinkedMovie(const Movie& rows, const Job& job, bool may_link)
    : movie(rows),
      field(rows),
      seams(seams_of(rows)),
      links(link_blinks(rows, {}, may_link && rows.has_blinks, job)) {}

std::vector<Interval> runs_between(std::span<const int> seams, int frames) {
  std::vector<Interval> runs{{0, frames}};
  for (const int seam : seams) {
    runs.back().end = seam;
    runs.push_back({seam, frames});
  }
  return runs;
}

void shift_along(Cloud& cloud, const Trace& trace, double times) {
  for (Blink& blink : cloud) {
    for (int axis = 0; axis < trace.dims(); ++axis) {
      blink.position[axis] += static_cast<float>(times * trace.value[axis][blink.frame()]);
    }
  }
}

}  // namespace undrift
