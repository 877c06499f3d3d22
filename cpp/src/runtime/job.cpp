#include "runtime/job.hpp"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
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
void run_on_threads([[maybe_unused]] int threads, const std::function<void(int)>& work) {
#ifdef UNDRIFT_CAN_FORK
  if (forked) return run_on_new_threads(threads, work);
#endif
#ifdef _OPENMP
  // Every thread must round as the caller does. On Windows, MinGW's threads start otherwise.
  std::fenv_t callers;
  std::fegetenv(&callers);
#pragma omp parallel num_threads(threads)
  {
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&callers);
    work(omp_get_thread_num());
    std::fesetenv(&own);
  }
#else
  work(0);
#endif
}

struct Loop {
  const std::function<void(std::size_t)>& task;
  std::size_t count;
  std::size_t next = 0;
  std::atomic<std::size_t> unfinished = count;
  std::exception_ptr failure = nullptr;
};

// The threads of an outermost loop. Those that run out of its tasks take up the tasks of the loops
// that the others have opened since, so a few unequal tasks still keep all of them busy.
class Team {
 public:
  /// Returns how many loops were opened before.
  std::size_t open(Loop& loop) {
    const std::scoped_lock lock(mutex_);
    loops_.emplace_back(opened_, &loop);
    announce();
    return opened_++;
  }

  /// Runs tasks until those of `loop` are finished. Older loops would hold up the return.
  void work(Loop& loop, std::size_t number, const std::function<void()>& between) {
    while (true) {
      const unsigned seen = changes_;
      if (loop.unfinished == 0) return;
      if (run_one(number, between)) continue;
      // Waking a thread takes longer than many loops do.
      for (int spin = 0; spin < spins && changes_ == seen; ++spin) std::this_thread::yield();
      if (changes_ != seen) continue;
      std::unique_lock asleep(sleep_);
      changed_.wait(asleep, [&] { return changes_ != seen; });
    }
  }

 private:
  static constexpr int spins = 500;

  void announce() {
    const std::scoped_lock lock(sleep_);
    ++changes_;
    changed_.notify_all();
  }

  bool run_one(std::size_t oldest, const std::function<void()>& between) {
    std::unique_lock lock(mutex_);
    const auto entry = std::ranges::find_if(loops_, [&](auto own) { return own.first >= oldest; });
    if (entry == loops_.end()) return false;
    Loop& loop = *entry->second;
    const std::size_t index = loop.next++;
    if (loop.next == loop.count) loops_.erase(entry);
    const bool failed = loop.failure != nullptr;
    lock.unlock();
    try {
      if (!failed) loop.task(index);
      if (!failed) between();
    } catch (...) {
      lock.lock();
      if (!loop.failure) loop.failure = std::current_exception();
      lock.unlock();
    }
    if (--loop.unfinished == 0) announce();
    return true;
  }

  std::mutex mutex_;
  // Those with tasks that no thread has taken, by their numbers.
  std::vector<std::pair<std::size_t, Loop*>> loops_;
  std::size_t opened_ = 0;
  std::atomic<unsigned> changes_ = 0;
  // With std::atomic::wait in their place, MinGW's threads miss a change and sleep for ever.
  std::mutex sleep_;
  std::condition_variable changed_;
};

thread_local Team* team = nullptr;
// Only the thread that the caller gave us may call back.
thread_local bool is_helper = false;

}  // namespace

Job::Job(int threads, Progress progress)
    : threads_(usable_threads(threads)), progress_(std::move(progress)) {}

void Job::report(std::string_view stage, double done) {
  if (is_helper) return;
  stage_ = stage;
  done_ = done;
  poll();
}

void Job::poll() const {
  if (is_helper) return;
  if (progress_ && !progress_(stage_, done_)) {
    throw Error("the estimate was cancelled", Error::Kind::cancelled);
  }
  polled_ = std::chrono::steady_clock::now();
}

void Job::poll_if_due() const {
  if (progress_ && !is_helper && std::chrono::steady_clock::now() - polled_ > poll_interval) poll();
}

void Job::for_each(std::size_t count, const std::function<void(std::size_t)>& task) const {
  if (count < 2 || threads_ < 2) {
    for (std::size_t index = 0; index < count; ++index) {
      task(index);
      poll_if_due();
    }
    return;
  }
  Loop loop{task, count};
  const std::function<void()> between = [this] { poll_if_due(); };
  if (team != nullptr) {
    team->work(loop, team->open(loop), between);
  } else {
    Team own;
    own.open(loop);
    run_on_threads(threads_, [&](int worker) {
      team = &own;
      is_helper = worker > 0;
      own.work(loop, 0, between);
      team = nullptr;
      is_helper = false;
    });
  }
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace undrift
