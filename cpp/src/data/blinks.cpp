#include "data/blinks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "runtime/numbers.hpp"
#include "runtime/scramble.hpp"

namespace undrift {
namespace {

constexpr std::size_t piece_rows = 1 << 15;
// Shorter pieces would cut a noticeable share of the blinks.
constexpr std::size_t least_piece_frames = 128;

// The latest blink in one cell of the field.
struct Open {
  std::array<float, 3> position{};
  std::array<float, 2> variance{1, 1};
  int last = -LinkRule::longest_blink;
  int first = 0;
  Row blink = 0;
};

template <int dims>
Row link_piece(const Movie& movie, int from, int to, Buffer<Row>& blink) {
  const Row rows = movie.frame_start[to] - movie.frame_start[from];
  const std::size_t per_frame = rows / (to - from) + 1;
  // Cells share slots; this many makes a collision with another open blink rare.
  std::vector<Open> table(std::bit_ceil(std::min<std::size_t>(64 * per_frame, 4 * rows + 4)));
  const std::size_t mask = table.size() - 1;
  const auto per_cell = static_cast<float>(1 / (LinkRule::cell_side * movie.precision[0]));
  Row blinks = 0;
  for (int t = from; t < to; ++t) {
    for (Row row = movie.frame_start[t]; row < movie.frame_start[t + 1]; ++row) {
      Open seen{{movie.position[0][row], movie.position[1][row], 0},
                {movie.lateral_variance[row], 1},
                t,
                t,
                blinks};
      if constexpr (dims == 3) {
        seen.position[2] = movie.position[2][row];
        seen.variance[1] = movie.axial_variance[row];
      }
      const auto half_x = static_cast<std::uint32_t>(2 * seen.position[0] * per_cell) + 1;
      const auto half_y = static_cast<std::uint32_t>(2 * seen.position[1] * per_cell) + 1;
      // Odd steps keep the four cells, and the channels, in different slots.
      const std::size_t layer = 1237U * static_cast<std::size_t>(movie.channel_of(row));
      const auto slot = [&](std::uint32_t x, std::uint32_t y) {
        return (x + 0x9E3779B1U * y + layer) & mask;
      };
      const auto continues = [&](const Open& open) {
        const auto offset = [&](int axis) {
          return square(open.position[axis] - seen.position[axis]);
        };
        float distance = (offset(0) + offset(1)) / (open.variance[0] + seen.variance[0]);
        if constexpr (dims == 3) distance += offset(2) / (open.variance[1] + seen.variance[1]);
        return (distance < LinkRule::gate(dims)) & (t - open.last <= LinkRule::longest_step);
      };
      Open& own = table[slot((half_x + 1) / 2, (half_y + 1) / 2)];
      const Open* match = continues(own) ? &own : nullptr;
      if (match == nullptr) {
        for (std::uint32_t corner = 0; corner < 4; ++corner) {
          const Open& open = table[slot(half_x / 2 + corner % 2, half_y / 2 + corner / 2)];
          if (continues(open)) match = &open;
        }
      }
      if (match != nullptr && t - match->first < LinkRule::longest_blink) {
        seen.first = match->first;
        seen.blink = match->blink;
      } else {
        ++blinks;
      }
      blink[row] = seen.blink;
      own = seen;
    }
  }
  return blinks;
}

template <int dims>
void locate_piece(const Movie& movie, const Links& links, std::size_t piece, const Trace& trace,
                  Cloud& cloud) {
  struct Sums {
    std::array<float, dims> position{};
    std::array<float, dims - 1> weight{};
    float time = 0;
    std::uint16_t layer = 0, rows = 0;
  };
  const Row first = links.first_blink[piece];
  std::vector<Sums> all(links.first_blink[piece + 1] - first);
  const int from = links.cuts[piece];
  for (int t = from; t < links.cuts[piece + 1]; ++t) {
    std::array<float, 3> drift{};
    for (int axis = 0; axis < dims; ++axis) drift[axis] = static_cast<float>(trace.value[axis][t]);
    for (Row row = movie.frame_start[t]; row < movie.frame_start[t + 1]; ++row) {
      Sums& sums = all[links.blink_of(row, piece) - first];
      const float weight = 1 / movie.lateral_variance[row];
      sums.position[0] += weight * (movie.position[0][row] - drift[0]);
      sums.position[1] += weight * (movie.position[1][row] - drift[1]);
      sums.weight[0] += weight;
      sums.time += weight * static_cast<float>(t - from);
      sums.layer = static_cast<std::uint16_t>(movie.channel_of(row));
      ++sums.rows;
      if constexpr (dims == 3) {
        const float axial_weight = 1 / movie.axial_variance[row];
        sums.position[2] += axial_weight * (movie.position[2][row] - drift[2]);
        sums.weight[1] += axial_weight;
      }
    }
  }
  const float end = std::nextafter(static_cast<float>(links.cuts[piece + 1]), 0.0F);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Sums& sums = all[i];
    std::array<float, 2> variance{};
    std::array<float, 3> position{};
    for (int part = 0; part < dims - 1; ++part) variance[part] = 1 / sums.weight[part];
    for (int axis = 0; axis < dims; ++axis)
      position[axis] = sums.position[axis] * variance[axis / 2];
    const float time = std::min(static_cast<float>(from) + (sums.time * variance[0] + 0.5F), end);
    cloud[first + i] = {position,     {variance[0], variance[1]}, time, sums.layer, false,
                        sums.rows > 1};
  }
}

}  // namespace

Links link_blinks(const Movie& movie, std::span<const int> jumps, bool link, const Job& job) {
  Links links;
  links.cuts =
      movie.cut_by_rows(std::max(piece_rows, least_piece_frames * movie.size() / movie.frames()));
  links.cuts.insert(links.cuts.end(), jumps.begin(), jumps.end());
  std::ranges::sort(links.cuts);
  links.cuts.erase(std::unique(links.cuts.begin(), links.cuts.end()), links.cuts.end());
  links.first_blink.assign(links.cuts.size(), 0);
  if (link) links.blink.resize(movie.size());
  job.for_each(links.pieces(), [&](std::size_t piece, int) {
    const int from = links.cuts[piece];
    const int to = links.cuts[piece + 1];
    Row& blinks = links.first_blink[piece + 1];
    if (link) {
      blinks = (movie.dims == 3 ? link_piece<3> : link_piece<2>)(movie, from, to, links.blink);
    } else {
      blinks = movie.frame_start[to] - movie.frame_start[from];
    }
  });
  std::partial_sum(links.first_blink.begin(), links.first_blink.end(), links.first_blink.begin());
  return links;
}

void locate_blinks(const Movie& movie, const Links& links, const Trace& trace, Cloud& cloud,
                   const Job& job) {
  cloud.resize(links.blinks());
  job.for_each(links.pieces(), [&](std::size_t piece, int) {
    (movie.dims == 3 ? locate_piece<3> : locate_piece<2>)(movie, links, piece, trace, cloud);
  });
}

}  // namespace undrift
