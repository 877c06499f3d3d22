#include "basdi/chain.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "kernels/dispatch.hpp"
#include "runtime/numbers.hpp"

namespace undrift {
namespace {

// Keeps every shift possible, so that a sharp likelihood cannot leave a belief of all zeros.
constexpr double least_creep = 1e-10;
constexpr std::size_t poll_bins = 256;

Patch filled(const Box& box, float value) {
  Patch patch(box);
  for (int y = 0; y < box.height; ++y) std::fill_n(patch.row(y), box.width, value);
  return patch;
}

Patch uniform(const Box& box) {
  return filled(box, 1 / static_cast<float>(box.width * box.height));
}

// Runs `alpha` through the bins from `first`, and returns the log of their marginal likelihood.
template <class Keep>
double forward(const Chain& chain, double step_variance, std::size_t first,
               std::span<const Patch> likelihoods, Patch& alpha, const Keep& keep) {
  double evidence = 0;
  for (std::size_t i = 0; i < likelihoods.size(); ++i) {
    const std::size_t bin = first + i;
    alpha = bin == 0 ? uniform(chain.windows[0]) : chain.carry(alpha, bin - 1, bin, step_variance);
    evidence += weigh(alpha, likelihoods[i]);
    keep(i, alpha);
  }
  return evidence;
}

double best_step(const Chain& chain, std::span<const Patch> likelihoods, const Job& job) {
  const auto evidence = [&](double variance) {
    job.poll();
    Patch alpha;
    return forward(chain, variance, 0, likelihoods, alpha, [](std::size_t, const Patch&) {});
  };
  const double frames = chain.times[likelihoods.size() - 1] - chain.times[0] + 1;
  // From a hundredth of a pixel in the whole movie to a quarter of the window in each bin.
  const double least = 1e-4 / frames;
  const double most =
      square(chain.windows[0].width / 4.0) * static_cast<double>(likelihoods.size()) / frames;
  double best = std::clamp(chain.step_variance, least, most);
  constexpr std::array<double, 3> factors{1, 0.4, 2.5};
  std::array<double, 3> first{};
  job.for_each(factors.size(), [&](std::size_t k) { first[k] = evidence(best * factors[k]); });
  double top = first[0];
  for (const int k : {1, 2}) {
    const double factor = factors[k];
    const double start = best;
    while (best * factor > least && best * factor < most) {
      const double other = best == start ? first[k] : evidence(best * factor);
      if (other <= top + 0.25) break;
      top = other;
      best *= factor;
    }
    if (best != start) break;
  }
  return best;
}

}  // namespace

Patch Chain::carry(const Patch& from, std::size_t a, std::size_t b, double variance) const {
  const Box& box = windows[b];
  const double spread =
      std::min<double>(variance * std::abs(times[b] - times[a]), square(box.width));
  const std::vector<float> across = gaussian_taps(spread);
  Patch to = convolve(from, across, box.height > 1 ? across : gaussian_taps(0), box);
  const double chance = std::max(creep, least_creep);
  const auto anywhere = static_cast<float>(chance * from.sum() / (box.width * box.height));
  const auto stays = static_cast<float>(1 - chance);
  for (float& value : to.values) value = stays * value + anywhere;
  to.pad(0);
  return to;
}

double to_likelihood(Patch& logs) {
  logs.pad(logs.values[0]);
  const float top = kernels().summarize(logs.values.data(), logs.values.size(), 0).high;
  logs.pad(std::numeric_limits<float>::lowest() / 2);
  kernels().exponentiate(logs.values.data(), logs.values.size(), top);
  return top;
}

double weigh(Patch& belief, const Patch& likelihood) {
  const double total =
      kernels().multiply(belief.values.data(), likelihood.values.data(), belief.values.size());
  belief.scale(static_cast<float>(1 / total));
  return std::log(total);
}

double forward_backward(Chain& chain,
                        const std::function<void(std::size_t, Patch&)>& log_likelihood,
                        const std::function<void(std::size_t, const Patch&)>& posterior,
                        const Job& job) {
  const std::size_t bins = chain.windows.size();
  const auto root = static_cast<std::size_t>(std::sqrt(bins)) + 1;
  const std::size_t block = std::max(chain.memory / (8 * chain.windows[0].size()), root);
  const std::size_t blocks = Job::pieces(bins, block);
  std::vector<Patch> likelihoods;
  std::vector<Patch> beliefs;
  std::vector<Patch> checkpoints(blocks + 1);

  const auto run_forward = [&](std::size_t index, bool first_time) {
    const std::size_t first = index * block;
    likelihoods.resize(std::min(block, bins - first));
    beliefs.resize(likelihoods.size());
    std::vector<double> tops(likelihoods.size());
    job.for_each(likelihoods.size(), [&](std::size_t i) {
      likelihoods[i] = Patch(chain.windows[first + i]);
      log_likelihood(first + i, likelihoods[i]);
      tops[i] = to_likelihood(likelihoods[i]);
    });
    if (first_time && index == 0 && chain.learns_step) {
      chain.step_variance = best_step(chain, likelihoods, job);
    }
    Patch& alpha = checkpoints[index + 1] = checkpoints[index];
    double evidence = forward(chain, chain.step_variance, first, likelihoods, alpha,
                              [&](std::size_t i, const Patch& belief) {
                                beliefs[i] = belief;
                                if (i % poll_bins == poll_bins - 1) job.poll();
                              });
    for (const double top : tops) evidence += top;
    return evidence;
  };

  double evidence = 0;
  for (std::size_t index = 0; index < blocks; ++index) evidence += run_forward(index, true);
  Patch beta = filled(chain.windows.back(), 1);
  for (std::size_t index = blocks; index-- > 0;) {
    if (index + 1 < blocks) run_forward(index, false);
    const std::size_t first = index * block;
    for (std::size_t i = beliefs.size(); i-- > 0;) {
      weigh(beliefs[i], beta);
      weigh(beta, likelihoods[i]);
      if (first + i > 0) beta = chain.carry(beta, first + i, first + i - 1, chain.step_variance);
      if (i % poll_bins == poll_bins - 1) job.poll();
    }
    job.for_each(beliefs.size(), [&](std::size_t i) { posterior(first + i, beliefs[i]); });
  }
  return evidence;
}

}  // namespace undrift
