#include "runtime/job.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "undrift/error.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif
#if defined(_OPENMP) && __has_include(<pthread.h>) && !defined(_WIN32)
#include <pthread.h>
#define UNDRIFT_CAN_FORK
#endif

namespace undrift {
namespace {

constexpr std::chrono::milliseconds poll_interval{50};

int usable_threads(int asked) {
  if (asked < 0) {
    throw Error("threads is " + std::to_string(asked) + "; give a positive number, or 0 for all");
  }
#ifdef _OPENMP
  // More threads than this only cost memory, and OpenMP ends the process if it cannot start them.
  const int most = std::max(16, omp_get_num_procs());
  return std::min(asked > 0 ? asked : omp_get_max_threads(), most);
#else
  return 1;
#endif
}

#ifdef UNDRIFT_CAN_FORK
// A forked child has none of its parent's threads, but OpenMP would wait for them for ever.
std::atomic<bool> forked = false;
[[maybe_unused]] const int watches_forks = pthread_atfork(nullptr, nullptr, [] { forked = true; });

void run_on_new_threads(int threads, const std::function<void(int)>& work) {
  std::vector<std::thread> others;
  others.reserve(threads);
  for (int worker = 1; worker < threads; ++worker) {
    try {
      others.emplace_back(work, worker);
    } catch (const std::system_error&) {
      break;  // those that did start share the work
    }
  }
  work(0);
  for (std::thread& other : others) other.join();
}
#endif

// Worker 0 is the calling thread. `work` must not throw.
void run_on_threads(int threads, const std::function<void(int)>& work) {
  if (threads < 2) return work(0);
#ifdef UNDRIFT_CAN_FORK
  if (forked) return run_on_new_threads(threads, work);
#endif
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
  work(omp_get_thread_num());
#endif
}

}  // namespace

Job::Job(int threads, Progress progress)
    : threads_(usable_threads(threads)), progress_(std::move(progress)) {}

void Job::report(std::string_view stage, double done) {
  stage_ = stage;
  done_ = done;
  poll();
}

void Job::poll() const {
  if (progress_ && !progress_(stage_, done_)) {
    throw Error("the estimate was cancelled", Error::Kind::cancelled);
  }
  polled_ = std::chrono::steady_clock::now();
}

void Job::poll_if_due() const {
  if (progress_ && std::chrono::steady_clock::now() - polled_ > poll_interval) poll();
}

void Job::for_each(std::size_t count, const std::function<void(std::size_t, int)>& task) const {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  run_on_threads(count > 1 ? threads_ : 1, [&](int worker) {
    try {
      for (std::size_t index = next++; index < count && !failed; index = next++) {
        task(index, worker);
        if (worker == 0) poll_if_due();
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace undrift
