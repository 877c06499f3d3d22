#include "correlation/pairs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "correlation/peak.hpp"
#include "correlation/sample.hpp"
#include "runtime/numbers.hpp"

namespace undrift::correlation {
namespace {

// What went into one segment's image.
struct Content {
  double rows = 0;
  Position guide{};
  /// For each channel: rows, each counted by its precision.
  Vector information;
  double total = 0;
};

// The images of all segments, a few consecutive ones to a stack.
struct Images {
  int layers = 1;
  std::vector<Stack> stacks;
  std::vector<Content> contents;
};

Images render(const Movie& movie, const Trace& guide, const Segments& segments, const Pass& pass,
              double stride, const Job& job) {
  const int count = static_cast<int>(segments.size());
  const View view = pass.view;
  Images images;
  // Two stacks' correlograms should fit the cache, and there should be tasks for many threads.
  images.layers =
      std::clamp((count + 3) / 4, 1, std::clamp(100 / pass.reach, 1, Stack::max_layers));
  images.stacks.resize(Job::pieces(count, images.layers));
  images.contents.resize(count, {.information = Vector(movie.channels)});
  // Bins count from the guide's highest point, which keeps them positive and their keys short.
  Position top{};
  for (int axis = 0; axis < movie.dims; ++axis) top[axis] = std::ranges::max(guide.value[axis]);
  const Buffer<float>& variance = movie.variance(view.first_axis());
  const double typical = square(movie.precision[view.first_axis()]);

  job.for_ranges(count, images.layers, [&](std::size_t first, std::size_t last) {
    std::vector<Point> points;
    const Row rows =
        movie.frame_start[segments[last - 1].end] - movie.frame_start[segments[first].begin];
    points.reserve(static_cast<std::size_t>(rows / stride) + images.layers);
    for (std::size_t i = first; i < last; ++i) {
      Content content = images.contents[i];
      sample_rows(movie, segments[i].begin, segments[i].end, stride, [&](Row row, int frame) {
        const Position at = drift_at(guide, frame);
        const auto point =
            view.locate(movie, row, {at[0] - top[0], at[1] - top[1], at[2] - top[2]});
        if (!point) return;
        points.push_back({point->x, point->y, static_cast<std::uint32_t>(i - first)});
        content.rows += 1;
        content.information[movie.channel_of(row)] += typical / (typical + variance[row]);
        for (int axis = 0; axis < 3; ++axis) content.guide[axis] += at[axis];
      });
      for (double& mean : content.guide) mean /= std::max(1.0, content.rows);
      for (const double part : content.information) content.total += part;
      images.contents[i] = std::move(content);
    }
    images.stacks[first / images.layers] =
        Stack(points, static_cast<int>(last - first), view.reach(pass.reach), pass.transform);
  });
  return images;
}

// The chance that a row of each belongs to the same channel.
double overlap(const Content& a, const Content& b) {
  if (a.total == 0 || b.total == 0) return 0;
  const double shared = dot(a.information, b.information) / (a.total * b.total);
  return shared * static_cast<double>(a.information.size()) > 0.1 ? shared : 0;
}

// Segments are independent, but so are the tiles of the field. Each group of tiles pulls a segment
// differently, and the scatter of those pulls is noise whatever the drift does.
Vector noise_from_pulls(Matrix pulls, const Vector& sharpness, const Segments& segments) {
  const int count = pulls.rows();
  double total = 0;
  Vector common(tile_groups);  // a tile that cuts a structure pulls every segment alike
  for (int i = 0; i < count; ++i) {
    if (sharpness[i] <= 0) continue;
    total += sharpness[i];
    for (int group = 0; group < tile_groups; ++group) common[group] += pulls[i][group];
  }
  // Each variance alone is rough, so it is pooled with its neighbours' unless it stands out.
  Vector scatter(count);
  for (int i = 0; i < count; ++i) {
    if (sharpness[i] <= 0) continue;
    double mean = 0;
    for (int group = 0; group < tile_groups; ++group) {
      pulls[i][group] -= common[group] * sharpness[i] / total;
      mean += pulls[i][group] / tile_groups;
    }
    for (const double pull : pulls[i]) scatter[i] += square(pull - mean);
    scatter[i] *= tile_groups / (tile_groups - 1.0) * segments[i].weight / square(sharpness[i]);
  }
  Vector noise(count);
  for (int i = 0; i < count; ++i) {
    Vector near;
    for (int l = std::max(0, i - 2); l <= std::min(count - 1, i + 2); ++l) {
      if (sharpness[l] > 0) near.push_back(scatter[l]);
    }
    const bool known = !near.empty() && segments[i].weight > 0;
    noise[i] = known ? std::max(median(std::move(near)), scatter[i] / 2) / segments[i].weight
                     : square(mask_reach);
  }
  return noise;
}

double faintest(const Matrix& height) {
  Vector typical;
  for (int i = 0; i < height.rows(); ++i) {
    Vector found(height[i].begin(), height[i].end());
    std::erase(found, 0.0);
    if (!found.empty()) typical.push_back(median(std::move(found)));
  }
  return typical.empty() ? 0 : std::ranges::min(typical) / median(typical);
}

Measured correlate(const Movie& movie, const Field& field, const Images& images, Segments segments,
                   const Pass& pass, const Job& job) {
  const int count = static_cast<int>(segments.size());
  const View view = pass.view;
  const Reach reach = view.reach(pass.reach);
  const Correlogram::Shift field_bins{std::max(1.0, field.width(0) / view.bin),
                                      std::max(1.0, field.width(1) / view.bin)};
  double mean = 0;
  for (const Content& content : images.contents) mean += content.total / count;
  for (int i = 0; i < count; ++i)
    segments[i].weight = mean > 0 ? images.contents[i].total / mean : 0;

  Measured measured;
  measured.axes.assign(view.axes(), {segments,
                                     Matrix(count, count, std::numeric_limits<double>::quiet_NaN()),
                                     Matrix(count, count),
                                     {},
                                     view.bin / 8});
  std::vector<Matrix> sharpness(view.axes(), Matrix(count, count));
  Matrix height(count, count);
  const auto measure = [&](int i, int l, Correlogram correlogram, double totals) {
    const Content& a = images.contents[i];
    const Content& b = images.contents[l];
    const double shared = overlap(a, b);
    if (shared == 0) return;
    if (!view.axial()) {
      const auto camera = [&](int axis) { return (a.guide[axis] - b.guide[axis]) / view.bin; };
      correlogram.remove_field(shared * totals / (field_bins[0] * field_bins[1]),
                               {camera(0), camera(1)}, field_bins);
    }
    correlogram.remove_background();
    const Correlogram::Shift sharp = correlogram.sharpness();
    const auto peak = correlogram.peak();
    if (peak) height[i][l] = height[l][i] = correlogram.height(*peak) / (shared * totals);
    for (int k = 0; k < view.axes(); ++k) {
      PairShifts& pairs = measured.axes[k];
      const int axis = view.first_axis() + k;
      sharpness[k][i][l] = sharpness[k][l][i] = sharp[k];
      pairs.weight[i][l] = pairs.weight[l][i] =
          pass.weighted ? shared * segments[i].weight * segments[l].weight : 1;
      if (!peak) continue;
      pairs.shift[i][l] = (*peak)[k] * view.bin + b.guide[axis] - a.guide[axis];
      pairs.shift[l][i] = -pairs.shift[i][l];
    }
  };

  const int stacks = static_cast<int>(images.stacks.size());
  std::vector<std::pair<int, int>> tasks;
  for (int a = 0; a < stacks; ++a) {
    for (int b = images.layers > 1 ? a : a + 1; b < stacks; ++b) tasks.emplace_back(a, b);
  }
  std::vector<std::vector<Correlograms::Pull>> pulls(stacks * stacks);
  job.for_each(tasks.size(), [&](std::size_t task) {
    const auto [a, b] = tasks[task];
    const Stack& early = images.stacks[a];
    const Stack& late = images.stacks[b];
    Correlograms all(early, late, reach, !pass.wide());
    for (int i = 0; i < early.layers(); ++i) {
      for (int l = a == b ? i + 1 : 0; l < late.layers(); ++l) {
        measure(a * images.layers + i, b * images.layers + l, {all.between(i, l), reach},
                early.totals[i] * late.totals[l]);
      }
    }
    pulls[a * stacks + b] = std::move(all.pull_a);
    pulls[b * stacks + a] = std::move(all.pull_b);
  });

  measured.faintest = faintest(height);
  const Vector ones(count, 1);
  for (int k = 0; k < view.axes(); ++k) {
    Matrix pull(count, tile_groups);
    for (int pair = 0; pair < stacks * stacks; ++pair) {
      for (int group = 0; std::cmp_less(group, pulls[pair].size()); ++group) {
        const int segment = pair / stacks * images.layers + group / tile_groups;
        pull[segment][group % tile_groups] += pulls[pair][group][k];
      }
    }
    PairShifts& pairs = measured.axes[k];
    pairs.noise = noise_from_pulls(std::move(pull), sharpness[k].times(ones), segments);
    for (int i = 0; i < count; ++i) {
      // With all the structure in a tile or two there is no scatter, but the precision still binds.
      const double least =
          square(movie.precision[view.first_axis()]) / std::max(1.0, images.contents[i].rows);
      pairs.noise[i] = std::max(pairs.noise[i] * square(view.bin), least);
      if (!pass.weighted) pairs.segments[i].weight = 1;
    }
  }
  return measured;
}

}  // namespace

Measured measure_pairs(const Movie& movie, const Field& field, const Trace& guide,
                       const Segments& segments, const Pass& pass, const Job& job) {
  double stride = std::max(1.0, static_cast<double>(movie.size()) / pass.rows);
  Images images = render(movie, guide, segments, pass, stride, job);
  const Stack& fullest = *std::ranges::max_element(
      images.stacks, {}, [](const Stack& stack) { return stack.bins.size(); });
  const auto stacks = static_cast<double>(images.stacks.size());
  // Two stacks cost up to twice what one does by itself.
  const double products =
      Correlograms::cost(fullest, fullest, pass.view.reach(pass.reach)) * stacks * (stacks + 1);
  if (products > 2 * pass.products) {
    stride *= std::sqrt(products / pass.products);
    images = render(movie, guide, segments, pass, stride, job);
  }
  Measured measured = correlate(movie, field, images, segments, pass, job);
  measured.stride = stride;
  return measured;
}

}  // namespace undrift::correlation
