#include "data/repeats.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "data/distances.hpp"
#include "data/field.hpp"
#include "data/trace.hpp"
#include "kernels/wide.hpp"
#include "runtime/numbers.hpp"
#include "runtime/platform.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

// In variances of a peak: the squared distances that hold 86% and 99.75% of it.
constexpr double core = 4;
constexpr double whole = 12;
constexpr std::size_t usual_rows = 3000;

// The step to which positions were rounded, or 0. A correction by some trace keeps the gaps between
// the rows of one frame, so those tie, or else are about twice as often exactly one step.
float rounding_step(const Movie& movie) {
  constexpr std::size_t most_gaps = 1 << 16;
  const Buffer<float>& x = movie.position[0];
  const Buffer<float>& y = movie.position[1];
  std::vector<float> gaps;
  std::size_t ties = 0;
  const auto stride = static_cast<int>(movie.size() / most_gaps + 1);
  for (int frame = 0; frame < movie.frames(); frame += stride) {
    for (Row row = movie.frame_start[frame] + 1; row < movie.frame_start[frame + 1]; ++row) {
      if (y[row] != y[row - 1]) {
        gaps.push_back(y[row] - y[row - 1]);
      } else if (x[row] != x[row - 1]) {
        ++ties;
      }
    }
  }
  if (ties < 2 || gaps.empty()) return 0;
  const double share = std::min(static_cast<double>(ties) / static_cast<double>(gaps.size()), 1.0);
  const float step = quantile(gaps, share / 2);
  return quantile(gaps, share / 8) > 0.75F * step ? step : 0;
}

// Pairs a sample of the rows with their neighbours in later frames.
class PairSample {
 public:
  PairSample(const Movie& movie, std::size_t sample_size, float rounding, double width)
      : movie_(movie), rounding_(rounding) {
    // Bounds the work on frames of absurdly many rows.
    constexpr double most_comparisons = 3e7;
    std::vector<Row> crowds;
    int frame = 0;
    for (std::size_t row = 0; row < movie.size(); row += movie.size() / sample_size + 1) {
      while (movie.frame_start[frame + 1] <= row) ++frame;
      anchors_.push_back({static_cast<Row>(row), frame});
      crowds.push_back(movie.count(frame));
    }
    const double crowd = median(crowds);
    const auto thinning =
        static_cast<int>(crowd * static_cast<double>(sample_size) / most_comparisons) + 1;
    if (thinning > 1)
      std::erase_if(anchors_, [&](Anchor one) { return scramble(one.row, 0) % thinning != 0; });
    spacing_ = square(std::max(width, 1e-9)) / crowd;
  }

  [[nodiscard]] double size() const { return static_cast<double>(anchors_.size()); }
  /// The squared spacing of one frame's rows, which no useful precision comes near.
  [[nodiscard]] double spacing() const { return spacing_; }

  /// Calls visit(anchor's index, row, other row, squared distance over the sum of their variances)
  /// for the pairs that lie `lags` frames apart, up to about `most`. Lags wrap around the movie.
  template <class Visit>
  void for_pairs(Interval lags, double most, const Visit& visit, std::size_t from = 0,
                 std::size_t to = SIZE_MAX) const {
    const auto radius = static_cast<float>(std::sqrt(2 * most));
    const float* y = movie_.position[1].data();
    const std::vector<Row>& start = movie_.frame_start;
    for (std::size_t i = from; i < std::min(to, anchors_.size()); ++i) {
      const Row row = anchors_[i].row;
      // The anchors of a large movie lie far apart in memory.
      const Anchor ahead = anchors_[std::min(i + 4, anchors_.size() - 1)];
      const Row later = start[std::min(ahead.frame + lags.begin, movie_.frames() - 1)];
      for (const Row at : {ahead.row, later, later + 16}) {
        const std::size_t within = std::min<std::size_t>(at, movie_.size() - 1);
        prefetch(y + within);
        prefetch(&movie_.position[0][within]);
        prefetch(&movie_.lateral_variance[within]);
      }
      const auto meet = [&](Row other) {
        if (const float squared = distance(row, other, radius); squared >= 0) {
          visit(i, row, other, squared);
        }
      };
      int first = anchors_[i].frame + lags.begin;
      if (first >= movie_.frames()) first %= movie_.frames();
      const int end = std::min(first + lags.size(), movie_.frames());
      // Bisection pays only in crowded frames.
      if (start[end] - start[first] < 32U * lags.size()) {
        scan(row, start[first], start[end], radius, meet);
        continue;
      }
      for (int frame = first; frame < end; ++frame) {
        Row other = std::lower_bound(y + start[frame], y + start[frame + 1], y[row] - radius) - y;
        for (; other < start[frame + 1] && y[other] < y[row] + radius; ++other) meet(other);
      }
    }
  }

  void count(Interval lags, double most, Distances& into, const Job& job) const {
    constexpr std::size_t task_anchors = 1024;
    std::vector<Distances> parts(Job::pieces(anchors_.size(), task_anchors), Distances(most));
    job.for_ranges(anchors_.size(), task_anchors, [&](std::size_t begin, std::size_t end) {
      Distances& own = parts[begin / task_anchors];
      const auto add = [&](std::size_t, Row, Row, float squared) { own.add(squared); };
      with_wide_vectors([&] { for_pairs(lags, most, add, begin, end); });
    });
    for (const Distances& part : parts) into += part;
  }

  /// For each anchor, whether it has a neighbour within `most`.
  [[nodiscard]] std::vector<bool> recurring(Interval lags, double most) const {
    std::vector<bool> recurs(anchors_.size());
    for_pairs(lags, most, [&](std::size_t i, Row, Row, float squared) {
      if (squared < most) recurs[i] = true;
    });
    return recurs;
  }

 private:
  struct Anchor {
    Row row;
    int frame;
  };

  // Meets the rows from `begin` to `end` that are near `row`. Vector code finds them.
  template <class Meet>
  void scan(Row row, std::size_t begin, std::size_t end, float radius, const Meet& meet) const {
    constexpr std::size_t block = 32;
    const float* x = movie_.position[0].data();
    const float* y = movie_.position[1].data();
    const auto near = [=, own_x = x[row], own_y = y[row]](std::size_t other) {
      return square(x[other] - own_x) + square(y[other] - own_y) < square(radius);
    };
    for (std::size_t from = begin; from < end; from += block) {
      const auto count = static_cast<int>(std::min(block, end - from));
      unsigned bits = 0;
#pragma omp simd reduction(| : bits)
      for (int i = 0; i < count; ++i) bits |= (near(from + i) ? 1U : 0U) << i;
      for (; bits != 0; bits &= bits - 1) meet(static_cast<Row>(from + std::countr_zero(bits)));
    }
  }

  // Negative if the rows are no pair.
  [[nodiscard]] float distance(Row row, Row other, float radius) const {
    std::array<float, 2> offset{};
    for (int axis = 0; axis < 2; ++axis) {
      offset[axis] = movie_.position[axis][other] - movie_.position[axis][row];
      if (std::abs(offset[axis]) > radius) return -1;
    }
    if (row == other || movie_.channel_of(row) != movie_.channel_of(other)) return -1;
    // A copied row would pass for a perfect precision. So would rounded positions, unless each is
    // spread over its step again.
    if (offset[0] == 0 && offset[1] == 0) return -1;
    for (int axis = 0; axis < 2 && rounding_ > 0; ++axis) {
      const auto within_step = [&](Row of) {
        return static_cast<float>(scramble(of, axis)) * 0x1p-32F;
      };
      offset[axis] += rounding_ * (within_step(other) - within_step(row));
    }
    return (square(offset[0]) + square(offset[1])) /
           (movie_.lateral_variance[row] + movie_.lateral_variance[other]);
  }

  const Movie& movie_;
  float rounding_;
  std::vector<Anchor> anchors_;
  double spacing_ = 0;
};

// Channels may alternate from frame to frame.
Interval next_frames(const Movie& movie) { return {1, 1 + std::min(movie.channels, 4)}; }

Interval shifted(Interval lags, int by) { return {lags.begin + by, lags.end + by}; }

// Pairs that are close in time, and as many that are half a movie apart. The latter show what
// stands still, such as noisy pixels.
struct SoonAndLate {
  SoonAndLate(const PairSample& rows, int frames, double limit)
      : sample(rows), half(frames / 2), most(limit), soon(limit), late(limit) {}

  void add(Interval lags, const Job& job) {
    job.for_each(2, [&](std::size_t is_late) {
      sample.count(shifted(lags, is_late == 1 ? half : 0), most, is_late == 1 ? late : soon, job);
    });
  }

  // A narrower peak that stands still is the camera's. But slight drift cancels the sample's own
  // peak in part, and what is left of that is too narrow.
  [[nodiscard]] std::optional<double> sample_peak(const Job& job) const {
    const auto narrowest = [&](const Distances& control) -> std::optional<double> {
      // The neighbouring sites fill the peak's tail.
      constexpr double window = 7;
      const std::vector<Distances::Peak> peaks = soon.peaks_beyond(control);
      if (peaks.empty()) return std::nullopt;
      return soon.fit_peak(control, peaks.front().variance, window);
    };
    std::optional<double> of_all, of_moving;
    job.run_all([&] { of_all = narrowest(Distances(most)); }, [&] { of_moving = narrowest(late); });
    return std::max(of_all, of_moving);
  }

  const PairSample& sample;
  int half;
  double most;
  Distances soon, late;
};

// The frames after which nearly every blink is over. A longer wait would let drift part pairs too.
int blink_wait(const PairSample& sample, Interval next, double peak, const Job& job) {
  constexpr double blinks_to_wait = 8;
  constexpr int longest_wait = 200;
  const double gate = whole * peak;
  std::vector<bool> once, again;
  job.run_all([&] { once = sample.recurring(next, gate); },
              [&] { again = sample.recurring(shifted(next, next.size()), gate); });
  double lit = 1;
  double ended = 1;
  for (std::size_t i = 0; i < once.size(); ++i) {
    lit += once[i] ? 1 : 0;
    ended += once[i] && !again[i] ? 1 : 0;
  }
  return std::min(static_cast<int>(blinks_to_wait * next.size() * lit / ended), longest_wait);
}

// The peak of the pairs that are gone after that wait. All of those are blinks, so it is the
// strongest peak that counts, and not the narrowest.
std::optional<double> blink_peak(const SoonAndLate& pairs, Interval next, int frames,
                                 const Job& job) {
  const std::vector<Distances::Peak> moving = pairs.soon.peaks_beyond(pairs.late);
  if (moving.empty()) return std::nullopt;
  const auto strongest = [](const std::vector<Distances::Peak>& peaks) {
    // Where little surrounds a peak, every wider scale is about as significant.
    const double most = std::ranges::max(peaks, {}, &Distances::Peak::significance).significance;
    const auto strong = [&](const Distances::Peak& one) { return one.significance >= 0.8 * most; };
    return std::ranges::find_if(peaks, strong)->variance;
  };
  const int wait = blink_wait(pairs.sample, next, strongest(moving), job);
  Distances after(pairs.most);
  pairs.sample.count(shifted(next, std::clamp(frames / 4, 1, wait)), pairs.most, after, job);
  const std::vector<Distances::Peak> fading = pairs.soon.peaks_beyond(after);
  if (fading.empty()) return std::nullopt;
  const double peak = pairs.soon.fit_peak(after, strongest(fading), whole);
  const double soon = pairs.soon.count_within(core * peak);
  const double later = after.count_within(core * peak);
  const double standing = std::min(later, pairs.late.count_within(core * peak));
  if (soon - later < (later - standing) / 2 + 4 * std::sqrt(soon + later)) return std::nullopt;
  // Fast drift only moves pairs apart, whereas the end of a blink takes them away.
  const double soon_around = pairs.soon.count_within(4 * whole * peak);
  const double later_around = after.count_within(4 * whole * peak);
  const double most_gone = soon_around - later_around + 3 * std::sqrt(soon_around + later_around);
  if (most_gone < (soon - later) / 2) return std::nullopt;
  return peak;
}

// Pairs of one blink are all of one place. Others may be of `layers`, such as the two rings of a
// nuclear pore, so only their narrowest peak counts.
std::optional<double> axial_variance(const Movie& movie, const PairSample& sample, Interval lags,
                                     double lateral, bool layers) {
  if (movie.dims == 2) return std::nullopt;
  std::vector<float> offsets;
  sample.for_pairs(lags, core * lateral, [&](std::size_t, Row row, Row other, float squared) {
    const float variance = movie.axial_variance[row] + movie.axial_variance[other];
    const float offset = square(movie.position[2][other] - movie.position[2][row]) / variance;
    if (squared < core * lateral && Movie::is_known(variance) && offset > 1e-6 * lateral) {
      offsets.push_back(offset);
    }
  });
  if (offsets.size() < 8) return std::nullopt;
  // The lower quartile and the median of a squared standard normal.
  constexpr std::array<double, 2> quantiles{0.1015, 0.455};
  if (layers) {
    const double most = whole * quantile(offsets, 0.25) / quantiles[0];
    std::erase_if(offsets, [&](float offset) { return offset > most; });
  }
  return median(offsets) / quantiles[1];
}

// Noise grows with the rows' stated precision, and the size of a structure does not. In the peak of
// a structure, the poorer rows therefore lie closer than their variances say.
bool is_structure(const Movie& movie, const PairSample& sample, Interval lags, double peak) {
  constexpr double least_standard_errors = 3;
  std::vector<std::pair<float, float>> pairs;
  // The search reaches far, or it would miss the poorest rows' pairs.
  sample.for_pairs(lags, 8 * core * peak, [&](std::size_t, Row row, Row other, float squared) {
    const float variance = movie.lateral_variance[row] + movie.lateral_variance[other];
    if (squared < core * peak) pairs.emplace_back(std::log(variance), squared / peak);
  });
  double mean = 0;
  for (const auto& pair : pairs) mean += pair.first / static_cast<double>(pairs.size());
  double products = 0;
  double squares = 1e-6;
  for (const auto& [log_variance, squared] : pairs) {
    products += (log_variance - mean) * squared;
    squares += square(log_variance - mean);
  }
  // Within the core, `squared` has a standard deviation of about 1.
  return products < -least_standard_errors * std::sqrt(squares);
}

// Chance visits to one place are rare, and it takes many to show the detail within a wider peak, as
// in a nuclear pore. So the lags grow, until drift is seen to widen the peak.
Repeats finest_detail(const Movie& movie, const PairSample& sample, const SoonAndLate& consecutive,
                      double guess, const Job& job) {
  // A localization program can be this much too hopeful; beyond it, a peak is the structure's.
  constexpr double most_optimism = 2.5;
  const double plausible = square(most_optimism) * guess;
  const double per_frame = static_cast<double>(movie.size()) / movie.frames();
  const double longest_lag = std::min(std::max(16.0, 256 / per_frame), movie.frames() / 8.0);
  std::optional<double> peak = consecutive.sample_peak(job);
  if (peak > plausible) peak.reset();
  double count = peak ? consecutive.soon.count_within(core * *peak) : 0;
  SoonAndLate pairs(sample, movie.frames(),
                    std::min(consecutive.most, 2 * whole * peak.value_or(plausible)));
  Interval best_lags{1, 2};
  for (int from = 1, to = 5; count < sample.size() && to - 1 <= longest_lag; to = 4 * to - 3) {
    pairs.add({std::exchange(from, to), to}, job);
    const std::optional<double> seen = pairs.sample_peak(job);
    if (!seen || *seen > plausible) continue;
    // Three standard errors of the log of a variance that is fitted over a background.
    if (peak && *seen > *peak * std::exp(9 / std::sqrt(count + 1))) break;
    peak = seen;
    count = pairs.soon.count_within(core * *peak);
    best_lags = {1, to};
  }
  if (!peak || (*peak > guess && is_structure(movie, sample, best_lags, *peak))) return {};
  return {peak, axial_variance(movie, sample, best_lags, *peak, true), false};
}

}  // namespace

Repeats measure_repeats(const Movie& movie, double guess, bool stated, const Job& job) {
  // With no stated precision to fall back on, the search for detail is worth more rows.
  constexpr std::size_t many_rows = 30'000;
  if (movie.frames() < 2) return {};
  float rounding = 0;
  double width = 0;
  job.run_all([&] { rounding = rounding_step(movie); },
              [&] {
                const Field field(movie);
                width = std::max(field.width(0), field.width(1));
              });
  const PairSample sample(movie, usual_rows, rounding, width);
  const Interval next = next_frames(movie);
  SoonAndLate pairs(sample, movie.frames(), sample.spacing());
  pairs.add(next, job);
  if (const std::optional<double> peak = blink_peak(pairs, next, movie.frames(), job)) {
    return {peak, axial_variance(movie, sample, next, *peak, false), true};
  }
  return finest_detail(movie, stated ? sample : PairSample(movie, many_rows, rounding, width),
                       pairs, guess, job);
}

std::vector<std::array<Row, 2>> sample_blink_steps(const Movie& movie, const Field& field) {
  std::vector<std::array<Row, 2>> steps;
  // Twice the peak, for the poorer rows.
  const double reach = 2 * whole * square(movie.precision[0]);
  PairSample(movie, usual_rows, 0, field.width(0))
      .for_pairs(next_frames(movie), reach, [&](std::size_t, Row row, Row other, float squared) {
        if (squared < whole) steps.push_back({row, other});
      });
  return steps;
}

}  // namespace undrift
