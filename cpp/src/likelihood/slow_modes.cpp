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
// A response of 0.9 leaves too little to measure in the faster cosines, and so does one of 0.6 in
// the slowest. The odds of a cosine four times as fast are about this many times better.
constexpr double full_odds = 9;
constexpr double ample_odds = 1.5;
constexpr double usual_gain = 5;
// A large sample is thinned to this significance, but to no fewer bands across the field.
constexpr double ample_significance = 50;
constexpr double least_tasks = 4;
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

int Phases::first_frame(int bin) const {
  return static_cast<int>(std::ranges::lower_bound(phase_, static_cast<float>(bin)) -
                          phase_.begin());
}

Response measure_response(const Choice& choice, int dims, const Phases& phases, const Job& job) {
  const Kernel& kernel = choice.kernel;
  const Cloud& sample = choice.sample;
  // Large enough to drown the noise of thinned neighbours, and small enough to stay linear.
  const float nudge = kernel.width() / 6;
  Neighbourhood sorted(sample, dims, kernel, job, Purpose::check);
  const double surplus =
      square(std::max(choice.information.significance(), 1.0) / ample_significance);
  const double thinning = std::floor(
      std::max(std::min(surplus, static_cast<double>(sorted.tasks()) / least_tasks), 1.0));
  sorted.thin(static_cast<std::size_t>(thinning));
  std::vector<std::uint8_t> node(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i)
    node[i] = node_of(phases.at(sample[i].frame())) % nodes;
  // The response is smooth in the frequency, so every other octave is enough.
  constexpr std::size_t measured = std::tuple_size_v<Response> / 2;
  std::array<std::array<float, nodes>, measured> waves{};
  for (std::size_t k = 0; k < measured; ++k) {
    for (int at = 0; at < nodes; ++at) waves[k][at] = static_cast<float>(cosine(1 << 2 * k, at));
  }
  struct Sums {
    std::array<double, measured> gradient{}, curvature{};
    void operator+=(const Sums& other) {
      for (std::size_t k = 0; k < gradient.size(); ++k) {
        gradient[k] += other.gradient[k];
        curvature[k] += other.curvature[k];
      }
    }
  };
  const auto sums_of = [&](const Neighbourhood& blinks) {
    return sum_pulls(blinks, job, Sums{}, [&](Sums& sums, Row i, const Pull& pull) {
      const float curvature = pull.curvature[0] + pull.curvature[1] + 2 * pull.curvature[3];
      for (std::size_t k = 0; k < measured; ++k) {
        const float along = waves[k][node[i]];
        sums.gradient[k] += along * (pull.gradient[0] + pull.gradient[1]);
        sums.curvature[k] += along * along * curvature;
      }
    });
  };
  const Sums before = sums_of(sorted);
  const auto odds_of = [&](std::size_t k) {
    Cloud moved = sample;
    for (std::size_t i = 0; i < moved.size(); ++i) {
      moved[i].position[0] += nudge * waves[k][node[i]];
      moved[i].position[1] += nudge * waves[k][node[i]];
    }
    Neighbourhood shifted = sorted;
    shifted.update(moved);
    const double expected = nudge * before.curvature[k];
    const double answer = before.gradient[k] - sums_of(shifted).gradient[k];
    const double ratio = std::clamp(expected > 0 ? answer / expected : 1, least_response, 0.999);
    return ratio / (1 - ratio);
  };
  Response odds{};
  for (std::size_t k = 0; k < odds.size(); k += 2) {
    const bool known = k > 0 && (odds[0] > ample_odds || odds[k - 2] > full_odds);
    odds[k] = known ? usual_gain * odds[k - 2] : odds_of(k / 2);
    if (k > 0) odds[k - 1] = std::sqrt(odds[k - 2] * odds[k]);
  }
  odds.back() = 3 * odds[odds.size() - 2];
  Response response{};
  for (std::size_t k = 0; k < odds.size(); ++k) response[k] = odds[k] / (1 + odds[k]);
  // Faster cosines can only answer better; anything else is noise.
  for (std::size_t k = 1; k < response.size(); ++k)
    response[k] = std::max(response[k], response[k - 1]);
  // The error bars divide by the response, so they take the low end of what was measured. Halving
  // a frequency cannot cost more than three quarters, though.
  const double doubt = std::sqrt(thinning) / std::max(choice.information.significance(), 1.0);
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
  std::vector<Run> runs(cells_.size() / parts / bins);
  for (std::size_t bin = 0; bin < cells_.size() / parts; ++bin) {
    Run& run = runs[bin / bins];
    for (int part = 0; part < parts; ++part) run[part] += cells_[bin * parts + part];
  }
  for (const Run& run : runs) {
    for (int part = 0; part < parts; ++part) whole[part] += run[part];
  }
  Curvatures scale{};
  for (int part = 0; part < parts; ++part)
    scale[part] = std::max(curvatures_[part], 0.0) / (whole[part].stiffness + 1e-200);
  for (Run& run : runs) {
    Cell all{0, 0, 1e-300};
    for (int part = 0; part < parts; ++part) {
      run[part].stiffness *= scale[part];
      all += run[part];
    }
    const double per_stiffness = 1 / all.stiffness;
    for (Cell& cell : run) {
      const double share = cell.stiffness * per_stiffness;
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
  for (std::size_t first = 0; first < runs.size(); first += nodes) {
    std::array<std::array<float, parts>, nodes> gradient;
    std::array<double, nodes> squares{};
    for (int node = 0; node < nodes; ++node) {
      for (int part = 0; part < parts; ++part) {
        gradient[node][part] = static_cast<float>(runs[first + node][part].gradient);
        squares[node] += runs[first + node][part].squares;
      }
    }
    for (int mode = 1; mode <= modes; ++mode) {
      const int octave = static_cast<int>(std::lround(std::log2(mode)));
      std::array<float, parts> amplitude{};
      for (int node = 0; node < nodes; ++node) {
        const auto along = static_cast<float>(cosine(mode, node));
        for (int part = 0; part < parts; ++part) amplitude[part] += along * gradient[node][part];
        expected[octave] += along * along * squares[node];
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
