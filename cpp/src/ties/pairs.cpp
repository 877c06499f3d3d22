#include "ties/pairs.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "ties/constellation.hpp"
#include "ties/graph.hpp"
#include "ties/overlay.hpp"
#include "ties/search.hpp"

namespace undrift::ties {
namespace {

// The search's cells are this many precisions wide, or more if the torus would not reach across
// half of the field.
constexpr double cell_precisions = 3;
// In the widths at which a peak was seen: the kernel that starts the climb from it.
constexpr double capture = 1.5;
// In standard errors: a match that needs no comparison with other turns around the torus.
constexpr double sure_evidence = 6;
// A tie whose variance is this share of the trace's own adds a fifth to the error.
constexpr double small_variance = 0.5;

class Search {
 public:
  Search(std::span<const Dataset> datasets, std::optional<Tie::Kind> kind, MapRange range, Job& job)
      : datasets_(datasets),
        spectra_(datasets.size()),
        groups_(datasets.size()),
        kind_(kind),
        range_(range),
        job_(job) {
    for (const Dataset& own : datasets) {
      if (!own.trusted || own.blinks.empty()) continue;
      cell_ = std::max(
          {cell_, cell_precisions * own.precision[0], own.field.side() / (2.0 * Spectrum::size)});
    }
  }

  std::vector<PairTie> run() && {
    if (!kind_ || kind_ == Tie::Kind::beads || kind_ == Tie::Kind::together) {
      for_pairs(0, [&](int a, int b) { by_beads(a, b); });
    }
    if (!kind_ || kind_ == Tie::Kind::sites || kind_ == Tie::Kind::structure) {
      const Groups beaded = groups_;
      for_pairs(1, [&](int a, int b) {
        if (beaded.first(a) == beaded.first(b) || (is_settled(a) && is_settled(b))) return;
        by_images(a, b);
        if (is_settled(b)) spectra_[b].reset();
      });
    }
    return std::move(found_);
  }

 private:
  template <class Compare>
  void for_pairs(int stage, const Compare& compare) {
    const auto count = static_cast<int>(datasets_.size());
    for (const bool always : {true, false}) {
      for (int b = 1; b < count; ++b) {
        job_.report("aligning",
                    (2 * stage + (always ? 0 : 1) + static_cast<double>(b) / count) / 4);
        // The first, and then from the nearest in time.
        for (int back = 0; back < b; ++back) {
          const int a = back == 0 ? 0 : b - back;
          if (always != (a == 0 || a == b - 1)) continue;
          if (!datasets_[a].trusted || !datasets_[b].trusted) continue;
          if (always || groups_.first(a) != groups_.first(b)) compare(a, b);
        }
      }
    }
  }

  // Whether its tie to the first leaves nothing for another to add.
  [[nodiscard]] bool is_settled(int own) const {
    const Dataset& dataset = datasets_[own];
    return own == 0 || std::ranges::any_of(found_, [&](const PairTie& one) {
             const Tie& tie = one.tie;
             return tie.between[0] == 0 && tie.between[1] == own &&
                    (tie.ties_z || !dataset.shows_z) &&
                    square(tie.standard_error[0]) + square(tie.standard_error[1]) <
                        2 * small_variance * dataset.trace_variance;
           });
  }

  [[nodiscard]] MapRange range(int a, int b) const {
    const bool known = (a == 0 || datasets_[a].has_map) && datasets_[b].has_map;
    return known ? MapRange{MapKind::shift, MapKind::shift} : range_;
  }

  bool add(int a, int b, std::optional<PairTie> found) {
    if (!found || !found->serves) return false;
    found->tie.between = {a, b};
    groups_.join(found->tie);
    found_.push_back(*found);
    return true;
  }

  // Beads may creep between files, so the same sites add to them where the files follow each other.
  void by_beads(int a, int b) {
    const Dataset& earlier = datasets_[a];
    const Dataset& later = datasets_[b];
    if (!add(a, b, tie_by_beads(earlier, later, range(a, b), kind_ == Tie::Kind::beads))) return;
    const Warp warp = found_.back().warp();
    if (kind_ || a + 1 != b) return;
    // Beads on the glass do not show that the sample has changed its shape.
    found_.back().allow_for_misfit(shape_change(earlier, later, warp, job_));
    if (!share_sites(earlier, later, warp, job_)) return;
    add(a, b, tie_by_images(earlier, later, warp, 0, range(a, b), Tie::Kind::sites, job_));
  }

  const Spectrum& spectrum(int own) {
    std::unique_ptr<Spectrum>& kept = spectra_[own];
    if (!kept) kept = std::make_unique<Spectrum>(datasets_[own].blinks, cell_);
    return *kept;
  }

  void by_images(int a, int b) {
    if (datasets_[a].blinks.empty() || datasets_[b].blinks.empty()) return;
    job_.for_each(2, [&](std::size_t end) { spectrum(end == 0 ? a : b); });
    for (const std::vector<Peak>& peaks : find_peaks(spectrum(a), spectrum(b), cell_)) {
      if (peaks.empty()) continue;
      // The camera's marks may make one of two peaks. Two that both hold are a riddle.
      const std::optional<PairTie> first = climb(a, b, peaks[0]);
      const bool alone = peaks.size() == 1;
      if (first && (alone || peaks[0].clear)) {
        add(a, b, first);
        return;
      }
      const std::optional<PairTie> second = alone ? std::nullopt : climb(a, b, peaks[1]);
      if (!(first && second) && add(a, b, first ? first : second)) return;
    }
  }

  // Tries the turns around the torus that leave the least shift, and so the most overlap.
  [[nodiscard]] std::optional<PairTie> climb(int a, int b, const Peak& peak) const {
    const Dataset& earlier = datasets_[a];
    const Dataset& later = datasets_[b];
    const double turn = cell_ * Spectrum::size;
    std::optional<PairTie> best;
    for (int alias = 0; alias < 4 && !(best && best->tie.evidence > sure_evidence); ++alias) {
      Warp start;
      bool overlaps = true;
      for (int axis = 0; axis < 2; ++axis) {
        const double centres = later.centre()[axis] - earlier.centre()[axis];
        double rest = std::remainder(peak.shift[axis] - centres, turn);
        if ((alias >> axis) % 2 == 1) rest -= std::copysign(turn, rest);
        start.offset[axis] = centres + rest;
        // By a quarter of their mean width.
        overlaps &= std::abs(rest) < 0.375 * (earlier.field.width(axis) + later.field.width(axis));
      }
      if (!overlaps) continue;
      const std::optional<PairTie> found =
          tie_by_images(earlier, later, start, capture * peak.width, range(a, b), kind_, job_);
      if (found && (!best || found->tie.evidence > best->tie.evidence)) best = found;
    }
    return best && best->serves ? best : std::nullopt;
  }

  std::span<const Dataset> datasets_;
  std::vector<std::unique_ptr<Spectrum>> spectra_;
  Groups groups_;
  std::vector<PairTie> found_;
  std::optional<Tie::Kind> kind_;
  MapRange range_;
  Job& job_;
  double cell_ = 0;
};

}  // namespace

std::vector<PairTie> find_ties(std::span<const Dataset> datasets, std::optional<Tie::Kind> kind,
                               MapRange range, Job& job) {
  return Search(datasets, kind, range, job).run();
}

}  // namespace undrift::ties
