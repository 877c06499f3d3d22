#include "verdict/continuity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "data/sample.hpp"
#include "likelihood/match.hpp"
#include "likelihood/neighbourhood.hpp"
#include "verdict/absence.hpp"
#include "verdict/unmatched.hpp"

namespace undrift {
namespace {

// The sample has this many blinks, or down to a third where the structure still stands out so far.
constexpr double sample_size = 30'000;
constexpr double ample_significance = 85;
constexpr int most_blocks = 128;
// Blocks that are compared in pairs. Anything shorter is compared with the far past and future.
constexpr int paired_blocks = 16;
constexpr int short_blocks = 64;

// The summed curvature of each block, and its variance.
struct Matches {
  std::array<double, most_blocks> curvature{}, variance{};

  void operator+=(const Matches& other) {
    for (int k = 0; k < most_blocks; ++k) {
      curvature[k] += other.curvature[k];
      variance[k] += other.variance[k];
    }
  }

  // Among the third of the blocks that is nearest, since samples bleach and channels differ.
  [[nodiscard]] static double usual(const std::array<double, most_blocks>& values, int block,
                                    int blocks) {
    const int count = std::min(blocks, std::max(blocks / 3, 5));
    const auto first = values.begin() + std::clamp(block - count / 2, 0, blocks - count);
    return median(std::vector(first, first + count));
  }

  // A match that was `fitted`, as a jump's is, is evident even if it is chance.
  [[nodiscard]] bool missing(int block, int blocks, bool fitted) const {
    const double expected = usual(curvature, block, blocks);
    const double match = curvature[block];
    const double error = std::sqrt(std::max(variance[block], usual(variance, block, blocks)));
    const bool faint =
        match < weak_share * expected && (fitted || match < evident * std::sqrt(variance[block]));
    return (faint || match < chance_share * expected) && expected - match > evident * error;
  }
};

class Inspection {
 public:
  Inspection(Cloud sample, const Refined& refined, const Job& job)
      : sample_(std::move(sample)), refined_(refined), job_(job) {}

  // Each block is skipped in turn, and the `window` blocks on its two sides meet in layers of their
  // own.
  [[nodiscard]] std::optional<Interval> find_break(int blocks, int window) const {
    const int cuts = blocks - 2 * window;
    if (cuts < 3 || std::cmp_less(sample_.size(), blocks)) return std::nullopt;
    Cloud pairs;
    pairs.reserve(2 * window * (sample_.size() / blocks + 1) * cuts);
    for (int cut = 0; cut < cuts; ++cut) {
      for (const int first : {cut, cut + window + 1}) {
        for (std::size_t i = start(first, blocks); i < start(first + window, blocks); ++i) {
          Blink& blink = pairs.emplace_back(sample_[i]);
          blink.time = static_cast<float>(first);
          blink.layer = static_cast<std::uint16_t>(blink.layer * most_blocks + cut);
        }
      }
    }
    const Matches matches = match(pairs, 1, [&](Row i) { return pairs[i].layer % most_blocks; });
    for (int cut = 0; cut < cuts; ++cut) {
      const Interval frames = frames_of({cut, cut + 2 * window + 1}, blocks);
      const auto within = [&](int frame) { return frames.holds(frame); };
      if (std::ranges::any_of(refined_.motion.seams, within)) continue;
      const bool fitted = std::ranges::any_of(refined_.trace.jumps, within);
      if (matches.missing(cut, cuts, fitted) &&
          (fitted || !matches_past(cut + window, window, blocks)))
        return frames;
    }
    return std::nullopt;
  }

  // Channels that are imaged in turn are each held to their own past and future.
  void find_unmatched(Continuity& found) const {
    const int blocks = static_cast<int>(std::min<std::size_t>(most_blocks, sample_.size()));
    Cloud ranked = sample_;
    std::vector<Interval> epochs;
    auto first = ranked.begin();
    std::vector<int> ends = refined_.motion.seams;
    ends.push_back(refined_.trace.frames());
    const double per_blink = blocks / static_cast<double>(sample_.size());
    const auto block_of = [=](std::ptrdiff_t i) {
      return static_cast<int>((static_cast<double>(i) + 1e-3) * per_blink);
    };
    for (const int end : ends) {
      const auto last = std::find_if(first, ranked.end(),
                                     [&](const Blink& blink) { return blink.frame() >= end; });
      if (first == last) continue;
      epochs.push_back({block_of(first - ranked.begin()), block_of(last - ranked.begin())});
      for (auto blink = first; blink != last; ++blink) {
        blink->time = static_cast<float>(blink - first) / static_cast<float>(last - first);
      }
      first = last;
    }
    const Matches far = match(ranked, 2.0F / paired_blocks, block_of);
    for (const Interval epoch : epochs) {
      for (const Interval run : find_absences(far.curvature, far.variance, epoch)) {
        found.unmatched.push_back(frames_of(run, blocks));
      }
    }
  }

 private:
  // A sample that has nearly bleached is too faint to match its next block, but not all its past.
  [[nodiscard]] bool matches_past(int gap, int window, int blocks) const {
    const auto at = [&](int k) {
      return sample_.begin() + static_cast<std::ptrdiff_t>(start(k, blocks));
    };
    const ReferenceImage past(Cloud(sample_.begin(), at(gap)), refined_.trace.dims(),
                              refined_.choice.kernel, sample_.size());
    return past.match({at(gap + 1), at(gap + 1 + window)}, {}, job_).information.significance() >
           evident;
  }

  [[nodiscard]] std::size_t start(int block, int blocks) const {
    return sample_.size() * block / blocks;
  }

  [[nodiscard]] Interval frames_of(Interval run, int blocks) const {
    return {run.begin > 0 ? sample_[start(run.begin, blocks)].frame() : 0,
            run.end < blocks ? sample_[start(run.end, blocks) - 1].frame() + 1
                             : refined_.trace.frames()};
  }

  template <class BlockOf>
  Matches match(const Cloud& cloud, float blind_time, const BlockOf& block_of) const {
    Kernel kernel = refined_.choice.kernel;
    kernel.blind_frames = blind_time;
    kernel.near_frames = 0;
    kernel.flatten = false;
    return sum_pulls(Neighbourhood(cloud, refined_.trace.dims(), kernel, job_, Purpose::check),
                     job_, Matches{}, [&](Matches& sums, Row i, const Pull& pull) {
                       const double curvature = pull.lateral_curvature();
                       const int block = block_of(i);
                       sums.curvature[block] += curvature;
                       sums.variance[block] += square(curvature);
                     });
  }

  Cloud sample_;
  const Refined& refined_;
  const Job& job_;
};

}  // namespace

Continuity inspect(const LinkedMovie& linked, const Refined& refined, const Job& job) {
  const Cloud& cloud = linked.cloud;
  const auto count = static_cast<double>(cloud.size());
  const double whole =
      std::hypot(refined.information[0].significance(), refined.information[1].significance());
  const double size =
      std::max(std::clamp(count * square(ample_significance / whole), sample_size / 3, sample_size),
               static_cast<double>(refined.choice.sample.size()));
  const TileSample tiles(linked.field, size / count, 40 * refined.choice.kernel.radius());
  Cloud sample = take_sample(cloud, tiles, 8 * size, job);
  const auto taken = static_cast<double>(sample.size());
  // With this many blocks, each match is still about 6 standard errors.
  const double significance = whole * std::sqrt(taken / count);
  const auto blocks = static_cast<int>(std::min<double>(significance / 4, paired_blocks));
  const Inspection inspection(std::move(sample), refined, job);
  Continuity found;
  found.broken = inspection.find_break(blocks, 1);
  // A dye's repeats span only a short gap.
  if (!found.broken && refined.rests_on_repeats())
    found.broken = inspection.find_break(short_blocks, short_blocks / paired_blocks);
  inspection.find_unmatched(found);
  found.unmatched = find_unmatched_frames(linked, refined, found.unmatched, job);
  return found;
}

}  // namespace undrift
