#include "series/sudden_moves.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "runtime/numbers.hpp"

namespace undrift {
namespace {

// Adds one axis to each span's speed and surprise. smooth[i] says that there is a step from run
// i - 1 to run i, with no known jump in it.
void weigh_spans(const CoarseSeries& series, std::size_t axis, const std::vector<bool>& smooth,
                 std::vector<SuddenMove>& spans) {
  const auto time = [&](int a, int b) { return series.time[b] - series.time[a]; };
  const auto speed = [&](int a, int b) {
    return (series.value[axis][b] - series.value[axis][a]) / time(a, b);
  };
  std::vector<double> excess, misses, near;
  for (SuddenMove& span : spans) {
    const int a = span.before;
    const int b = span.after;
    near.clear();
    for (const int to : {a - 1, a, b + 1, b + 2}) {
      if (to > 0 && smooth[to]) near.push_back(speed(to - 1, to));
    }
    if (near.size() < 4) near.push_back(0);  // or one jump could be half of them
    std::ranges::sort(near);
    span.speed[axis] = (near[near.size() / 2] + near[(near.size() - 1) / 2]) / 2;
    // Any speed between those of the two neighbours is smooth drift. With one neighbour, so is any
    // from rest to twice its own.
    const double reach = smooth[a] && smooth[b + 1] ? 1 : 2;
    const double left = smooth[a] ? reach * speed(a - 1, a) : 0;
    const double right = smooth[b + 1] ? reach * speed(b, b + 1) : 0;
    const double own = speed(a, b);
    const auto [least, most] = std::minmax({left, right, series.may_pause ? 0 : left});
    excess.push_back((own - std::clamp(own, least, most)) * time(a, b));
    misses.push_back(square(own - span.speed[axis]) * time(a, b));
  }
  const double walk = 2.2 * median(misses);  // the median of a χ² of one degree is 1 / 2.2
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const int a = spans[i].before;
    const int b = spans[i].after;
    spans[i].surprise +=
        square(excess[i]) /
        std::max(walk * time(a, b), series.variance[axis][a] + series.variance[axis][b]);
  }
}

}  // namespace

std::vector<SuddenMove> find_sudden_moves(const CoarseSeries& series, int skipped,
                                          std::size_t most) {
  const auto count = static_cast<int>(series.time.size());
  std::vector<bool> smooth(count + 2);
  for (int to = 1; to < count; ++to) {
    smooth[to] = series.follows_jump.empty() || !series.follows_jump[to];
  }
  std::vector<SuddenMove> ranked;
  for (int apart = 1; apart <= skipped + 1 && apart + 3 < count; ++apart) {
    std::vector<SuddenMove> spans;
    for (int a = 0; a + apart < count; ++a) spans.push_back({a, a + apart});
    for (std::size_t axis = 0; axis < series.value.size(); ++axis) {
      weigh_spans(series, axis, smooth, spans);
    }
    std::ranges::copy_if(spans, std::back_inserter(ranked), [](const SuddenMove& span) {
      return span.surprise > square(sudden_standard_errors);
    });
  }
  std::ranges::stable_sort(ranked, std::greater{}, [&](const SuddenMove& span) {
    return std::pair{span.after == span.before + 1 && !smooth[span.after], span.surprise};
  });
  std::vector<SuddenMove> moves;
  std::vector<bool> claimed(count);
  for (const SuddenMove& span : ranked) {
    const auto begin = claimed.begin() + span.before;
    const auto end = claimed.begin() + span.after;
    if (moves.size() == most || std::find(begin, end, true) != end) continue;
    std::fill(begin, end, true);
    moves.push_back(span);
  }
  std::ranges::sort(moves, {}, &SuddenMove::before);
  return moves;
}

}  // namespace undrift
