// Blinks sorted so that each one's neighbours lie in three runs. No pair is ever stored.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "data/blinks.hpp"
#include "kernels/kernels.hpp"
#include "kernels/wide.hpp"
#include "likelihood/kernel.hpp"
#include "likelihood/strips.hpp"
#include "runtime/job.hpp"

namespace undrift {

/// What up to `lanes` blinks see. The lanes beyond them have no trust, so a loop may take them all.
struct ViewBlock {
  /// In the cloud.
  std::span<const Row> index;
  NeighbourSums sums;
  std::array<float, lanes> trust, x, y;
  float least_density;

  View operator[](std::size_t i) const {
    const float per = 1 / (sums.density[i] + least_density);
    const float lateral = sums.stiffness[0][i] * per;
    const float axial = sums.stiffness[1][i] * per;
    return {sums.density[i],
            trust[i],
            {sums.slope[0][i] * per, sums.slope[1][i] * per, sums.slope[2][i] * per},
            {lateral, axial},
            {lateral - sums.spread[0][i] * per, lateral - sums.spread[1][i] * per,
             axial - sums.spread[2][i] * per, -sums.spread[3][i] * per}};
  }
};

using Lanes = std::array<float, lanes>;

/// The pulls of a block, column by column, so that they are worked out as vectors.
struct Pulls {
  std::array<Lanes, 3> gradient;
  std::array<Lanes, 2> stiffness;
  std::array<Lanes, 4> curvature;
  Lanes belief, weight;

  Pulls(const ViewBlock& block, const Kernel kernel) {
    for (std::size_t i = 0; i < lanes; ++i) {
      const Pull pull(block[i], kernel);
      belief[i] = pull.belief;
      weight[i] = pull.weight;
      for (int k = 0; k < 3; ++k) gradient[k][i] = pull.gradient[k];
      for (int k = 0; k < 2; ++k) stiffness[k][i] = pull.stiffness[k];
      for (int k = 0; k < 4; ++k) curvature[k][i] = pull.curvature[k];
    }
  }

  Pull operator[](std::size_t i) const {
    Pull pull;
    pull.belief = belief[i];
    pull.weight = weight[i];
    for (int k = 0; k < 3; ++k) pull.gradient[k] = gradient[k][i];
    for (int k = 0; k < 2; ++k) pull.stiffness[k] = stiffness[k][i];
    for (int k = 0; k < 4; ++k) pull.curvature[k] = curvature[k][i];
    return pull;
  }
};

/// In a crowd, a blink sees only some of its neighbours. A `check` does with fewer than an
/// estimate.
enum class Purpose { estimate, check };

/// A density takes half the time of a view. Blinks without trust may be left out of
/// `trusted_views`.
enum class Sought { densities, views, trusted_views };

/// A view of a cloud, which must outlive it. It keeps only the order; each task gathers the blinks
/// that it needs, so that they are in the cache when they are used.
class Neighbourhood {
 public:
  /// Sorts by layer, into strips as high as the kernel's radius, and along x. A sample
  /// is thinned as the cloud of `whole` blinks that it stands for.
  Neighbourhood(std::span<const Blink> cloud, int dims, const Kernel& kernel, const Job& job,
                Purpose purpose = Purpose::estimate, std::size_t whole = 0);

  /// Takes the same blinks' new positions, which must have moved by much less than the radius.
  void update(std::span<const Blink> cloud) { cloud_ = cloud; }

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }

  /// The work is split in this many tasks, whatever the number of threads.
  [[nodiscard]] std::size_t tasks() const { return tasks_.size(); }

  /// Keeps one task in `step`, each a band across the field.
  void thin(std::size_t step);

  /// Calls visit(block) until every blink of one task has been in a block.
  template <class Visit>
  void look(std::size_t task, const Visit& visit, Sought sought = Sought::views) const {
    Band band(*this, task, sought);
    with_wide_vectors([&] {
      while (band.next()) visit(band.block);
    });
  }

  /// Of every blink.
  [[nodiscard]] std::vector<float> densities(const Job& job) const;

 private:
  // The strips of one task and the one to each side, column by column.
  class Band {
   public:
    Band(const Neighbourhood& sorted, std::size_t task, Sought sought);

    // Fills `block` with the next one, if there is one.
    bool next();

    ViewBlock block{};

   private:
    [[nodiscard]] std::size_t start(std::size_t strip) const {
      return sorted_.strips_.start[strip] - offset_;
    }
    void gather(std::size_t count);
    void sum_block(std::size_t count);

    const Neighbourhood& sorted_;
    Sought sought_;
    std::size_t strip_, end_strip_, offset_, first_;
    Buffer<float> values_;
    PointColumns columns_{};
    const float* trust_ = nullptr;
    // How far the search has come in the strips below, at and above the targets.
    std::array<PointRun, 3> cursors_{};
  };

  std::span<const Blink> cloud_;
  Kernel kernel_;
  int dims_;
  std::size_t most_candidates_;
  float least_density_;
  Strips strips_;
  /// The first strip of each, and the one after its last.
  std::vector<std::array<std::size_t, 2>> tasks_;
};

/// Calls add(total, block) for every block, and returns the sum of the tasks' totals.
template <class Total, class Add>
Total sum_blocks(const Neighbourhood& neighbourhood, const Job& job, const Total& zero,
                 Sought sought, const Add& add) {
  std::vector<Total> totals(neighbourhood.tasks());
  job.for_each(totals.size(), [&](std::size_t task) {
    Total total = zero;
    neighbourhood.look(task, [&](const ViewBlock& block) { add(total, block); }, sought);
    totals[task] = std::move(total);
  });
  Total sum = zero;
  for (const Total& total : totals) sum += total;
  return sum;
}

/// The same, with add(total, index, view) for every blink.
template <class Total, class Add>
Total sum_views(const Neighbourhood& neighbourhood, const Job& job, const Total& zero,
                const Add& add, Sought sought = Sought::views) {
  return sum_blocks(neighbourhood, job, zero, sought, [&](Total& total, const ViewBlock& block) {
    for (std::size_t i = 0; i < block.index.size(); ++i) add(total, block.index[i], block[i]);
  });
}

/// The same, with add(total, index, pull) for at least the blinks that have any trust.
template <class Total, class Add>
Total sum_pulls(const Neighbourhood& neighbourhood, const Job& job, const Total& zero,
                const Add& add) {
  return sum_blocks(neighbourhood, job, zero, Sought::trusted_views,
                    [&](Total& total, const ViewBlock& block) {
                      const Pulls pulls(block, neighbourhood.kernel());
                      for (std::size_t i = 0; i < block.index.size(); ++i)
                        add(total, block.index[i], pulls[i]);
                    });
}

}  // namespace undrift
