// The image theta, stored only where it holds something, so that its area costs nothing.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "basdi/patch.hpp"

namespace undrift {

struct GridPoint {
  Pixel pixel;
  std::uint16_t layer;
  /// A point at the edge of the field adds to the image but not to the likelihood.
  bool scored;
};

class Image {
 public:
  /// Different threads may add to different shards at once. The sums do not depend on how many
  /// there are.
  explicit Image(int shards = 1) : shards_(shards) {}

  [[nodiscard]] int shards() const { return static_cast<int>(shards_.size()); }

  /// Adds the part of `patch`, moved to each of the points, that falls in one shard.
  void add(std::span<const GridPoint> points, const Patch& patch, int shard = 0);

  /// For each shift s of `out`: out[s] += Kernels::add_logs(image[pixel + s] - own[s]) over the
  /// scored points, with a scale of 1 / `background` of their layer. `own` has the box of `out`, or
  /// is empty.
  void add_logs(std::span<const GridPoint> points, const Patch& own,
                std::span<const float> background, bool flatten, Patch& out) const;

  [[nodiscard]] float at(int layer, Pixel pixel) const;

  /// Sets a shard to zero and keeps its memory.
  void clear(int shard);

 private:
  // A tile repeats the first vector of its right-hand neighbour, so that a vector can be read from
  // any column. The gap between rows takes what is written past either end.
  static constexpr int tile_stride = TiledStrip::stride;
  static constexpr int tile_width = tile_stride - 2 * lanes;
  static constexpr int tile_height = TiledStrip::tile_rows;
  using Tile = std::array<float, lanes + tile_stride * tile_height>;

  struct Slot {
    std::uint64_t key = 0;
    std::unique_ptr<Tile> tile;
  };
  struct Shard {
    std::vector<Slot> slots = std::vector<Slot>(256);
    std::size_t used = 0;

    [[nodiscard]] std::size_t find(std::uint64_t key) const;
  };

  // Rows of tiles take turns, without a division.
  [[nodiscard]] std::size_t shard_of(int tile_y) const {
    return (static_cast<std::uint32_t>(tile_y) * 0x9E3779B9U * std::uint64_t{shards_.size()}) >> 32;
  }
  // A tile of zeros where there is none.
  [[nodiscard]] const float* existing(int layer, int tile_x, int tile_y) const;
  float* created(Shard& shard, std::uint64_t key);

  std::vector<Shard> shards_;
};

}  // namespace undrift
