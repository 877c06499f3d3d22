// Feeds the public entry points small tables with wild values: fuzz_core [FIRST_SEED [SEEDS]]
//
// Each call must give a finite result or throw undrift::Error, and soon. Build it with
// UNDRIFT_SANITIZE. The seed is shown before it runs, so the last one shown replays a crash.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <exception>
#include <initializer_list>
#include <limits>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "undrift/undrift.hpp"

using namespace undrift;

namespace {

constexpr double longest_seconds = 20;  // of processor time, which the sanitizers multiply

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  double unit() { return std::ldexp(static_cast<double>(random_() >> 11), -53); }
  bool chance(double probability) { return unit() < probability; }
  std::size_t below(std::size_t count) { return random_() % count; }
  double noise() { return 3.46 * (unit() - 0.5); }

  template <class T>
  T pick(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }

  double wild() {
    using Limits = std::numeric_limits<double>;
    const double sign = pick({1, 1, -1});
    return sign *
           pick({0.0, Limits::denorm_min(), 1e-30, 1e-11, 1e-4, 0.5, 1.0, 300.0, 3e4, 5e6, 4e9,
                 1e11, 9e15, 1e19, 1e38, Limits::max(), Limits::infinity(), Limits::quiet_NaN()});
  }

 private:
  std::mt19937_64 random_;
};

// The columns of a row.
enum : std::uint8_t { frame = 0, position = 1, precision = 4, channel = 7, columns = 8 };
using Row = std::array<double, columns>;

// A plausible movie, so that the later stages are reached.
std::vector<Row> make_movie(Dice& dice) {
  const std::size_t frames = dice.pick({1, 2, 3, 10, 60, 200, 500});
  const double field = dice.pick({1.0, 100.0, 3000.0, 3000.0, 1e5, 9e6});
  const double sigma = dice.pick({0.0, 0.01, 5.0, 5.0, 5.0, 40.0});
  const double ramp = dice.pick({0, 50, 50, 2000});
  const double jump = dice.pick({0, 0, 60, 3000});
  const std::size_t jump_frame = dice.below(frames);
  const std::size_t channels = dice.pick({1, 1, 2, 5, 255});
  std::vector<std::array<double, 3>> sites(dice.pick({1, 2, 5, 40, 40, 2000}));
  for (auto& site : sites) site = {field * dice.unit(), field * dice.unit(), 500 * dice.unit()};
  std::vector<Row> rows;
  const auto blink = [&](std::size_t site, std::size_t from, std::size_t length) {
    for (std::size_t t = from; t < std::min(frames, from + length); ++t) {
      Row& row = rows.emplace_back();
      row[frame] = static_cast<double>(t);
      row[channel] = static_cast<double>(site % channels);
      const double drift =
          ramp * row[frame] / static_cast<double>(frames) + (t > jump_frame ? jump : 0);
      for (int axis = 0; axis < 3; ++axis) {
        row[position + axis] = sites[site][axis] + drift + sigma * dice.noise();
        row[precision + axis] = 3 + 4 * dice.unit();
      }
    }
  };
  const std::size_t longest_blink = dice.pick({1, 1, 5});
  for (int left = dice.pick({0, 1, 2, 8, 60, 400, 1200}); left > 0; --left) {
    const std::size_t site = dice.below(sites.size());
    const std::size_t from = dice.below(frames);
    blink(site, from, 1 + dice.below(longest_blink));
  }
  for (int bead = dice.pick({0, 0, 1, 2, 3}); bead > 0; --bead) {
    const std::size_t from = dice.chance(0.7) ? 0 : dice.below(frames);
    blink(bead % sites.size(), from, dice.chance(0.7) ? frames : dice.below(frames));
  }
  return rows;
}

// Replaces, scales, shifts or rounds some or all of one column.
void damage(std::vector<Row>& rows, Dice& dice) {
  const std::size_t column = dice.below(columns);
  const std::size_t how = dice.below(4);
  const double share = dice.pick({0.002, 0.05, 0.5, 1.0, 1.0});
  // Millions of frames are allowed and take their time, so they would hide a hang.
  const double value =
      column == frame ? dice.pick({-3000.0, 0.0, 0.5, 7.0, 4e9, 1e19}) : dice.wild();
  for (Row& row : rows) {
    if (!dice.chance(share)) continue;
    double& cell = row[column];
    const double scaled = cell * (column == frame ? 7 : value);
    cell = std::array{value, scaled, cell + value, value * std::round(cell / value)}[how];
  }
}

struct Shape {
  int dims;
  int precisions;
  bool channels;

  [[nodiscard]] Localizations view(const Row* first, std::size_t count) const {
    const auto column = [&](int index) { return Column(&(*first)[index], sizeof(Row)); };
    Localizations locs;
    locs.count = count;
    locs.frame = column(frame);
    for (int axis = 0; axis < dims; ++axis) locs.position[axis] = column(position + axis);
    for (int axis = 0; axis < precisions; ++axis) locs.precision[axis] = column(precision + axis);
    if (channels) locs.channel = column(channel);
    return locs;
  }
};

Options make_options(Dice& dice) {
  Options options;
  options.threads = 1;
  options.zero = dice.pick({Zero::first, Zero::mean, Zero::last});
  options.exclude_beads = dice.chance(0.2);
  if (dice.chance(0.1)) options.first_frame = dice.pick<std::int64_t>({-500, 5, INT64_MIN});
  if (dice.chance(0.1)) options.last_frame = dice.pick<std::int64_t>({-1, 3000, INT64_MAX});
  if (dice.chance(0.1)) options.exclude = {{{dice.wild(), 0}, {1500, dice.wild()}}};
  return options;
}

void require_finite(const auto& values, const char* name) {
  for (const double value : values) {
    if (!std::isfinite(value)) throw std::logic_error(std::string(name) + " is not finite");
  }
}

void inspect(const Drift& drift) {
  if (drift.values.empty() || drift.standard_error.size() != drift.values.size()) {
    throw std::logic_error("the trace has the wrong size");
  }
  require_finite(drift.values, "the trace");
  require_finite(drift.standard_error, "the standard error");
  require_finite(drift.precision, "the precision");
  for (const Jump& jump : drift.jumps) require_finite(jump.size, "a jump");
  for (const Spot& spot : drift.spots) require_finite(spot.position, "a spot");
}

Drift track(std::span<const Row> rows, const Shape& shape, Dice& dice) {
  Tracker tracker(shape.dims);
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const double number = rows[begin][frame];
    for (end = begin + 1; end < rows.size() && rows[end][frame] == number;) ++end;
    try {
      if (dice.chance(0.003)) tracker.move_stage({dice.wild(), 20, 0});
      const Reading reading =
          tracker.push(std::abs(number) < 1e18 ? static_cast<std::int64_t>(number) : INT64_MAX,
                       shape.view(&rows[begin], end - begin));
      require_finite(reading.value, "a reading");
      if (reading.verdict == Verdict::ok) require_finite(reading.standard_error, "its error");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the tracker must carry on
    }
  }
  return tracker.trace();
}

// Returns the number of faults.
int try_seed(std::uint64_t seed) {
  Dice dice(seed);
  std::vector<Row> rows = make_movie(dice);
  std::ranges::stable_sort(rows, {}, [](const Row& row) { return row[frame]; });
  for (std::size_t left = dice.below(4); left > 0; --left) damage(rows, dice);
  const int dims = dice.pick({2, 3});
  const Shape shape{dims, dice.pick({0, 1, dims}), dice.chance(0.3)};
  const Localizations locs = rows.empty() ? Localizations{} : shape.view(rows.data(), rows.size());
  Options options = make_options(dice);
  int faults = 0;
  const auto attempt = [&](const char* name, const auto& call) {
    const auto fault = [&](const char* what) {
      std::printf("\nseed %s, %s: %s\n", std::to_string(seed).c_str(), name, what);
      ++faults;
    };
    const std::clock_t start = std::clock();
    const auto in_time = [=] { return std::clock() - start < longest_seconds * CLOCKS_PER_SEC; };
    options.progress = [=](std::string_view, double) { return in_time(); };
    try {
      const Drift drift = call();
      inspect(drift);
      std::vector<double> corrected(locs.count * dims);
      drift.apply(locs, corrected);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
    } catch (const std::exception& error) {
      fault(error.what());
    }
    if (!in_time()) fault("too slow");
  };
  attempt("default", [&] { return estimate(locs, options); });
  attempt("fiducials", [&] { return estimate(locs, Fiducials{}, options); });
  attempt("tracker", [&] { return track(rows, shape, dice); });
  // The frames stand in for times, and the channels for blink labels.
  Localizations timed = locs;
  timed.time = locs.frame;
  if (seed % 2 == 0) timed.frame = {};
  if (seed % 3 == 0) std::swap(timed.blink, timed.channel);
  attempt("times", [&] { return estimate(timed, options); });
  // These cost ten times as much.
  if (seed % 8 == 0) attempt("basdi", [&] { return estimate(locs, Basdi{}, options); });
  if (seed % 4 == 1) attempt("correlation", [&] { return estimate(locs, Correlation{}, options); });
  return faults;
}

}  // namespace

int main(int argc, char** argv) {
  const std::uint64_t first = argc > 1 ? std::stoull(argv[1]) : 0;
  const std::uint64_t seeds = argc > 2 ? std::stoull(argv[2]) : 100;
  int faults = 0;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    std::printf("\rseed %s ", std::to_string(seed).c_str());
    std::fflush(stdout);
    faults += try_seed(seed);
  }
  std::printf("\n%d faults\n", faults);
  return faults > 0 ? 1 : 0;
}
