#include "verdict/rigidity.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/compare.hpp"
#include "data/sample.hpp"
#include "likelihood/camera_pull.hpp"
#include "likelihood/cell_motion.hpp"
#include "likelihood/edges.hpp"
#include "likelihood/match.hpp"
#include "likelihood/neighbourhood.hpp"

namespace undrift {
namespace {

// The wide kernel's width, in precisions and at most as a share of the field.
constexpr double wide_width = 12;
constexpr double widest_share = 1.0 / 50;
// Cells along each side, for the measure and for the regions, and periods in time.
constexpr int measured_cells = 5;
constexpr int named_cells = 20;
constexpr int periods = 4;
// Motion that is suspected is tested again on this many times the blinks.
constexpr double second_look = 5;
// The chi-squared of a cell that evidently moves, over the usual one.
constexpr double evident_cell = 8;
// The same, for one that is worth a trace of its own, and how many of those are tried.
constexpr double suspect_cell = 6;
constexpr std::size_t most_suspects = 3;
// In cells: the gap that one region may have, since a sparse sample leaves many empty.
constexpr int reach = 3;
constexpr int least_others = 2;
constexpr std::size_t naming_blinks = 100'000;

bool are_near(const CellGrid& grid, int a, int b) {
  return std::max(std::abs(a % grid.side() - b % grid.side()),
                  std::abs(a / grid.side() - b / grid.side())) <= reach;
}

// Gathers the cells that lie near `cell` into `region`.
void gather(const CellGrid& grid, int cell, std::vector<bool>& open, Region& region) {
  if (!open[cell]) return;
  open[cell] = false;
  const Region own = grid.region_of(cell);
  for (int axis = 0; axis < 2; ++axis) {
    region.low[axis] = std::min(region.low[axis], own.low[axis]);
    region.high[axis] = std::max(region.high[axis], own.high[axis]);
  }
  for (int other = 0; other < grid.cells(); ++other) {
    if (are_near(grid, cell, other)) gather(grid, other, open, region);
  }
}

void name_cells(const CellGrid& grid, std::vector<bool> open, LooseCells& loose) {
  for (int cell = 0; cell < grid.cells(); ++cell) {
    if (open[cell]) loose.cells.push_back(grid.region_of(cell));
  }
  for (int cell = 0; cell < grid.cells(); ++cell) {
    if (open[cell]) gather(grid, cell, open, loose.regions.emplace_back(grid.region_of(cell)));
  }
}

std::vector<Region> suspects_among(const CellGrid& grid, std::span<const CellScores> by_kernel,
                                   double precision) {
  std::vector<double> evidence(grid.cells());
  for (const CellScores& scores : by_kernel) {
    const std::vector<CellMotion> seen = motion_by_cell(grid, scores);
    for (int cell = 0; cell < grid.cells(); ++cell) {
      if (seen[cell].squared > square(precision / 2))
        evidence[cell] = std::max(evidence[cell], seen[cell].evidence);
    }
  }
  std::vector<Region> suspects;
  while (suspects.size() < most_suspects) {
    const auto most = std::ranges::max_element(evidence);
    if (std::exchange(*most, 0) < suspect_cell) break;
    suspects.push_back(grid.region_of(static_cast<int>(most - evidence.begin())));
  }
  return suspects;
}

}  // namespace

Kernel wide_kernel(const LinkedMovie& linked, const Kernel& chosen, std::size_t blinks) {
  const double width =
      std::min(wide_width * linked.movie.precision[0], widest_share * linked.field.side());
  const auto step =
      static_cast<int>(std::lround(std::log2(square(width) / chosen.typical_variance)));
  return long_lag_kernel(linked, chosen, std::clamp(step, chosen.step, chosen.step + 12), blinks);
}

Rigidity measure_rigidity(const LinkedMovie& linked, const Choice& choice, Cloud thinned,
                          const Trace& trace, const Job& job) {
  const CellGrid grid(linked, measured_cells, periods);
  const CellGrid fine(linked, 2 * measured_cells, periods);
  Kernel narrow = choice.kernel;
  narrow.blind_frames = long_lag(linked);
  const Kernel wide = wide_kernel(linked, choice.kernel, thinned.size());
  std::array<CellScores, 2> scores;
  job.run_all(
      [&] {
        mark_edges(thinned, linked.field, trace, wide.radius(), job);
        scores[0] = score_cells(fine, thinned, trace, 2, wide, job);
      },
      [&] { scores[1] = score_cells(fine, choice.sample, trace, linked.movie.dims, narrow, job); });
  // The wide kernel also feels the edges of a field that has drifted far, which pull smoothly.
  SmoothMotion smooth = smooth_motion(fine, scores[1]);
  if (smooth.is_suspected && linked.cloud.size() > 2 * choice.sample.size()) {
    const double size = second_look * static_cast<double>(choice.sample.size());
    const TileSample tiles(linked.field, size / static_cast<double>(linked.cloud.size()),
                           40 * narrow.radius());
    const Cloud more = take_sample(linked.cloud, tiles, size, job);
    smooth = smooth_motion(fine, score_cells(fine, more, trace, linked.movie.dims, narrow, job));
  }
  Rigidity rigidity{smooth.evident, {}};
  rigidity.structures = scores[1].structures * static_cast<double>(linked.cloud.size()) /
                        static_cast<double>(choice.sample.size());
  for (CellScores& own : scores) {
    own = merge_cells(fine, own);
    const std::array<double, 3> shared = shared_motion(grid, own);
    for (int axis = 0; axis < 3; ++axis)
      rigidity.motion[axis] = std::max(rigidity.motion[axis], shared[axis]);
  }
  rigidity.suspects = suspects_among(grid, scores, linked.movie.precision[0]);
  return rigidity;
}

LooseCells find_loose_cells(const LinkedMovie& linked, const Trace& trace, const Kernel& chosen,
                            const Job& job) {
  const CellGrid grid(linked, named_cells, periods);
  Cloud sample = thin_evenly(linked.cloud, naming_blinks);
  // The wide kernel sees large motions, and narrower ones see small ones more surely.
  std::vector<CellMotion> motion(grid.cells());
  for (int step = wide_kernel(linked, chosen, sample.size()).step; step > chosen.step; step -= 3) {
    const Kernel kernel = long_lag_kernel(linked, chosen, step, sample.size());
    mark_edges(sample, linked.field, trace, kernel.radius(), job);
    const std::vector<CellMotion> seen =
        motion_by_cell(grid, score_cells(grid, sample, trace, 2, kernel, job));
    for (int cell = 0; cell < grid.cells(); ++cell) {
      if (seen[cell].seeming || seen[cell].evidence < evident_cell) continue;
      motion[cell] = {std::max(motion[cell].squared, seen[cell].squared),
                      std::max(motion[cell].evidence, seen[cell].evidence)};
    }
  }
  const auto moves = [&](int cell) {
    return motion[cell].squared > 2 * square(linked.movie.precision[0]);
  };
  std::vector<bool> open(grid.cells());
  LooseCells loose;
  for (int cell = 0; cell < grid.cells(); ++cell) {
    // One cell can hold a single restless molecule.
    int near = 0;
    for (int other = 0; other < grid.cells(); ++other)
      near += moves(other) && are_near(grid, cell, other) ? 1 : 0;
    open[cell] = moves(cell) && (near > least_others || motion[cell].evidence > 3 * evident_cell);
  }
  shift_along(sample, trace, 1);
  for (const Blink& blink : sample) {
    const int cell = grid.cell_of(blink.position[0], blink.position[1]);
    if (!open[cell]) continue;
    loose.share += 1 / static_cast<double>(sample.size());
    loose.motion += motion[cell].squared / 2 / static_cast<double>(sample.size());
  }
  name_cells(grid, std::move(open), loose);
  return loose;
}

LooseCells cells_that_follow(LinkedMovie& linked, const Trace& other, const Trace& trace,
                             const Kernel& kernel, const Job& job) {
  std::vector<float> gain;
  for (const Trace* each : {&other, &trace}) {
    linked.locate(*each, job);
    gain.resize(linked.cloud.size());
    // Each pair is seen from both of its ends.
    const float weight = each == &other ? 0.5F : -0.5F;
    const std::vector<float> fits = kernel.log_likelihoods(
        Neighbourhood(linked.cloud, trace.dims(), kernel, job).densities(job));
    for (std::size_t i = 0; i < gain.size(); ++i) gain[i] += weight * fits[i];
  }
  const CellGrid grid(linked, named_cells, periods);
  std::vector<double> gains(grid.cells()), shares(grid.cells());
  shift_along(linked.cloud, trace, 1);
  for (std::size_t i = 0; i < gain.size(); ++i) {
    const int cell = grid.cell_of(linked.cloud[i].position[0], linked.cloud[i].position[1]);
    gains[cell] += gain[i];
    shares[cell] += 1 / static_cast<double>(gain.size());
  }
  LooseCells loose;
  std::vector<bool> open(grid.cells());
  for (int cell = 0; cell < grid.cells(); ++cell) {
    open[cell] = gains[cell] > least_jump_gain / 2;
    if (!open[cell]) continue;
    loose.share += shares[cell];
    loose.gain += gains[cell];
  }
  loose.motion = loose.share * square(lateral_distance(linked.movie, other, trace)) / 2;
  name_cells(grid, std::move(open), loose);
  return loose;
}

}  // namespace undrift
