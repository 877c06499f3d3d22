#include "basdi/image.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/dispatch.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

constexpr std::size_t most_tiles = 700'000;  // about 4 GB

template <unsigned size>
int tile_of(int pixel) {
  return pixel >> std::countr_zero(size);
}

// Tiles that share one lie over 10^9 pixels apart.
std::uint64_t key_of(int layer, int tile_x, int tile_y) {
  return static_cast<std::uint64_t>(layer) << 52 |
         (static_cast<std::uint64_t>(tile_y) & 0xFFFFFFFU) << 24 |
         (static_cast<std::uint64_t>(tile_x) & 0xFFFFFFU);
}

}  // namespace

std::size_t Image::Shard::find(std::uint64_t key) const {
  const std::size_t mask = slots.size() - 1;
  std::size_t slot = key * 0x9E3779B97F4A7C15U >> std::countl_zero(std::uint64_t{mask});
  while (slots[slot].key != key && slots[slot].tile) slot = (slot + 1) & mask;
  return slot;
}

const float* Image::existing(int layer, int tile_x, int tile_y) const {
  static const Tile zeros{};
  const Shard& shard = shards_[shard_of(tile_y)];
  const Tile* tile = shard.slots[shard.find(key_of(layer, tile_x, tile_y))].tile.get();
  return (tile != nullptr ? tile : &zeros)->data() + lanes;
}

float* Image::created(Shard& shard, std::uint64_t key) {
  if (Tile* tile = shard.slots[shard.find(key)].tile.get()) return tile->data() + lanes;
  if (++shard.used * shards_.size() > most_tiles) {
    throw Error("the image would take more than 4 GB; choose a larger pixel size");
  }
  if (8 * shard.used > shard.slots.size()) {
    for (Slot& slot : std::exchange(shard.slots, std::vector<Slot>(4 * shard.slots.size()))) {
      if (slot.tile) shard.slots[shard.find(slot.key)] = std::move(slot);
    }
  }
  return (shard.slots[shard.find(key)] = {key, std::make_unique<Tile>()}).tile->data() + lanes;
}

void Image::add(std::span<const GridPoint> points, const Patch& patch, int shard) {
  const auto add_strip = kernels().add_strip;
  const Box box = patch.box;
  for (const GridPoint& point : points) {
    for (int row = 0, rows = 0; row < box.height; row += rows) {
      const int y = point.pixel[1] + box.corner[1] + row;
      const int tile_y = tile_of<tile_height>(y);
      const int top = y - tile_y * tile_height;
      rows = std::min(tile_height - top, box.height - row);
      if (std::cmp_not_equal(shard_of(tile_y), shard)) continue;
      for (int column = 0; column < box.width; column += lanes) {
        const int x = point.pixel[0] + box.corner[0] + column;
        const int last = tile_of<tile_width>(x + std::min(lanes, box.width - column) - 1);
        for (int tile_x = tile_of<tile_width>(x - lanes); tile_x <= last; ++tile_x) {
          float* tile = created(shards_[shard], key_of(point.layer, tile_x, tile_y));
          add_strip({tile + (top * tile_stride + x - tile_x * tile_width), tile_stride},
                    {patch.row(row) + column, box.stride()}, rows, 1);
        }
      }
    }
  }
}

void Image::add_logs(std::span<const GridPoint> points, const Patch& own,
                     std::span<const float> background, bool flatten, Patch& out) const {
  const Box box = out.box;
  // Few enough that what one row of them reads stays in the cache.
  std::array<TiledStrip, 128> strips;
  for (int row = 0; row < box.height; row += tile_height) {
    const int rows = std::min(tile_height, box.height - row);
    for (int column = 0; column < box.width; column += lanes) {
      for (auto point = points.begin(); point != points.end();) {
        std::size_t count = 0;
        for (; point != points.end() && count < strips.size(); ++point) {
          const int x = point->pixel[0] + box.corner[0] + column;
          const int y = point->pixel[1] + box.corner[1] + row;
          const auto tile = [&](int at) {
            return existing(point->layer, tile_of<tile_width>(x), tile_of<tile_height>(at)) +
                   (x & (tile_width - 1));
          };
          strips[count] = {{tile(y), tile(y + rows - 1)},
                           static_cast<unsigned>(y & (tile_height - 1)),
                           1 / background[point->layer]};
          count += point->scored ? 1 : 0;
        }
        for (; count % TiledStrip::group != 0; ++count) (strips[count] = strips[0]).scale = 0;
        kernels().add_logs({out.row(row) + column, box.stride()}, strips.data(), count,
                           {own.values.empty() ? nullptr : own.row(row) + column, box.stride()},
                           rows, flatten);
      }
    }
  }
}

float Image::at(int layer, Pixel pixel) const {
  const auto [x, y] = pixel;
  return existing(
      layer, tile_of<tile_width>(x),
      tile_of<tile_height>(y))[(y & (tile_height - 1)) * tile_stride + (x & (tile_width - 1))];
}

void Image::clear(int shard) {
  for (Slot& slot : shards_[shard].slots) {
    if (slot.tile) slot.tile->fill(0);
  }
}

}  // namespace undrift
