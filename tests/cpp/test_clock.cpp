// Tables with times: the clock's ticks, the merging of visits, and a drift in seconds.
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "check.hpp"
#include "data/clock.hpp"
#include "data/visits.hpp"
#include "undrift/undrift.hpp"

using namespace undrift;
using test::check;
using test::check_near;
using test::check_refused;

namespace {

struct Record {
  double time;
  float x, y;
  std::uint32_t visit;
};

constexpr int rows_per_visit = 6;
constexpr double speed = 0.01;

// 1,000 visits to 100 sites, which drift along x.
std::vector<Record> make_run() {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> unit;
  std::normal_distribution<double> noise(0, 2);
  std::vector<std::array<double, 2>> sites(100);
  for (auto& site : sites) site = {2000 * unit(random), 2000 * unit(random)};
  std::vector<Record> rows;
  double start = 0;
  for (std::uint32_t visit = 0; visit < 1000; ++visit) {
    start += 0.1 - 3 * std::log(1 - unit(random));
    const auto& site = sites[random() % sites.size()];
    const double x = site[0] + speed * start + noise(random);
    const double y = site[1] + noise(random);
    for (int i = 0; i < rows_per_visit; ++i) {
      rows.push_back({start + 0.01 * i, static_cast<float>(x + noise(random)),
                      static_cast<float>(y + noise(random)), visit});
    }
  }
  return rows;
}

Localizations view(const std::vector<Record>& rows) {
  Localizations locs;
  locs.count = rows.size();
  locs.time = {&rows[0].time, sizeof(Record)};
  locs.blink = {&rows[0].visit, sizeof(Record)};
  locs.position[0] = {&rows[0].x, sizeof(Record)};
  locs.position[1] = {&rows[0].y, sizeof(Record)};
  return locs;
}

}  // namespace

TEST(a_run_without_frames_is_estimated_and_applied_in_seconds) {
  const std::vector<Record> rows = make_run();
  const Drift drift = estimate(view(rows));
  check(drift.verdict == Verdict::ok && !drift.has_frames && drift.times.size() == drift.frames());
  check_near(drift.at_time(2500)[0] - drift.at_time(500)[0], speed * 2000, 1.5);
  std::vector<double> corrected(2 * rows.size());
  drift.apply(view(rows), corrected);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    check_near(corrected[2 * i], rows[i].x - drift.at_time(rows[i].time)[0], 1e-9);
  }

  Localizations in_frames = view(rows);
  in_frames.frame = in_frames.blink;
  in_frames.time = {};
  check_refused([&] { drift.apply(in_frames, corrected); }, "the drift is in seconds");
}

TEST(a_visit_becomes_its_mean_unless_it_travels) {
  std::vector<Record> rows = make_run();
  for (int i = 0; i < rows_per_visit; ++i) rows[i].x += 30.0F * static_cast<float>(i);
  const Job job({});
  const Visits visits(view(rows), {}, job);
  check(visits.left_out().travelling == rows_per_visit && visits.rows().count == 999);
  for (std::size_t visit = 1; visit < 1000; ++visit) {
    double mean = 0;
    for (int i = 0; i < rows_per_visit; ++i) mean += rows[visit * rows_per_visit + i].y;
    // Its wildest rows count for less.
    check_near(visits.rows().position[1][visit - 1], mean / rows_per_visit, 1);
  }
}

TEST(a_time_gets_the_nearest_tick_and_a_pause_gets_few) {
  std::vector<double> times;
  for (const Record& row : make_run()) times.push_back(row.time + (row.visit < 500 ? 0 : 1e7));
  const Clock clock(times, {times.front(), times.back()});
  const std::int64_t last = clock.tick_at(times.back());
  check(last < 2 * static_cast<std::int64_t>(times.size()));
  for (std::size_t i = 0; i < times.size(); i += 37) {
    const double off = std::abs(clock.time_at(clock.tick_at(times[i])) - times[i]);
    for (std::int64_t tick = 0; tick <= last; ++tick) {
      check(off <= std::abs(clock.time_at(tick) - times[i]));
    }
  }
}
