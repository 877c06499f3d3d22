// The two ways in which bins are matched with no image to start from.
#include <cstdint>
#include <numeric>
#include <vector>

#include "basdi/follow.hpp"
#include "check.hpp"
#include "runtime/scramble.hpp"

using namespace undrift;
using test::check;
using test::check_near;

namespace {

constexpr int bins = 60;

// Each bin sees 30 of 100 sites, moved along x by offset(bin) pixels.
template <class Offset>
GridPoints sites(const Offset& offset) {
  GridPoints grid;
  grid.bin_start = {0};
  for (int bin = 0; bin < bins; ++bin) {
    for (int i = 0; i < 30; ++i) {
      const std::uint32_t site = scramble(bin, i) % 100;
      const auto along = [&](int axis) { return static_cast<int>(scramble(site, axis, 1) % 500); };
      grid.points.push_back({{along(0) + offset(bin), along(1)}, 0, true});
    }
    grid.bin_start.push_back(static_cast<Row>(grid.points.size()));
  }
  return grid;
}

}  // namespace

TEST(bins_that_are_nearly_in_place_get_the_same_shifts_at_once_as_in_turn) {
  const auto offset = [](int bin) { return bin % 7 == 3 ? 2 : 0; };
  std::vector<double> times(bins);
  std::iota(times.begin(), times.end(), 0.0);
  const Followed in_turn = follow(sites(offset), times, 7, Job(), true);
  const Followed at_once = follow_at_once(sites(offset), 7, Job(2));
  check(in_turn.ample && at_once.ample);
  for (int bin = 0; bin < bins; ++bin) {
    for (const Followed* each : {&in_turn, &at_once})
      check_near(each->shifts[bin][0] - each->shifts[0][0], -offset(bin), 0.4);
  }
}

TEST(the_bands_of_an_image_change_no_shift) {
  const auto with_stray_at = [](int y) {
    GridPoints grid = sites([](int bin) { return bin % 3; });
    // In one band, until the stray point widens the field.
    for (GridPoint& point : grid.points) point.pixel[1] /= 2;
    grid.points.back().pixel = {5000, y};
    return follow_at_once(grid, 7, Job(2));
  };
  const Followed whole = with_stray_at(0);
  const Followed in_bands = with_stray_at(700);
  check_near(in_bands.gain, whole.gain, 1e-3);
  for (int bin = 0; bin < bins; ++bin) {
    for (const int axis : {0, 1})
      check_near(in_bands.shifts[bin][axis], whole.shifts[bin][axis], 1e-3);
  }
}

TEST(a_bin_that_is_far_out_of_place_is_not_matched_at_once) {
  check(!follow_at_once(sites([](int bin) { return bin == 20 ? 5 : 0; }), 7, Job()).ample);
}
