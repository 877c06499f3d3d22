#include "likelihood/slow_modes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "likelihood/neighbourhood.hpp"

namespace undrift {
namespace {

constexpr int modes = 32;
// The cosines are sampled at this many points in an epoch.
constexpr int nodes = 128;
constexpr int bins_per_node = Phases::bins_per_epoch / nodes;
constexpr double least_response = 0.001;
// The response is measured with noise, and a step too long by two would not converge.
constexpr double step_caution = 0.03;

// cos(pi * mode * (node + 1/2) / nodes)
double cosine(int mode, int node) {
  static const auto table = [] {
    std::array<double, 4 * nodes> values{};
    for (int i = 0; i < 4 * nodes; ++i) values[i] = std::cos(std::numbers::pi * i / (2 * nodes));
    return values;
  }();
  return table[mode * (2 * node + 1) % (4 * nodes)];
}

int node_of(float phase) { return static_cast<int>(phase) / bins_per_node; }

double between_octaves(const Response& octaves, int mode) {
  const int below = std::bit_width(static_cast<unsigned>(mode)) - 1;
  const double beyond = std::log2(mode) - below;
  return beyond > 0 ? std::lerp(octaves[below], octaves[below + 1], beyond) : octaves[below];
}

}  // namespace

Phases::Phases(const Movie& movie, std::span<const int> seams)
    : phase_(movie.frames()), epochs_(static_cast<int>(seams.size()) + 1) {
  for (int epoch = 0; epoch < epochs_; ++epoch) {
    const int from = epoch > 0 ? seams[epoch - 1] : 0;
    const int to = epoch + 1 < epochs_ ? seams[epoch] : movie.frames();
    const double rows = std::max<Row>(movie.frame_start[to] - movie.frame_start[from], 1);
    for (int t = from; t < to; ++t) {
      const double seen = movie.frame_start[t] - movie.frame_start[from] + movie.count(t) / 2.0;
      phase_[t] = static_cast<float>(bins_per_epoch * (epoch + std::min(seen / rows, 0.9999)));
    }
  }
}

Response measure_response(const Choice& choice, int dims, const Phases& phases, const Job& job) {
  const Kernel& kernel = choice.kernel;
  const Cloud& sample = choice.sample;
  // Large enough to drown the noise of thinned neighbours, and small enough to stay linear.
  const float nudge = kernel.width() / 6;
  const Neighbourhood sorted(sample, dims, kernel, job);
  const auto wave = [&](std::size_t octave, const Blink& blink) {
    return cosine(1 << octave, node_of(phases.at(blink.frame())) % nodes);
  };
  struct Sums {
    Response gradient{}, curvature{};
    void operator+=(const Sums& other) {
      for (std::size_t k = 0; k < gradient.size(); ++k) {
        gradient[k] += other.gradient[k];
        curvature[k] += other.curvature[k];
      }
    }
  };
  const Sums before = sum_views(sorted, job, Sums{}, [&](Sums& sums, Row i, const View& view) {
    const Pull pull(view, kernel);
    const double curvature = pull.curvature[0] + pull.curvature[1] + 2 * pull.curvature[3];
    for (std::size_t octave = 0; octave < sums.gradient.size(); ++octave) {
      const double along = wave(octave, sample[i]);
      sums.gradient[octave] += along * (pull.gradient[0] + pull.gradient[1]);
      sums.curvature[octave] += along * along * curvature;
    }
  });
  Response response{};
  job.for_each(response.size(), [&](std::size_t octave, int) {
    Cloud moved = sample;
    for (Blink& blink : moved) {
      const auto shift = static_cast<float>(nudge * wave(octave, blink));
      blink.position[0] += shift;
      blink.position[1] += shift;
    }
    Neighbourhood shifted = sorted;
    shifted.update(moved);
    const double after = sum_views(shifted, Job(), 0.0, [&](double& sum, Row i, const View& view) {
      const Pull pull(view, kernel);
      sum += wave(octave, sample[i]) * (pull.gradient[0] + pull.gradient[1]);
    });
    const double expected = nudge * before.curvature[octave];
    const double ratio = expected > 0 ? (before.gradient[octave] - after) / expected : 1;
    response[octave] = std::clamp(ratio, least_response, 1.0);
  });
  // Faster cosines can only answer better; anything else is noise.
  for (std::size_t k = 1; k < response.size(); ++k)
    response[k] = std::max(response[k], response[k - 1]);
  // The error bars divide by the response, so they take the low end of what was measured. Halving
  // a frequency cannot cost more than three quarters, though.
  const double doubt = 1 / std::max(choice.information.significance(), 1.0);
  for (std::size_t k = response.size() - 1; k-- > 0;) {
    response[k] = std::max(response[k] - doubt * (1 - response[k]), response[k + 1] / 4);
  }
  return response;
}

double effective_freedom(const Response& response, double freedom) {
  double sum = freedom + 1e-9;
  double squares = sum;
  for (int mode = 1; mode <= std::min<double>(modes, freedom); ++mode) {
    const double variance = 1 / between_octaves(response, mode);
    sum += variance - 1;
    squares += square(variance) - 1;
  }
  return square(sum) / squares;
}

std::vector<PartSums::Run> PartSums::disagreement(int bins) const {
  // A part's share of any true drift follows its curvature, which is only known well in total.
  Run whole{};
  for (std::size_t i = 0; i < cells_.size(); ++i) whole[i % parts] += cells_[i];
  std::vector<Run> runs(cells_.size() / parts / bins);
  for (std::size_t i = 0; i < cells_.size(); ++i) runs[i / parts / bins][i % parts] += cells_[i];
  for (Run& run : runs) {
    Cell all{0, 0, 1e-300};
    for (int part = 0; part < parts; ++part) {
      run[part].stiffness *= std::max(curvatures_[part], 0.0) / (whole[part].stiffness + 1e-300);
      all += run[part];
    }
    for (Cell& cell : run) {
      const double share = cell.stiffness / all.stiffness;
      cell.gradient -= share * all.gradient;
      cell.squares = (1 - 2 * share) * cell.squares + share * share * all.squares;
    }
  }
  return runs;
}

double PartSums::excess_noise(double runs) const {
  const auto count = std::bit_ceil(static_cast<unsigned>(std::clamp(runs, 16.0, 256.0)));
  double seen = 1e-300;
  double expected = 1e-300;
  for (const Run& run : disagreement(Phases::bins_per_epoch / static_cast<int>(count))) {
    for (const Cell& cell : run) {
      seen += square(cell.gradient);
      expected += cell.squares;
    }
  }
  return seen / expected;
}

Response PartSums::slow_noise() const {
  const std::vector<Run> runs = disagreement(bins_per_node);
  Response seen{}, expected{};
  for (int mode = 1; mode <= modes; ++mode) {
    const int octave = static_cast<int>(std::lround(std::log2(mode)));
    for (std::size_t first = 0; first < runs.size(); first += nodes) {
      std::array<double, parts> amplitude{};
      for (int node = 0; node < nodes; ++node) {
        const double along = cosine(mode, node);
        for (int part = 0; part < parts; ++part) {
          amplitude[part] += along * runs[first + node][part].gradient;
          expected[octave] += along * along * runs[first + node][part].squares;
        }
      }
      for (const double value : amplitude) seen[octave] += value * value;
    }
  }
  for (std::size_t k = 0; k < seen.size(); ++k)
    seen[k] = (seen[k] + 1e-300) / (expected[k] + 1e-300);
  return seen;
}

SlowCorrection correct_slow_modes(const Phases& phases, std::span<const double> score,
                                  std::span<const double> information, const Response& response,
                                  const Response& noise, double freedom) {
  const int all_nodes = phases.epochs() * nodes;
  std::vector<double> node_score(all_nodes), node_information(all_nodes);
  for (int t = 0; t < phases.frames(); ++t) {
    node_score[node_of(phases.at(t))] += score[t];
    node_information[node_of(phases.at(t))] += information[t];
  }
  std::vector<double> step(all_nodes), variance(all_nodes);
  for (int mode = 1; mode <= modes; ++mode) {
    const double left = between_octaves(response, mode);
    const double longer = 1 / std::min(left + step_caution, 1.0) - 1;
    // The smoother holds back cosines beyond its degrees of freedom, and their noise with them.
    const double passed = 1 / (1 + square(square(mode * phases.epochs() / (freedom + 1))));
    const double noisier = std::max(between_octaves(noise, mode), left) / (left * left) - 1;
    for (int first = 0; first < all_nodes; first += nodes) {
      double amplitude = 0;
      double weight = 0;
      for (int node = 0; node < nodes; ++node) {
        amplitude += cosine(mode, node) * node_score[first + node];
        weight += square(cosine(mode, node)) * node_information[first + node];
      }
      for (int node = 0; node < nodes && weight > 0; ++node) {
        step[first + node] += longer * amplitude / weight * cosine(mode, node);
        variance[first + node] += passed * noisier / weight * square(cosine(mode, node));
      }
    }
  }
  SlowCorrection out{std::vector<double>(phases.frames()), std::vector<double>(phases.frames())};
  for (int t = 0; t < phases.frames(); ++t) {
    const int first = node_of(phases.at(t)) / nodes * nodes;
    const double at =
        std::clamp<double>(phases.at(t) / bins_per_node - 0.5, first, first + nodes - 1);
    const int below = std::min(static_cast<int>(at), first + nodes - 2);
    out.step[t] = step[below] + (at - below) * (step[below + 1] - step[below]);
    out.variance[t] = std::max(variance[node_of(phases.at(t))], 0.0);
  }
  return out;
}

}  // namespace undrift
