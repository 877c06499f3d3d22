#include "refine/placement.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "likelihood/neighbourhood.hpp"

namespace undrift {
namespace {

// In blinks, to each side of a jump: those that are tried, and those that make their image.
constexpr std::ptrdiff_t least_tried = 100;
constexpr std::ptrdiff_t tried_divisor = 64;
constexpr std::ptrdiff_t least_witnesses = 20'000;
constexpr std::ptrdiff_t witness_divisor = 16;
// Of the movie: how far a misplaced jump bends the trace.
constexpr int clearance_divisor = 500;

using Shift = std::array<double, 3>;

// Blinks are in the order in which they start, which is near enough to that of their times.
std::ptrdiff_t first_from(const Cloud& cloud, int frame) {
  const auto is_earlier = [&](const Blink& blink) { return blink.frame() < frame; };
  return std::ranges::partition_point(cloud, is_earlier) - cloud.begin();
}

// Of each blink of `trial`, whose times are 0 or 1, against those of the other time.
std::vector<float> log_likelihoods(const Cloud& trial, int dims, Kernel kernel, std::size_t whole,
                                   const Job& job) {
  kernel.blind_frames = 0.5F;
  kernel.near_frames = 0;
  kernel.background *= std::min(1.0F, static_cast<float>(trial.size()) / static_cast<float>(whole));
  std::vector<float> fit(trial.size());
  sum_views(Neighbourhood(trial, dims, kernel, job), job, 0, [&](int, Row i, const View& view) {
    fit[i] = view.density > 0 ? static_cast<float>(kernel.log_likelihood(view.density)) : 0;
  });
  return fit;
}

// The pieces between a trace's jumps, each with the shift that is to be added to its drift.
struct Pieces {
  const Cloud& cloud;
  std::vector<std::ptrdiff_t> start;
  std::vector<Shift> shift;

  // How well the start of a piece fits what came before it.
  [[nodiscard]] double fit(std::size_t piece, int dims, const Kernel& kernel,
                           const Job& job) const {
    const std::ptrdiff_t from = std::max<std::ptrdiff_t>(start[piece] - least_witnesses / 2, 0);
    const std::ptrdiff_t to = std::min(start[piece + 1], from + least_witnesses);
    Cloud trial;
    for (std::size_t k = 0; k <= piece; ++k) {
      for (std::ptrdiff_t i = std::max(start[k], from); i < std::min(start[k + 1], to); ++i) {
        Blink& blink = trial.emplace_back(cloud[i]);
        blink.time = k == piece ? 1 : 0;
        for (int axis = 0; axis < dims; ++axis)
          blink.position[axis] -= static_cast<float>(shift[k][axis]);
      }
    }
    const std::vector<float> fits = log_likelihoods(trial, dims, kernel, cloud.size(), job);
    return std::reduce(fits.begin(), fits.end(), 0.0) / 2;
  }
};

// A frame that shows the drift on one side of a jump, clear of any ringing beside it.
int level_frame(const Trace& trace, int jump, bool after) {
  const auto next = std::ranges::upper_bound(trace.jumps, jump);
  const auto own = std::ranges::lower_bound(trace.jumps, jump);
  const int clear = trace.frames() / clearance_divisor;
  if (after)
    return std::min(jump + clear,
                    (jump + (next == trace.jumps.end() ? trace.frames() : *next)) / 2);
  return std::max(jump - 1 - clear, (jump + (own == trace.jumps.begin() ? 0 : own[-1])) / 2);
}

// The best first frame after the jump, within [low, high].
int best_frame(const Movie& movie, const Cloud& cloud, const Kernel& kernel, const Trace& trace,
               int jump, int low, int high, const Job& job) {
  const auto count = std::ssize(cloud);
  const std::ptrdiff_t middle = first_from(cloud, jump);
  const auto index = [&](std::ptrdiff_t offset) {
    return std::clamp<std::ptrdiff_t>(middle + offset, 0, count - 1);
  };
  const std::ptrdiff_t tried = std::max(least_tried, count / tried_divisor);
  const std::ptrdiff_t reach = tried + std::max(least_witnesses, count / witness_divisor);
  low = std::clamp(cloud[index(-tried)].frame(), low, jump);
  high = std::clamp(cloud[index(tried)].frame(), jump, high);

  // What is tried gets one time and witnesses another, so that only witnesses are seen.
  Cloud trial;
  for (std::ptrdiff_t i = index(-reach); i <= index(reach); ++i) {
    if (cloud[i].frame() < low || cloud[i].frame() >= high) trial.emplace_back(cloud[i]).time = 1;
  }
  // Rows rather than blinks, since each frame must speak for itself.
  std::vector<int> frame(trial.size());  // negative for the copy on the far side of the jump
  for (int t = low; t < high; ++t) {
    for (const int side : {1, -1}) {
      for (Row row = movie.frame_start[t]; row < movie.frame_start[t + 1]; ++row) {
        Blink& blink = trial.emplace_back(Blink{});
        blink.layer = static_cast<std::uint16_t>(movie.channel_of(row));
        for (int axis = 0; axis < trace.dims(); ++axis) {
          const std::vector<double>& drift = trace.value[axis];
          const int source = side > 0 ? t : level_frame(trace, jump, t < jump);
          blink.position[axis] = static_cast<float>(movie.position[axis][row] - drift[source]);
          blink.variance[axis / 2] = movie.variance(axis)[row];
        }
        frame.push_back(side * t);
      }
    }
  }
  const std::vector<float> fit = log_likelihoods(trial, trace.dims(), kernel, cloud.size(), job);

  // For each frame, how much better its blinks fit before the jump than after it.
  std::vector<double> before(high - low);
  for (std::size_t i = 0; i < trial.size(); ++i) {
    if (frame[i] == 0) continue;
    const int t = std::abs(frame[i]);
    before[t - low] += ((t < jump) == (frame[i] > 0) ? 1 : -1) * fit[i];
  }
  int best = low;
  double best_gain = 0;
  double gain = 0;
  for (int t = low; t < high; ++t) {
    gain += before[t - low];
    if (gain >= best_gain) {
      best_gain = gain;
      best = t + 1;
    }
  }
  return best;
}

}  // namespace

bool merge_jumps(Trace& trace, int frames) {
  std::vector<int> kept;
  for (const int jump : trace.jumps) {
    if (kept.empty() || jump - kept.back() > frames) {
      kept.push_back(jump);
      continue;
    }
    for (int axis = 0; axis < trace.dims(); ++axis) {
      std::vector<double>& value = trace.value[axis];
      std::fill(value.begin() + kept.back(), value.begin() + jump, value[jump]);
    }
  }
  return std::exchange(trace.jumps, kept) != kept;
}

bool verify_jumps(const Cloud& cloud, const Kernel& kernel, Trace& trace, const Job& job) {
  const std::vector<int> jumps = std::exchange(trace.jumps, {});
  const int dims = trace.dims();
  Pieces pieces{cloud, {0}, std::vector<Shift>(jumps.size() + 1)};
  for (const int jump : jumps)
    pieces.start.push_back(std::max(first_from(cloud, jump), pieces.start.back()));
  pieces.start.push_back(std::ssize(cloud));
  // The pieces are not yet sharp, and a dense background's noise evens out between the choices.
  Kernel wide = kernel;
  wide.step += 1;
  wide.flatten = false;
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    const Shift before = pieces.shift[i];
    Shift joined = before;
    for (int axis = 0; axis < dims; ++axis) {
      joined[axis] -= trace.value[axis][jumps[i]] - trace.value[axis][jumps[i] - 1];
    }
    const auto fit_with = [&](const Shift& shift) {
      pieces.shift[i + 1] = shift;
      return pieces.fit(i + 1, dims, wide, job);
    };
    // After a false jump, a piece is either back where it belongs or off by as much as before.
    const double in_place = fit_with({});
    const double carried = before == Shift{} ? in_place : fit_with(before);
    if (fit_with(joined) + least_jump_gain > std::max(in_place, carried)) continue;
    pieces.shift[i + 1] = carried > in_place ? before : Shift{};
    trace.jumps.push_back(jumps[i]);
  }
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    const int end = i + 1 < jumps.size() ? jumps[i + 1] : trace.frames();
    for (int axis = 0; axis < dims; ++axis) {
      for (int t = jumps[i]; t < end; ++t) trace.value[axis][t] += pieces.shift[i + 1][axis];
    }
  }
  return trace.jumps != jumps;
}

bool place_jumps(const Movie& movie, const Cloud& cloud, const Kernel& kernel, Trace& trace,
                 const Job& job) {
  const std::vector<int> jumps = trace.jumps;
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    const int jump = jumps[i];
    const int low = i > 0 ? (jumps[i - 1] + jump) / 2 + 1 : 1;
    const int high = i + 1 < jumps.size() ? (jump + jumps[i + 1]) / 2 : trace.frames() - 1;
    const int best = best_frame(movie, cloud, kernel, trace, jump, low, high, job);
    const int source = level_frame(trace, jump, best < jump);
    for (int axis = 0; axis < trace.dims(); ++axis) {
      std::vector<double>& value = trace.value[axis];
      const double level = value[source];
      std::fill(value.begin() + std::min(best, jump), value.begin() + std::max(best, jump), level);
    }
    trace.jumps[i] = best;
  }
  return trace.jumps != jumps;
}

}  // namespace undrift
