#include "likelihood/neighbourhood.hpp"

#include <utility>

#include "kernels/dispatch.hpp"
#include "runtime/platform.hpp"

namespace undrift {
namespace {

// A blink's candidates are thinned to this many, which keeps the time linear in the density. A
// small cloud can afford more, up to this many in all.
constexpr std::size_t most_candidates = 256;
constexpr std::size_t affordable_pairs = 4'000'000;
// A task gathers two strips more than it works on, so in a large cloud it takes more of them.
constexpr std::size_t least_task_blinks = 1024;
constexpr std::size_t least_tasks = 32;
constexpr std::size_t most_tasks = 512;
constexpr std::size_t least_task_strips = 8;
// The search along a strip compares this many blinks at a time.
constexpr int window = 2 * lanes;

// The first of the ascending x[at] to x[stop - 1] that is not under `bound`. Counting has no
// branches to mispredict.
std::size_t skip_under(const float* x, std::size_t at, std::size_t stop, float bound) {
  for (int count = window; count == window; at += count) {
    const auto left = static_cast<int>(stop - at);
    count = 0;
#pragma omp simd reduction(+ : count)
    for (int i = 0; i < window; ++i) count += (x[at + i] < bound ? 1 : 0) & (i < left ? 1 : 0);
  }
  return at;
}

}  // namespace

Neighbourhood::Neighbourhood(std::span<const Blink> cloud, int dims, const Kernel& kernel,
                             const Job& job, Purpose purpose, std::size_t whole)
    : cloud_(cloud),
      kernel_(kernel),
      dims_(dims),
      most_candidates_(purpose == Purpose::check
                           ? most_candidates / 2
                           : std::clamp(affordable_pairs / std::max(whole, cloud.size() + 1),
                                        most_candidates, 4 * most_candidates)),
      least_density_(1e-12F / square(kernel.radius())),
      strips_(cloud, kernel.radius(), job) {
  const std::vector<Row>& start = strips_.start;
  const std::size_t task_blinks = std::max(least_task_blinks, cloud.size() / most_tasks);
  for (std::size_t first = 1, end = 2; end + 1 < start.size(); ++end) {
    const bool is_thin =
        end - first < least_task_strips && cloud.size() > least_tasks * task_blinks;
    const std::size_t wanted = task_blinks * (is_thin ? 4 : 1);
    if (start[end] - start[first] >= wanted || end + 2 == start.size())
      tasks_.push_back({std::exchange(first, end), end});
  }
}

void Neighbourhood::thin(std::size_t step) {
  const std::size_t kept = std::max<std::size_t>(tasks_.size() / step, 1);
  for (std::size_t k = 0; k < kept; ++k)
    tasks_[k] = tasks_[(2 * k + 1) * tasks_.size() / (2 * kept)];
  tasks_.resize(kept);
}

std::vector<float> Neighbourhood::densities(const Job& job) const {
  std::vector<float> density(cloud_.size());
  job.for_each(tasks(), [&](std::size_t task) {
    const auto keep = [&](const ViewBlock& block) {
      for (std::size_t i = 0; i < block.index.size(); ++i)
        density[block.index[i]] = block.sums.density[i];
    };
    look(task, keep, Sought::densities);
  });
  return density;
}

Neighbourhood::Band::Band(const Neighbourhood& sorted, std::size_t task, Sought sought)
    : sorted_(sorted),
      sought_(sought),
      strip_(sorted.tasks_[task][0] - 1),
      end_strip_(sorted.tasks_[task][1]),
      offset_(sorted.strips_.start[strip_]),
      first_(start(strip_ + 1)) {
  block.least_density = sorted.least_density_;
  with_wide_vectors([&] { gather(start(end_strip_ + 1)); });
}

void Neighbourhood::Band::gather(std::size_t count) {
  const Kernel& kernel = sorted_.kernel_;
  const bool has_z = sorted_.dims_ == 3;
  const std::size_t stride = count + window;
  values_.resize((has_z ? 7 : 5) * stride);
  float* free = values_.data();
  const auto column = [&] {
    std::fill_n(free + count, window, 1.0F);
    return std::exchange(free, free + stride);
  };
  float *x = column(), *y = column(), *lateral = column(), *time = column(), *trust = column();
  float* z = has_z ? column() : nullptr;
  float* axial = has_z ? column() : nullptr;
  const Row* order = sorted_.strips_.order.data() + offset_;
  const Blink* cloud = sorted_.cloud_.data();
  for (std::size_t i = 0; i < count; ++i) {
    prefetch(&cloud[order[std::min(i + 32, count - 1)]]);
    const Blink& blink = cloud[order[i]];
    x[i] = blink.position[0];
    y[i] = blink.position[1];
    lateral[i] = blink.variance[0];
    time[i] = blink.time;
    trust[i] = static_cast<float>(!blink.at_edge);
    if (has_z) {
      z[i] = blink.position[2];
      axial[i] = Kernel::reach_per_variance * blink.variance[1];
    }
  }
  const float least = kernel.least_variance();
  const float widest = kernel.poor_variance + kernel.blur_variance();
  const float partner = kernel.typical_variance / 2 + kernel.blur_variance();
  for (std::size_t i = 0; i < count; ++i) {
    trust[i] *= square(std::min(widest / (lateral[i] + partner), 1.0F));
    lateral[i] = Kernel::reach_per_variance * std::max(lateral[i], least);
  }
  trust_ = trust;
  columns_ = {x,
              y,
              z,
              lateral,
              axial,
              time,
              Kernel::reach_per_variance * kernel.blur_variance(),
              square(kernel.radius()),
              kernel.blind_frames,
              kernel.near_frames,
              kernel.near_weight()};
}

bool Neighbourhood::Band::next() {
  for (std::size_t count = 0;; first_ += count) {
    while (first_ == start(strip_ + 1)) {
      if (++strip_ == end_strip_) return false;
      for (std::size_t k = 0; k < cursors_.size(); ++k)
        cursors_[k].begin = cursors_[k].end = start(strip_ + k - 1);
    }
    count = std::min<std::size_t>(lanes, start(strip_ + 1) - first_);
    const auto is_trusted = [](float trust) { return trust > 0; };
    if (sought_ == Sought::trusted_views &&
        std::none_of(trust_ + first_, trust_ + first_ + count, is_trusted))
      continue;
    with_wide_vectors([&] { sum_block(count); });
    first_ += count;
    return true;
  }
}

void Neighbourhood::Band::sum_block(std::size_t count) {
  const float* x = columns_.x;
  const float radius = std::sqrt(columns_.max_reach) + sorted_.strips_.disorder;
  std::size_t candidates = 0;
  for (std::size_t k = 0; k < cursors_.size(); ++k) {
    PointRun& run = cursors_[k];
    const std::size_t stop = start(strip_ + k);
    run.begin = skip_under(x, run.begin, stop, x[first_] - radius);
    run.end = std::max(skip_under(x, run.end, stop, x[first_ + count - 1] + radius), run.begin);
    run.step = 1;
    candidates += run.end - run.begin;
  }
  std::array<PointRun, 3> runs = cursors_;
  if (candidates >= sorted_.most_candidates_) {
    for (PointRun& run : runs) {
      run.step = candidates / sorted_.most_candidates_ + 1;
      run.begin += first_ / lanes % run.step;
    }
  }
  const Kernels& vector = kernels();
  const auto sum = sought_ == Sought::densities ? vector.sum_density : vector.sum_neighbours;
  for (int lane = 0; std::cmp_less(lane, count); lane += vector.width) {
    // A part of the block reaches only some of its candidates.
    const std::size_t next = lane + vector.width;
    std::array<PointRun, 3> own = runs;
    for (PointRun& run : own) {
      if (run.step > 1) break;
      if (lane > 0) run.begin = skip_under(x, run.begin, run.end, x[first_ + lane] - radius);
      if (next < count) run.end = skip_under(x, run.begin, run.end, x[first_ + next - 1] + radius);
    }
    sum(columns_, first_, lane, own.data(), own.size(), block.sums);
  }
  block.index = {sorted_.strips_.order.data() + offset_ + first_, count};
  std::copy_n(x + first_, lanes, block.x.begin());
  std::copy_n(columns_.y + first_, lanes, block.y.begin());
  std::copy_n(trust_ + first_, lanes, block.trust.begin());
  std::fill(block.trust.begin() + static_cast<std::ptrdiff_t>(count), block.trust.end(), 0.0F);
}

}  // namespace undrift
