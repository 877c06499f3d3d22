#include "refine/deform.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/displacement.hpp"
#include "kernels/wide.hpp"
#include "likelihood/cell_motion.hpp"
#include "likelihood/edges.hpp"
#include "likelihood/information.hpp"
#include "series/smooth.hpp"

namespace undrift {
namespace {

// The splines along each side, the cells in which their scores are summed, and the periods in time.
constexpr int splines = 9;
constexpr int cells = 18;
constexpr int periods = 24;
// Held-out gains are measured over this many parts of each epoch.
constexpr int long_periods = 4;
// In precisions: the RMS motion that a richer model must remove. It widens a spot by a part in a
// thousand.
constexpr double least_gain = 0.05;
// In standard errors.
constexpr double kept_deformation = 3;

// A bend can lie along a filament or across it, where the curvature is up to twice the mean, so its
// steps are shortened.
constexpr double bend_step = 0.7;

// One mode's measurement in each period.
struct Projection {
  std::array<Measurements, 2> halves;
  Measurements whole;
};

// For each cell and axis: the scores of both halves in every period, and then their information.
std::vector<float> by_cell(const CellGrid& grid, const CellScores& scores) {
  std::vector<float> table;
  table.reserve(scores.halves.size() * 12);
  for (int cell = 0; cell < grid.cells(); ++cell) {
    for (int axis = 0; axis < 3; ++axis) {
      for (const auto member : {&CellScore::score, &CellScore::information}) {
        for (int period = 0; period < grid.periods(); ++period) {
          for (const CellScore& own : scores.halves[period * grid.cells() + cell])
            table.push_back(static_cast<float>((own.*member)[axis]));
        }
      }
    }
  }
  return table;
}

Projection project(const Mode& mode, const std::vector<double>& course, const CellGrid& grid,
                   const std::vector<float>& table) {
  const std::size_t count = 2 * course.size();
  std::vector<float> scores(count), informations(count);
  with_wide_vectors([&] {
    for (std::size_t cell = 0; cell < mode.at_cells.size(); ++cell) {
      for (std::size_t axis = mode.axial ? 2 : 0; axis < (mode.axial ? 3U : 2U); ++axis) {
        const auto along = static_cast<float>(mode.at_cells[cell][axis]);
        const float* own = &table[(3 * cell + axis) * 2 * count];
#pragma omp simd
        for (std::size_t i = 0; i < count; ++i) {
          scores[i] += along * own[i];
          informations[i] += along * along * own[count + i];
        }
      }
    }
  });
  Projection out;
  const auto record = [](Measurements& to, double at, double score, double information) {
    to.value.push_back(information > 0 ? at + score / information : 0);
    to.information.push_back(information);
  };
  for (int period = 0; period < grid.periods(); ++period) {
    const float* score = &scores[2 * period];
    const float* information = &informations[2 * period];
    for (int side = 0; side < 2; ++side)
      record(out.halves[side], course[period], score[side], information[side]);
    record(out.whole, course[period], score[0] + score[1], information[0] + information[1]);
  }
  return out;
}

// What one half of the molecules gains from the modes as the other half has them, in nm².
struct HeldOutGain {
  double agreement = 0;
  // As the scores claim them.
  double noise = 0;
  double variance = 0;
  // The noise as the halves' disagreement shows it.
  double disagreement = 0;
  int modes = 0;

  void operator+=(const HeldOutGain& other) {
    agreement += other.agreement;
    noise += other.noise;
    variance += other.variance;
    disagreement += other.disagreement;
    modes += other.modes;
  }

  void add(const Projection& projection, int periods_per_epoch) {
    ++modes;
    const int length = periods_per_epoch / long_periods;
    const std::array halves{coarsen(projection.halves[0], length),
                            coarsen(projection.halves[1], length)};
    for (int first = 0; first < halves[0].frames(); first += long_periods) {
      std::array<double, 2> mean{};
      for (int side = 0; side < 2; ++side) {
        mean[side] =
            std::reduce(&halves[side].value[first], &halves[side].value[first] + long_periods) /
            long_periods;
      }
      for (int t = first; t < first + long_periods; ++t) {
        if (halves[0].information[t] <= 0 || halves[1].information[t] <= 0) continue;
        const double a = halves[0].value[t] - mean[0];
        const double b = halves[1].value[t] - mean[1];
        const double weight = 1.0 / halves[0].frames();
        agreement += weight * a * b;
        disagreement += weight * square(a - b) / 4;
        noise += weight * (1 / halves[0].information[t] + 1 / halves[1].information[t]) / 4;
        variance += square(weight) / (halves[0].information[t] * halves[1].information[t]);
      }
    }
  }

  [[nodiscard]] double excess() const {
    return std::max(disagreement / (noise + Information::tiny), 1.0);
  }
  // The smoother holds most of the noise back, so the agreement is what a fit gains.
  // A few modes may disagree little by chance, so their excess is at least that of `all`.
  [[nodiscard]] bool matters(double errors, double least, const HeldOutGain& all) const {
    const double noisier = std::max(excess(), all.excess());
    return agreement > std::max(errors * noisier * std::sqrt(variance), least);
  }
};

}  // namespace

DeformationFit::DeformationFit(const LinkedMovie& linked, int dims, std::optional<Model> model)
    : linked_(linked),
      dims_(dims),
      fixed_(model),
      grid_(linked, cells,
            std::max(periods / static_cast<int>(linked.seams.size() + 1) / long_periods, 2) *
                long_periods) {
  const Movie& movie = linked.movie;
  std::vector<double> rows(grid_.periods()), frames(grid_.periods());
  for (int t = 0; t < movie.frames(); ++t) {
    rows[grid_.period_of(t)] += movie.count(t);
    frames[grid_.period_of(t)] += static_cast<double>(movie.count(t)) * t;
  }
  for (int period = 0; period < grid_.periods(); ++period) {
    if (rows[period] == 0) continue;
    lit_.push_back(period);
    shares_.push_back(rows[period] / static_cast<double>(movie.size()));
    deformation_.frames.push_back(frames[period] / rows[period]);
  }
  // The first and last periods' courses go on to the ends of their rows.
  deformation_.frames.insert(deformation_.frames.begin(), movie.frame_of(0) - 0.5);
  deformation_.frames.push_back(movie.frame_of(movie.size() - 1) + 0.5);
  deformation_.scale = 0;
  for (int axis = 0; axis < 2; ++axis) {
    const Buffer<float>& position = movie.position[axis];
    const double mean =
        std::reduce(position.begin(), position.end(), 0.0) / static_cast<double>(movie.size());
    deformation_.centre[axis] = mean;
    deformation_.scale = std::max(
        {deformation_.scale, mean - linked.field.low[axis], linked.field.high[axis] - mean});
  }
  deformation_.grid = model.value_or(Model::field) == Model::field ? splines : 0;
}

Cloud DeformationFit::straightened(Cloud cloud, const Trace& trace, const Job& job) const {
  if (courses_.empty()) return cloud;
  const Displacement displacement(current_);
  job.for_ranges(cloud.size(), 1 << 13, [&](std::size_t begin, std::size_t end) {
    with_wide_vectors([&] {
      std::size_t knot = 0;
      for (Blink& blink : std::span(cloud).subspan(begin, end - begin)) {
        const auto raw = [&](int axis) {
          return blink.position[axis] + static_cast<float>(trace.value[axis][blink.frame()]);
        };
        const std::array<float, 3> moved = displacement.at(blink.time - 0.5, raw(0), raw(1), knot);
        for (int axis = 0; axis < 3; ++axis) blink.position[axis] -= moved[axis];
      }
    });
  });
  return cloud;
}

std::array<double, 2> DeformationFit::step(const Cloud& cloud, const Trace& trace,
                                           const Kernel& kernel, const Job& job) {
  Cloud straight = straightened(cloud, trace, job);
  mark_edges(straight, linked_.field, trace, kernel.radius(), job);
  const CellScores scores = score_cells(grid_, straight, trace, dims_, kernel, job);
  if (modes_.empty()) {
    modes_ = make_modes(deformation_, grid_, scores, dims_, fixed_.value_or(Model::field));
    const std::vector<double> zeros(grid_.periods());
    courses_.assign(modes_.size(), {zeros, zeros});
  }
  const std::vector<float> table = by_cell(grid_, scores);
  std::vector<Projection> projections(modes_.size());
  job.for_each(modes_.size(), [&](std::size_t k) {
    projections[k] = project(modes_[k], courses_[k].value, grid_, table);
  });
  std::array<std::array<HeldOutGain, 2>, 4> gains;
  const auto gain_of = [&](const Mode& mode) -> HeldOutGain& {
    return gains[static_cast<int>(mode.model)][mode.axial ? 1 : 0];
  };
  std::array<HeldOutGain, 2> of_all;
  for (std::size_t k = 0; k < modes_.size(); ++k)
    gain_of(modes_[k]).add(projections[k], grid_.periods_per_epoch());
  for (const auto& of_model : gains) {
    for (const int part : {0, 1}) of_all[part] += of_model[part];
  }
  // x and y have a model of their own, and so has z.
  std::array<Model, 2> richest{fixed_.value_or(Model::rigid), fixed_.value_or(Model::rigid)};
  for (const Mode& mode : modes_) {
    const int part = mode.axial ? 1 : 0;
    const HeldOutGain& gain = gain_of(mode);
    const double seeming = mode.axial ? 0 : scores.seeming_motion_of(gain.modes);
    // A model that has been taken up is kept on less, or the steps would go back and forth.
    const double errors = mode.model <= richest_[part] ? kept_deformation : evident_deformation;
    const double least = std::max(square(least_gain * linked_.movie.precision[2 * part]), seeming);
    if (gain.matters(errors, least, of_all[part]))
      richest[part] = std::max(richest[part], mode.model);
  }
  richest_ = richest;
  deformation_.model = std::max(richest[0], richest[1]);

  const std::vector<Course> before = courses_;
  job.for_each(modes_.size(), [&](std::size_t k) {
    Measurements& measured = projections[k].whole;
    const bool used = modes_[k].model <= richest[modes_[k].axial ? 1 : 0] &&
                      std::ranges::max(measured.information) > 0;
    for (double& information : measured.information) information /= gain_of(modes_[k]).excess();
    courses_[k] =
        used ? smooth(measured, modes_[k].model != Model::rigid)
             : Course{std::vector<double>(grid_.periods()), std::vector<double>(grid_.periods())};
    if (!used || modes_[k].model != Model::field) return;
    for (int t = 0; t < grid_.periods(); ++t)
      courses_[k].value[t] = std::lerp(before[k].value[t], courses_[k].value[t], bend_step);
  });
  current_ = assemble();
  double moved = 0;
  double variance = Information::tiny;
  for (std::size_t k = 0; k < modes_.size(); ++k) {
    for (std::size_t i = 0; i < lit_.size(); ++i) {
      moved += shares_[i] * square(courses_[k].value[lit_[i]] - before[k].value[lit_[i]]);
      variance += shares_[i] * courses_[k].variance[lit_[i]];
    }
  }
  return {std::sqrt(moved), std::sqrt(moved / variance)};
}

// A course has a mean of 0, or the fit could sharpen the image by shrinking it. One that is hardly
// larger than its error fades.
DeformationFit::Course DeformationFit::smooth(const Measurements& measured, bool fades) const {
  Motion motion;
  for (int seam = grid_.periods_per_epoch(); seam < grid_.periods();
       seam += grid_.periods_per_epoch())
    motion.seams.push_back(seam);
  Trace smoothed = smooth_measurements({&measured, 1}, motion, Job());
  Course course{std::move(smoothed.value[0]), std::move(smoothed.variance[0])};
  const auto mean_of = [&](const auto& of_period) {
    double sum = 0;
    for (std::size_t i = 0; i < lit_.size(); ++i) sum += shares_[i] * of_period(lit_[i]);
    return sum;
  };
  const double mean = mean_of([&](int t) { return course.value[t]; });
  const double size = mean_of([&](int t) { return square(course.value[t] - mean); });
  const double error = mean_of([&](int t) { return course.variance[t]; });
  const double kept = fades ? size / (size + error) : 1;
  for (double& value : course.value) value = kept * (value - mean);
  for (double& variance : course.variance) variance *= kept;
  return course;
}

double DeformationFit::at_knot(const std::vector<double>& by_period, std::size_t knot,
                               bool goes_on) const {
  const std::size_t last = lit_.size();
  const std::size_t near = std::clamp<std::size_t>(knot, 1, last);
  const double own = by_period[lit_[near - 1]];
  if (near == knot || last < 2 || !goes_on) return own;
  const std::size_t next = knot == 0 ? 2 : last - 1;
  const std::vector<double>& frames = deformation_.frames;
  const double beyond =
      std::min((frames[knot] - frames[near]) / (frames[near] - frames[next]), 1.0);
  return own + beyond * (own - by_period[lit_[next - 1]]);
}

Deformation DeformationFit::assemble() const {
  Deformation out = deformation_;
  // The steps need the translation even where there is nothing else.
  out.model = std::max(out.model, Model::similarity);
  if (out.model != Model::field) out.grid = 0;
  out.coefficients.assign(out.frames.size() * out.shapes() * 3, 0);
  out.rotation = out.expansion = std::vector<Deformation::Summary>(out.frames.size());
  for (std::size_t knot = 0; knot < out.frames.size(); ++knot) {
    for (std::size_t k = 0; k < modes_.size(); ++k) {
      const double value = at_knot(courses_[k].value, knot, true);
      const auto& own = modes_[k].coefficients;
      double* sums = &out.coefficients[knot * out.shapes() * 3];
      for (std::size_t shape = 0; value != 0 && shape < out.shapes(); ++shape) {
        for (std::size_t axis = 0; axis < 3; ++axis)
          sums[3 * shape + axis] += value * own[shape][axis];
      }
      if (modes_[k].model != Model::similarity) continue;
      const bool turns = std::abs(own[1][1]) > std::abs(own[1][0]);
      const double per_nm = own[1][turns ? 1 : 0] / out.scale;
      (turns ? out.rotation : out.expansion)[knot] = {
          per_nm * value, per_nm * std::sqrt(at_knot(courses_[k].variance, knot, false))};
    }
  }
  return out;
}

Deformation DeformationFit::release_translation(Trace& trace) {
  if (courses_.empty()) return {};
  const auto [x, y] = current_.centre;
  for (int t = 0; t < trace.frames(); ++t) {
    const std::array<double, 3> moved = current_.at(t, x, y);
    for (int axis = 0; axis < dims_; ++axis) trace.value[axis][t] += moved[axis];
  }
  for (std::size_t i = 0; i < lit_.size(); ++i) {
    const std::array<double, 3> moved = current_.at(current_.frames[i + 1], x, y);
    for (int axis = 0; axis < dims_; ++axis) courses_[axis].value[lit_[i]] -= moved[axis];
  }
  current_ = assemble();
  return deformation_.model == Model::rigid ? Deformation() : current_;
}

void DeformationFit::add_variance(Trace& trace) const {
  std::vector<std::array<double, 3>> by_period(grid_.periods());
  for (std::size_t k = 0; k < modes_.size(); ++k) {
    if (modes_[k].model == Model::rigid) continue;
    for (int period = 0; period < grid_.periods(); ++period) {
      const double variance = courses_[k].variance[period];
      for (int axis = modes_[k].axial ? 2 : 0; axis < (modes_[k].axial ? 3 : 2); ++axis)
        by_period[period][axis] += modes_[k].axial ? variance : variance / 2;
    }
  }
  for (int axis = 0; axis < trace.dims(); ++axis) {
    for (int t = 0; t < trace.frames(); ++t)
      trace.variance[axis][t] += by_period[grid_.period_of(t)][axis];
  }
}

void straighten(const Deformation& deformation, Movie& movie, const Job& job) {
  const std::vector<int> cuts = cut_by_rows(movie.frame_start, 1 << 13);
  const Displacement displacement(deformation);
  job.for_each(cuts.size() - 1, [&](std::size_t piece) {
    with_wide_vectors([&] {
      std::size_t knot = 0;
      for (int t = cuts[piece]; t < cuts[piece + 1]; ++t) {
        for (Row row = movie.frame_start[t]; row < movie.frame_start[t + 1]; ++row) {
          const std::array<float, 3> moved =
              displacement.at(t, movie.position[0][row], movie.position[1][row], knot);
          for (int axis = 0; axis < movie.dims; ++axis) movie.position[axis][row] -= moved[axis];
        }
      }
    });
  });
}

}  // namespace undrift
