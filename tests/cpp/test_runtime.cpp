// Parallel loops and order statistics.
#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cmath>
#include <random>
#include <thread>
#include <vector>

#include "check.hpp"
#include "runtime/job.hpp"
#include "runtime/numbers.hpp"

using namespace undrift;
using test::check;
using test::check_near;

TEST(every_thread_rounds_as_the_caller_does) {
  const Job job(4);
  std::atomic<int> others = 0;
  for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    job.for_each(16, [&](std::size_t) {
      others += std::fegetround() != mode;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    });
  }
  check(others == 0);
}

TEST(nested_loops_run_every_task_once) {
  for (const int threads : {1, 2, 7}) {
    const Job job(threads);
    std::vector<std::atomic<int>> runs(5 * 6 * 40);
    job.for_each(5, [&](std::size_t outer) {
      job.for_each(6, [&](std::size_t middle) {
        job.for_each(40, [&](std::size_t inner) { ++runs[(outer * 6 + middle) * 40 + inner]; });
        check(runs[(outer * 6 + middle) * 40 + 39] == 1, "a loop returned before its tasks");
      });
    });
    check(std::ranges::all_of(runs, [](const auto& count) { return count == 1; }));
  }
}

TEST(a_failure_in_an_inner_loop_reaches_the_caller) {
  const Job job(4);
  const auto fail = [&] {
    job.for_each(100, [](std::size_t index) {
      if (index == 70) throw Error("task 70");
    });
  };
  test::check_refused([&] { job.run_all([] {}, fail); }, "task 70");
}

TEST(only_the_calling_thread_calls_back) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> calls = 0, strangers = 0;
  Job job(4, [&](std::string_view, double) {
    ++(std::this_thread::get_id() == caller ? calls : strangers);
    return true;
  });
  job.for_each(200, [&](std::size_t) {
    job.report("working", 0.5);
    std::this_thread::yield();
  });
  job.poll();
  check(calls > 0 && strangers == 0);
}

TEST(quantiles_and_extremes_are_those_of_the_sorted_values) {
  std::mt19937 random(1);
  for (const int count : {1, 7, 8, 9, 30, 5000, 5001}) {
    std::vector<float> values(count);
    for (float& value : values) value = std::normal_distribution<float>()(random);
    // Most of these are equal to many others.
    if (count > 5000)
      std::ranges::transform(values, values.begin(), [](float value) { return std::trunc(value); });
    std::vector<float> sorted = values;
    std::ranges::sort(sorted);
    check(extremes<float>(values) == std::array{sorted.front(), sorted.back()});
    for (const double share : {0.0, 0.002, 0.1, 0.3, 0.5, 0.9, 0.999, 1.0})
      check(quantile(values, share) == sorted[std::lround(share * (count - 1))]);
  }
}

TEST(exponential_sums_follow_their_definition) {
  const std::vector<double> values{3, 0, -1, 0, 0, 2, 5};
  const std::vector<double> sums = exponential_sums(values, 0.6);
  for (int t = 0; t < std::ssize(values); ++t) {
    double expected = 0;
    for (int s = 0; s < std::ssize(values); ++s)
      expected += values[s] * std::pow(0.6, std::abs(t - s));
    check_near(sums[t], expected, 1e-12);
  }
}
