// The refinement's fast routines against slow, obvious twins.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "check.hpp"
#include "data/binning.hpp"
#include "data/blinks.hpp"
#include "data/cell_index.hpp"
#include "data/displacement.hpp"
#include "likelihood/kernel.hpp"
#include "likelihood/match.hpp"
#include "likelihood/neighbourhood.hpp"

using namespace undrift;
using test::check;
using test::check_near;

namespace {

using Point = std::array<double, 3>;

Point place_of(const Blink& blink) {
  return {blink.position[0], blink.position[1], blink.position[2]};
}

Kernel make_kernel(int step, bool flatten = false) {
  return {.typical_variance = 200,
          .poor_variance = 260,
          .step = step,
          .background = 2e-4F,
          .flatten = flatten,
          .blind_frames = 20,
          .near_frames = 150};
}

// Blinks of mixed precision around `sites` places, in three layers.
Cloud make_cloud(std::size_t count, std::size_t sites, int dims) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> unit;
  std::normal_distribution<float> noise(0, 12);
  std::vector<std::array<float, 3>> places(sites);
  for (auto& place : places) place = {4000 * unit(random) - 1000, 3000 * unit(random) - 2000, 50};
  Cloud cloud(count, Blink{});
  for (Blink& blink : cloud) {
    const auto& place = places[random() % sites];
    for (int axis = 0; axis < dims; ++axis) blink.position[axis] = place[axis] + noise(random);
    blink.variance = {50 + 100 * unit(random), 200 + 400 * unit(random)};
    blink.time = 500 * unit(random);
    blink.layer = random() % 3;
  }
  return cloud;
}

// What `blink` would see from `at`, with a kernel (1 - r² / reach)⁴ / reach for every pair.
double density_at(const Point& at, const Blink& blink, const Cloud& cloud, int dims,
                  const Kernel& kernel) {
  double density = 0;
  for (const Blink& other : cloud) {
    if (other.layer != blink.layer) continue;
    if (std::abs(other.time - blink.time) <= kernel.blind_frames) continue;
    const auto reach = [&](int part) {
      const float least = part == 0 ? kernel.least_variance() : 0;
      return double{Kernel::reach_per_variance} *
             (std::max<float>(blink.variance[part], least) +
              std::max<float>(other.variance[part], least) + kernel.blur_variance());
    };
    const auto offset = [&](int axis) { return square(at[axis] - other.position[axis]); };
    double inside =
        1 - (offset(0) + offset(1)) / std::min<double>(reach(0), square(kernel.radius()));
    if (dims == 3) inside -= offset(2) / reach(1);
    const double weight =
        std::abs(other.time - blink.time) <= kernel.near_frames ? kernel.near_weight() : 1;
    if (inside > 0) density += weight * square(square(inside)) / reach(0);
  }
  return density;
}

std::vector<View> views_of(const Neighbourhood& neighbourhood, std::size_t count) {
  std::vector<View> views(count);
  std::vector<int> visits(count);
  for (std::size_t task = 0; task < neighbourhood.tasks(); ++task) {
    neighbourhood.look(task, [&](const ViewBlock& block) {
      for (std::size_t i = 0; i < block.index.size(); ++i) {
        views.at(block.index[i]) = block[i];
        ++visits.at(block.index[i]);
      }
    });
  }
  check(std::ranges::all_of(visits, [](int times) { return times == 1; }), "one visit each");
  return views;
}

void check_densities(const Neighbourhood& neighbourhood, const Cloud& cloud, int dims,
                     const Kernel& kernel) {
  const std::vector<View> views = views_of(neighbourhood, cloud.size());
  for (std::size_t i = 0; i < cloud.size(); i += cloud.size() / 1000 + 1) {
    const double expected = density_at(place_of(cloud[i]), cloud[i], cloud, dims, kernel);
    check_near(views[i].density, expected, 1e-4 * expected + 1e-7);
  }
}

void check_pull(const Pull& pull, const Blink& blink, const Cloud& cloud, int dims,
                const Kernel& kernel) {
  constexpr double h = 0.01;
  const double power = kernel.flatten ? 4 : 1;
  // The log-likelihood after steps along two axes.
  const auto after = [&](int first, double first_step, int second, double second_step) {
    Point at = place_of(blink);
    at[first] += first_step;
    at[second] += second_step;
    const double ratio = density_at(at, blink, cloud, dims, kernel) / kernel.background;
    return std::log1p(std::pow(ratio, power)) / power;
  };
  const auto bend = [&](int a, int b) {
    return (after(a, h, b, -h) + after(a, -h, b, h) - after(a, h, b, h) - after(a, -h, b, -h)) /
           (4 * h * h);
  };
  for (int axis = 0; axis < dims; ++axis) {
    const double slope = (after(axis, h, 0, 0) - after(axis, -h, 0, 0)) / (2 * h);
    check_near(pull.gradient[axis], slope, 1e-5);
    check_near(pull.curvature[axis], bend(axis, axis), 2e-6);
  }
  check_near(pull.curvature[3], bend(0, 1), 2e-6);
  const float density = static_cast<float>(density_at(place_of(blink), blink, cloud, dims, kernel));
  check_near(kernel.log_likelihoods({density})[0], after(0, 0, 0, 0), 0.02);
}

// Molecules far apart, each lit now and then for up to 8 frames, of which single ones are missed.
// The noise is bounded, so that every true link lies within the gate.
struct Blinking {
  Movie movie;
  std::vector<int> true_blink;

  Blinking(int dims, int frames) {
    constexpr int molecules = 40;
    std::mt19937 random(2);
    std::uniform_real_distribution<float> unit(-1, 1);
    movie.dims = dims;
    movie.channels = 2;
    movie.precision = {10, 10, 20};
    movie.frame_start = {0};
    for (int t = 0; t < frames; ++t) {
      for (int molecule = 0; molecule < molecules; ++molecule) {
        const int clock = t + 5 * molecule;
        const int blink = clock / 12 * molecules + molecule;
        if (clock % 12 > blink % 7 + 1 || (clock % 12 == 2 && blink % 3 == 0)) continue;
        // The two channels share their places.
        const int site = molecule / 2;
        const std::array place{50 + 731 * site % 5000, 50 + 317 * site, 300};
        for (int axis = 0; axis < dims; ++axis) {
          movie.position[axis].push_back(static_cast<float>(place[axis]) + 10 * unit(random));
        }
        movie.lateral_variance.push_back(100 + 30 * unit(random));
        if (dims == 3) movie.axial_variance.push_back(400 + 100 * unit(random));
        movie.channel.push_back(molecule % 2);
        true_blink.push_back(blink);
      }
      movie.frame_start.push_back(movie.size());
    }
  }
};

// For each row, the index of its blink in the cloud.
std::vector<Row> blink_of_rows(const Movie& movie, const Links& links) {
  std::vector<Row> blinks;
  for (std::size_t piece = 0; piece < links.pieces(); ++piece) {
    while (blinks.size() < movie.frame_start[links.cuts[piece + 1]]) {
      blinks.push_back(links.blink_of(blinks.size(), piece));
    }
  }
  return blinks;
}

}  // namespace

TEST(a_neighbourhood_sums_all_pairs) {
  const Job job(2);
  for (const int dims : {2, 3}) {
    for (const std::size_t count : {0, 1, 2, 17, 300, 9000, 30'000}) {
      const Cloud cloud = make_cloud(count, count / 20 + 1, dims);
      for (const Kernel& kernel : {make_kernel(0), make_kernel(2)}) {
        check_densities(Neighbourhood(cloud, dims, kernel, job), cloud, dims, kernel);
      }
    }
  }
}

TEST(a_very_long_blink_counts_like_a_merely_long_one) {
  Cloud cloud = make_cloud(600, 5, 2);
  for (std::size_t i = 0; i < cloud.size(); i += 3) cloud[i].variance[0] = 0.5F;
  check_densities(Neighbourhood(cloud, 2, make_kernel(0), Job()), cloud, 2, make_kernel(0));
}

TEST(strips_hold_each_blink_once_in_the_order_of_layer_y_and_x) {
  for (const std::size_t count : {5, 3000, 100'000}) {
    const Cloud cloud = make_cloud(count, count, 2);
    const Strips strips(cloud, 4, Job(2));
    std::vector<Row> sorted(strips.order.begin(), strips.order.end());
    std::ranges::sort(sorted);
    check(sorted.size() == count && std::ranges::adjacent_find(sorted) == sorted.end(), "once");
    std::pair<int, float> below{0, -1e9F};
    for (std::size_t k = 0; k + 1 < strips.start.size(); ++k) {
      const auto floor = below;
      float right = -1e9F;
      for (Row i = strips.start[k]; i < strips.start[k + 1]; ++i) {
        const Blink& blink = cloud[strips.order[i]];
        const std::pair<int, float> own{blink.layer, blink.position[1]};
        check(own >= floor && blink.position[0] >= right - strips.disorder, "in order");
        below = std::max(below, own);
        right = std::max(right, blink.position[0]);
      }
    }
  }
}

TEST(pulls_in_vectors_are_those_of_the_views) {
  Cloud cloud = make_cloud(3000, 40, 3);
  for (Blink& blink : cloud) blink.at_edge = blink.position[0] < 500;
  const Kernel kernel = make_kernel(1, true);
  const Neighbourhood sorted(cloud, 3, kernel, Job());
  std::vector<float> curvature(cloud.size());
  sum_pulls(sorted, Job(2), 0,
            [&](int, Row i, const Pull& pull) { curvature[i] = pull.curvature[2]; });
  const std::vector<View> views = views_of(sorted, cloud.size());
  for (std::size_t i = 0; i < cloud.size(); ++i)
    check_near(curvature[i], Pull(views[i], kernel).curvature[2], 1e-7);
}

TEST(a_neighbourhood_follows_small_moves) {
  const Job job;
  const Kernel kernel = make_kernel(0);
  Cloud cloud = make_cloud(2000, 100, 2);
  Neighbourhood neighbourhood(cloud, 2, kernel, job);
  for (Blink& blink : cloud) {
    blink.position[0] += blink.time / 250;
    blink.position[1] -= blink.time / 250;
  }
  neighbourhood.update(cloud);
  check_densities(neighbourhood, cloud, 2, kernel);
}

TEST(thinning_a_crowd_keeps_the_mean_density) {
  const Kernel kernel = make_kernel(0);
  const Cloud cloud = make_cloud(4000, 1, 2);
  const std::vector<View> views = views_of(Neighbourhood(cloud, 2, kernel, Job()), cloud.size());
  double found = 0;
  double expected = 0;
  for (std::size_t i = 0; i < cloud.size(); ++i) {
    found += views[i].density;
    expected += density_at(place_of(cloud[i]), cloud[i], cloud, 2, kernel);
  }
  check_near(found / expected, 1, 0.02);
}

TEST(a_pull_holds_the_derivatives_of_the_log_likelihood) {
  for (const int dims : {2, 3}) {
    Cloud cloud = make_cloud(400, 15, dims);
    cloud[0].at_edge = true;
    for (const Kernel& kernel : {make_kernel(0), make_kernel(0, true), make_kernel(2, true)}) {
      const auto views = views_of(Neighbourhood(cloud, dims, kernel, Job()), cloud.size());
      check(Pull(views[0], kernel).gradient == std::array<float, 3>{}, "no pull at an edge");
      for (std::size_t i = 1; i < cloud.size(); ++i) {
        check_pull(Pull(views[i], kernel), cloud[i], cloud, dims, kernel);
      }
    }
  }
}

TEST(links_join_the_rows_of_one_blink_and_stop_at_cuts) {
  for (const int dims : {2, 3}) {
    const auto [movie, true_blink] = Blinking(dims, 4500);
    const Links links = link_blinks(movie, std::array{777}, true, Job(2));
    check(links.pieces() > 2 && std::ranges::binary_search(links.cuts, 777), "cut at the jump");
    const std::vector<Row> found = blink_of_rows(movie, links);
    // A true blink, cut where the links are.
    using Part = std::pair<int, std::ptrdiff_t>;
    std::map<Row, Part> part_of;
    std::set<Part> parts;
    for (Row row = 0; row < movie.size(); ++row) {
      const auto cut = std::ranges::upper_bound(links.cuts, movie.frame_of(row));
      const Part part{true_blink[row], cut - links.cuts.begin()};
      parts.insert(part);
      check(part_of.emplace(found[row], part).first->second == part, "two blinks were joined");
    }
    check(part_of.size() == links.blinks(), "every blink has rows");
    // Cells that share a slot may split a blink, but rarely.
    check_near(static_cast<double>(links.blinks()) / static_cast<double>(parts.size()), 1, 0.05);
    check(link_blinks(movie, {}, false, Job()).blinks() == movie.size(), "unlinked rows");
  }
}

TEST(a_blink_lies_at_the_weighted_mean_of_its_corrected_rows) {
  for (const auto& [dims, link] : {std::pair{2, true}, {3, true}, {2, false}, {3, false}}) {
    const Movie movie = Blinking(dims, 4500).movie;
    const Links links = link_blinks(movie, std::array{777}, link, Job());
    Trace trace(dims, movie.frames());
    for (int axis = 0; axis < dims; ++axis) {
      for (int t = 0; t < movie.frames(); ++t) trace.value[axis][t] = 30 * std::sin(axis + t / 9.0);
    }
    Cloud cloud;
    locate_blinks(movie, links, trace, cloud, Job(2));

    const std::vector<Row> blink_of = blink_of_rows(movie, links);
    std::vector<Point> sum(links.blinks()), weight(links.blinks());
    std::vector<double> time(links.blinks());
    for (Row row = 0; row < movie.size(); ++row) {
      const int t = movie.frame_of(row);
      const Row i = blink_of[row];
      for (int axis = 0; axis < dims; ++axis) {
        weight[i][axis] += 1.0 / movie.variance(axis)[row];
        sum[i][axis] +=
            (movie.position[axis][row] - trace.value[axis][t]) / movie.variance(axis)[row];
      }
      time[i] += (t + 0.5) / movie.lateral_variance[row];
      check(cloud.at(i).layer == movie.channel[row], "the layer is the channel");
    }
    for (std::size_t i = 0; i < cloud.size(); ++i) {
      for (int axis = 0; axis < dims; ++axis) {
        check_near(cloud[i].position[axis], sum[i][axis] / weight[i][axis], 0.01);
        check_near(cloud[i].variance[axis / 2] * weight[i][axis], 1, 1.0 / 256);
      }
      check_near(cloud[i].time, time[i] / weight[i][0], 0.01);
    }
  }
}

TEST(densities_alone_are_those_of_the_views) {
  for (const int dims : {2, 3}) {
    const Cloud cloud = make_cloud(5000, 300, dims);
    const Neighbourhood sorted(cloud, dims, make_kernel(1), Job(2));
    const std::vector<View> views = views_of(sorted, cloud.size());
    const std::vector<float> densities = sorted.densities(Job(2));
    for (std::size_t i = 0; i < cloud.size(); ++i)
      check_near(densities[i], views[i].density, 1e-4 * views[i].density + 1e-9);
  }
}

TEST(a_reference_image_leaves_out_no_blink_that_a_point_sees) {
  Cloud image = make_cloud(3000, 300, 2);
  Cloud points(image.end() - 40, image.end());
  image.resize(image.size() - points.size());
  Kernel kernel = make_kernel(1);
  const std::vector<View> views =
      ReferenceImage(image, 2, kernel, image.size()).views(points, {9, -4, 0}, Job());
  kernel.blind_frames = kernel.near_frames = -1;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Point at{points[i].position[0] - 9, points[i].position[1] + 4, 0};
    const double expected = density_at(at, points[i], image, 2, kernel);
    check_near(views[i].density, expected, 1e-4 * expected + 1e-7);
  }
}

TEST(a_cell_index_finds_each_near_blink_once) {
  const Cloud cloud = make_cloud(900, 60, 2);
  for (const float side : {7.0F, 150.0F}) {
    const CellIndex index(cloud, side);
    for (const float reach : {20.0F, 900.0F}) {
      const float x = cloud[5].position[0], y = cloud[5].position[1];
      std::vector<Row> found, expected;
      index.for_each_near(x, y, reach, [&](const auto& entry) { found.push_back(entry.index); });
      for (Row i = 0; i < cloud.size(); ++i) {
        if (std::abs(cloud[i].position[0] - x) < reach &&
            std::abs(cloud[i].position[1] - y) < reach)
          expected.push_back(i);
      }
      std::ranges::sort(found);
      check(found == expected && !found.empty());
    }
  }
}

TEST(links_that_reuse_earlier_pieces_are_the_same) {
  const Movie movie = Blinking(2, 4500).movie;
  const std::array jumps{777};
  const Links fresh = link_blinks(movie, jumps, true, Job());
  const Links reused = link_blinks(movie, jumps, true, Job(), link_blinks(movie, {}, true, Job()));
  check(fresh.first_blink == reused.first_blink && fresh.blink == reused.blink);
}

TEST(a_displacement_is_its_deformation) {
  std::mt19937 random(2);
  std::normal_distribution<double> normal;
  for (const int grid : {0, 6}) {
    Deformation deformation;
    deformation.model = Model::field;
    deformation.grid = grid;
    deformation.centre = {900, 1200};
    deformation.scale = 1000;
    deformation.frames = {4.5, 20, 33};
    deformation.coefficients.resize(3 * deformation.shapes() * 3);
    for (double& value : deformation.coefficients) value = 30 * normal(random);
    const Displacement fast(deformation);
    std::size_t knot = 0;
    for (int i = 0; i < 200; ++i) {
      const double frame = 20 + 15 * normal(random);
      const auto x = static_cast<float>(900 + 800 * normal(random));
      const auto y = static_cast<float>(1200 + 800 * normal(random));
      for (int axis = 0; axis < 3; ++axis)
        check_near(fast.at(frame, x, y, knot)[axis], deformation.at(frame, x, y)[axis], 1e-3);
    }
  }
}

TEST(a_straight_trace_survives_binning) {
  Trace trace(2, 103);
  for (int t = 0; t < trace.frames(); ++t) trace.value[1][t] = 0.25 * t;
  const Trace back = unbinned(binned(trace, 5), 5, trace.frames());
  for (int t = 2; t < 98; ++t) check_near(back.value[1][t], trace.value[1][t], 1e-12);
}
