#include "likelihood/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/scramble.hpp"
#include "runtime/short_float.hpp"

namespace undrift {
namespace {

// A structure that tells this many times more in one direction gets axes of its own.
constexpr double lopsided = 2;

// Short of 1, so that a frame of lone rows with no neighbours does not pass for a dark one.
constexpr float lone_discount = 0.999F;

constexpr std::size_t least_task_rows = 2048;
constexpr std::size_t most_tasks = 256;

// The rounding is far below each blink's own noise.
struct BlinkScore {
  std::array<ShortFloat, 3> gradient;
  std::array<ShortFloat, 2> stiffness;
  std::uint8_t part;
  // In 255ths.
  std::uint8_t belief;
};

// Sums over one task's blinks, lane by lane; tensors are xx, yy, zz, xy.
struct LaneSums {
  std::array<Lanes, 4> curvature{}, noise{};
  std::array<Lanes, 3> gradient{};
  std::array<Lanes, 2> stiffness{}, curvature_variance{};

  void add(const Pulls& pulls) {
    for (std::size_t i = 0; i < lanes; ++i) {
      for (int axis = 0; axis < 3; ++axis) {
        curvature[axis][i] += pulls.curvature[axis][i];
        noise[axis][i] += square(pulls.gradient[axis][i]);
        gradient[axis][i] += pulls.gradient[axis][i];
      }
      curvature[3][i] += pulls.curvature[3][i];
      noise[3][i] += pulls.gradient[0][i] * pulls.gradient[1][i];
      // Twice the square for each axis, since each pair is seen from both of its ends.
      curvature_variance[0][i] += square(pulls.curvature[0][i]) + square(pulls.curvature[1][i]);
      curvature_variance[1][i] += 2 * square(pulls.curvature[2][i]);
      for (int part = 0; part < 2; ++part) stiffness[part][i] += pulls.stiffness[part][i];
    }
  }
};

// The same over all the blinks.
struct Totals {
  std::array<double, 4> curvature{}, noise{};
  std::array<double, 3> gradient{};
  std::array<double, 2> stiffness{}, curvature_variance{};
  PartSums::Curvatures part_curvature{};

  void add(const LaneSums& task, const PartSums::Curvatures& parts) {
    const auto add_all = [](auto& to, const auto& from) {
      for (std::size_t i = 0; i < to.size(); ++i)
        to[i] += std::accumulate(from[i].begin(), from[i].end(), 0.0);
    };
    add_all(curvature, task.curvature);
    add_all(noise, task.noise);
    add_all(gradient, task.gradient);
    add_all(stiffness, task.stiffness);
    add_all(curvature_variance, task.curvature_variance);
    for (std::size_t i = 0; i < parts.size(); ++i) part_curvature[i] += parts[i];
  }

  void apply(const Turn& turn) {
    turn.apply(gradient[0], gradient[1]);
    for (std::array<double, 4>* tensor : {&curvature, &noise}) {
      auto& [xx, yy, zz, xy] = *tensor;
      double yx = xy;
      turn.apply(xx, xy);
      turn.apply(yx, yy);
      turn.apply(xx, yx);
      turn.apply(xy, yy);
    }
  }
};

Turn principal_turn(const Totals& totals) {
  const auto [xx, yy, zz, xy] = totals.curvature;
  const double mean = (xx + yy) / 2;
  const double half_gap = std::hypot((xx - yy) / 2, xy);
  if (mean + half_gap < lopsided * (mean - half_gap)) return {};
  const double angle = std::atan2(2 * xy, xx - yy) / 2;
  return {std::cos(angle), std::sin(angle)};
}

// One frame's sums over one half of the field, before calibration.
struct HalfFrame {
  std::array<float, 3> within, between;
  // `weight` is of the rows that share a blink, and `lone` is the stiffness of the others.
  std::array<float, 2> weight, stiffness, lone;
  // The part of `weight` by which a row moves its own blink, and so does not answer to jitter.
  std::array<float, 2> leverage;
};

struct PieceSums {
  std::array<double, 3> misfit{};
  double time_spread = 0;
  double linked = 0;
};

// The part of the field that a tile belongs to.
std::uint32_t part_of(float x, float y) {
  return (scramble_cheaply(cell_of(x), cell_of(y)) >> 24) % PartSums::parts;
}

Totals score_blinks(const Scene& scene, const Neighbourhood& neighbourhood, const Kernel& kernel,
                    Buffer<BlinkScore>& scores, const Job& job) {
  const float per_side = 1 / scene.tile_side;
  if (scene.thinning > 1) {
    job.for_ranges(scores.size(), 1 << 16, [&](std::size_t begin, std::size_t end) {
      std::fill(scores.data() + begin, scores.data() + end, BlinkScore{});
    });
  }
  std::vector<std::pair<LaneSums, PartSums::Curvatures>> tasks(
      Job::pieces(neighbourhood.tasks(), scene.thinning));
  job.for_each(tasks.size(), [&](std::size_t task) {
    LaneSums sums;
    PartSums::Curvatures by_part{};
    neighbourhood.look(task * scene.thinning, [&](const ViewBlock& block) {
      for (const Row index : block.index) prefetch(&scores[index]);
      const Pulls pulls(block, kernel);
      sums.add(pulls);
      std::array<std::uint32_t, lanes> part, belief;
      for (std::size_t i = 0; i < lanes; ++i) {
        part[i] = part_of(block.x[i] * per_side, block.y[i] * per_side);
        belief[i] = static_cast<int>(255 * pulls.belief[i]);
      }
      for (std::size_t i = 0; i < block.index.size(); ++i) {
        by_part[part[i]] += pulls.curvature[0][i] + pulls.curvature[1][i];
        scores[block.index[i]] = {
            {pulls.gradient[0][i], pulls.gradient[1][i], pulls.gradient[2][i]},
            {pulls.stiffness[0][i], pulls.stiffness[1][i]},
            static_cast<std::uint8_t>(part[i]),
            static_cast<std::uint8_t>(belief[i])};
      }
    });
    tasks[task] = {sums, by_part};
  });
  Totals totals;
  for (const auto& [sums, by_part] : tasks) totals.add(sums, by_part);
  return totals;
}

template <int dims>
PieceSums sum_frames(const Scene& scene, Interval run, const BlinkScore* scores,
                     Buffer<std::array<HalfFrame, 2>>& frames, FrameMatches& matches) {
  const Movie& movie = scene.movie;
  PieceSums sums;
  const std::vector<int>& cuts = scene.links.cuts;
  std::size_t piece = std::ranges::upper_bound(cuts, run.begin) - cuts.begin() - 1;
  for (int t = run.begin; t < run.end; ++t) {
    piece += t == cuts[piece + 1] ? 1 : 0;
    std::array<HalfFrame, 2> halves{};
    std::array<float, 3> drift{}, misfit{};
    float time_spread = 0;
    float linked = 0;
    std::array<FrameMatch, 2> match;
    for (int a = 0; a < dims; ++a) drift[a] = static_cast<float>(scene.trace.value[a][t]);
    for (Row row = movie.frame_start[t]; row < movie.frame_start[t + 1]; ++row) {
      const Row index = scene.links.blink_of(row, piece);
      const Blink& blink = scene.cloud[index];
      const BlinkScore& score = scores[index];
      HalfFrame& half = halves[score.part % 2];
      std::array<float, 2> weight{1 / movie.lateral_variance[row], 0};
      if constexpr (dims == 3) weight[1] = 1 / movie.axial_variance[row];
      const auto lone = static_cast<float>(1 - int{blink.linked});
      for (int part = 0; part < dims - 1; ++part) {
        half.weight[part] += (1 - lone_discount * lone) * weight[part];
        half.leverage[part] += (1 - lone) * square(weight[part]) * blink.variance[part];
        half.lone[part] += lone * score.stiffness[part];
        half.stiffness[part] += weight[part] * blink.variance[part] * score.stiffness[part];
      }
      for (int a = 0; a < dims; ++a) {
        const float offset = movie.position[a][row] - drift[a] - blink.position[a];
        half.within[a] += weight[a / 2] * offset;
        half.between[a] -= weight[a / 2] * blink.variance[a / 2] * score.gradient[a];
        misfit[a] += weight[a / 2] * offset * offset;
      }
      linked += 1 - lone;
      const float share = weight[0] * blink.variance[0];
      const float belief = static_cast<float>(score.belief) * (1.0F / 255);
      match[int{blink.linked}] += {share, share * belief, share * belief * belief};
      time_spread += square(static_cast<float>(t) + 0.5F - blink.time);
    }
    frames[t] = halves;
    matches[t] = match;
    for (int a = 0; a < dims; ++a) sums.misfit[a] += misfit[a];
    sums.time_spread += time_spread;
    sums.linked += linked;
  }
  return sums;
}

// Each task takes some of the phases. A blink's place in the cloud tells its time only roughly.
std::vector<PartSums> sum_parts(const Scene& scene, const Buffer<BlinkScore>& scores,
                                const Turn& turn, const Totals& totals, const Job& job) {
  constexpr int margin = LinkRule::longest_blink;
  const Phases& phases = scene.phases;
  const int dims = scene.movie.dims;
  std::vector<PartSums> axes;
  axes.reserve(dims);
  for (int axis = 0; axis < dims; ++axis) axes.emplace_back(phases.epochs(), totals.part_curvature);
  const int bins = phases.epochs() * Phases::bins_per_epoch;
  const int task_bins = bins / std::clamp(phases.frames() / (16 * margin), 2, 32) + 1;
  job.for_ranges(bins, task_bins, [&](int begin, int end) {
    const std::ptrdiff_t last = first_from(scene.cloud, phases.first_frame(end) + margin);
    for (auto i = first_from(scene.cloud, phases.first_frame(begin) - margin); i < last; ++i) {
      const auto bin = static_cast<int>(phases.at(scene.cloud[i].frame()));
      if (bin < begin || bin >= end) continue;
      const BlinkScore& score = scores[i];
      std::array<float, 3> gradient{score.gradient[0], score.gradient[1], score.gradient[2]};
      turn.apply(gradient[0], gradient[1]);
      for (int axis = 0; axis < dims; ++axis)
        axes[axis].add(bin, score.part, gradient[axis], score.stiffness[axis / 2]);
    }
  });
  return axes;
}

// What turns the raw sums of one axis into a true score and information.
struct Calibration {
  double within = 1;
  double between = 0;
  double stiffness = 0;
  // The mean gradient over the mean stiffness: no drift, but the pull of a lopsided image.
  double bias = 0;
};

void assemble(const Buffer<std::array<HalfFrame, 2>>& frames, int axis, const Calibration& scale,
              AxisScores& out) {
  for (std::vector<double>* series : out.series()) series->assign(frames.size(), 0);
  for (std::size_t t = 0; t < frames.size(); ++t) {
    std::array<SharedJitter::Half, 2> halves;
    for (int side = 0; side < 2; ++side) {
      const HalfFrame& half = frames[t][side];
      const int part = axis / 2;
      const double slow = scale.between * (half.between[axis] + scale.bias * half.stiffness[part]);
      const double score = slow + scale.within * half.within[axis];
      const double information =
          scale.within * half.weight[part] + scale.stiffness * half.lone[part];
      // What a row's blink follows it by comes back through the blink's place in the image.
      const double back = scale.stiffness * std::max(half.stiffness[part] - half.lone[part], 0.0F) /
                          (half.weight[part] + 1e-30);
      halves[side] = {score,
                      information - half.leverage[part] * std::max(scale.within - back, 0.0)};
      out.score[t] += score;
      out.slow_score[t] += slow;
      out.information[t] += information;
      out.slow_information[t] += scale.stiffness * half.stiffness[part];
    }
    out.information[t] = std::max(out.information[t], out.slow_information[t]);
    out.jitter.add(halves);
  }
}

}  // namespace

void Turn::apply(Trace& trace) const {
  for (int t = 0; t < trace.frames() && sine != 0; ++t) {
    apply(trace.value[0][t], trace.value[1][t]);
    const double moved = sine * sine * (trace.variance[1][t] - trace.variance[0][t]);
    trace.variance[0][t] += moved;
    trace.variance[1][t] -= moved;
  }
}

void Scores::forget(Interval frames) {
  for (AxisScores& axis : axes) {
    for (std::vector<double>* series : axis.series()) {
      if (!series->empty()) std::fill_n(series->begin() + frames.begin, frames.size(), 0);
    }
  }
}

Scores score_frames(const Scene& scene, const Neighbourhood& neighbourhood, const Kernel& kernel,
                    const std::optional<Turn>& turn, double freedom, const Job& job) {
  const Movie& movie = scene.movie;
  Buffer<BlinkScore> scores(scene.cloud.size());
  Totals totals = score_blinks(scene, neighbourhood, kernel, scores, job);
  Scores out;
  out.turn = turn ? *turn : principal_turn(totals);
  totals.apply(out.turn);

  Buffer<std::array<HalfFrame, 2>> frames(movie.frames());
  out.matches.resize(movie.frames());
  const std::vector<int> cuts =
      cut_by_rows(movie.frame_start, std::max(least_task_rows, movie.size() / most_tasks));
  std::vector<PieceSums> pieces(cuts.size() - 1);
  job.for_each(pieces.size(), [&](std::size_t piece) {
    const Interval run{cuts[piece], cuts[piece + 1]};
    pieces[piece] = with_wide_vectors([&] {
      return movie.dims == 3 ? sum_frames<3>(scene, run, scores.data(), frames, out.matches)
                             : sum_frames<2>(scene, run, scores.data(), frames, out.matches);
    });
    for (int t = run.begin; t < run.end && out.turn.sine != 0; ++t) {
      for (HalfFrame& half : frames[t]) {
        out.turn.apply(half.within[0], half.within[1]);
        out.turn.apply(half.between[0], half.between[1]);
      }
    }
  });
  PieceSums all;
  for (const PieceSums& piece : pieces) {
    for (int axis = 0; axis < 3; ++axis) all.misfit[axis] += piece.misfit[axis];
    all.time_spread += piece.time_spread;
    all.linked += piece.linked;
  }
  all.misfit[0] = all.misfit[1] = (all.misfit[0] + all.misfit[1]) / 2;
  out.blink_frames = std::sqrt(all.time_spread / (all.linked + 1));
  const auto repeats = static_cast<double>(movie.size() - scene.cloud.size());

  const std::vector<PartSums> by_part = sum_parts(scene, scores, out.turn, totals, job);
  job.for_each(movie.dims, [&](std::size_t axis) {
    const std::size_t part = axis / 2;
    const PartSums& sums = by_part[axis];
    AxisScores& own = out.axes[axis];
    const double excess = freedom > 0 ? std::max(sums.excess_noise(2 * freedom), 1.0) : 1;
    own.slow_noise = sums.slow_noise();
    for (double& octave : own.slow_noise) octave /= excess;
    own.total = {totals.curvature[axis], totals.curvature_variance[part], totals.noise[axis]};
    const double curvature =
        std::max(own.total.believed_curvature(), own.total.curvature_error() / 100);
    const double stiffness = totals.stiffness[part] + 1e-100;
    Calibration scale;
    scale.within = std::clamp((repeats + 10) / (all.misfit[axis] + 10), 0.2, 2.5);
    // A handful of blinks can fit by chance with no scatter at all.
    const double noise = std::max(totals.noise[axis], curvature / 100) + 1e-100;
    scale.between = curvature / (excess * noise);
    scale.stiffness = scale.between * curvature / stiffness;
    scale.bias = totals.gradient[axis] / stiffness;
    assemble(frames, static_cast<int>(axis), scale, own);
  });
  return out;
}

}  // namespace undrift
