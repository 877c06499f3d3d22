// One estimate's threads and its line to the caller.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <string_view>

#include "undrift/options.hpp"

namespace undrift {

class Job {
 public:
  explicit Job(int threads = 1, Progress progress = {});
  explicit Job(const Options& options) : Job(options.threads, options.progress) {}

  [[nodiscard]] int threads() const { return threads_; }

  /// Tells the caller where the work stands; throws if they cancel. `stage` must be a literal.
  /// On any thread but the caller's, this and the polls do nothing.
  void report(std::string_view stage, double done);

  /// Repeats the last report, so that a long serial loop can be cancelled.
  void poll() const;
  /// The same, unless the last poll was a moment ago. Cheap enough for every turn of a loop.
  void poll_if_due() const;

  /// Runs task(index) for every index below `count`. A task may run such loops itself.
  /// Polls for cancellation as it goes, and rethrows the first exception of any task.
  /// Results stay the same for any number of threads as long as they depend on `index` alone.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task) const;

  /// Runs each of these, at once where there are threads.
  template <class... Tasks>
  void run_all(const Tasks&... tasks) const {
    const std::array<std::function<void()>, sizeof...(Tasks)> all{std::cref(tasks)...};
    for_each(all.size(), [&](std::size_t index) { all[index](); });
  }

  /// Runs task(begin, end) over [0, count) in pieces of `size`.
  template <class Task>
  void for_ranges(std::size_t count, std::size_t size, const Task& task) const {
    for_each(pieces(count, size),
             [&](std::size_t piece) { task(piece * size, std::min(count, (piece + 1) * size)); });
  }

  static constexpr std::size_t pieces(std::size_t count, std::size_t size) {
    return (count + size - 1) / size;
  }

 private:
  int threads_;
  Progress progress_;
  std::string_view stage_ = "starting";
  double done_ = 0;
  mutable std::chrono::steady_clock::time_point polled_ = std::chrono::steady_clock::now();
};

}  // namespace undrift
