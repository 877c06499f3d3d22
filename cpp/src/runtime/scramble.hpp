// A hash of grid cells, for tables and for choices that must look random but repeat.
#pragma once

#include <cstdint>

namespace undrift {

constexpr std::uint32_t scramble(std::int64_t x, std::int64_t y, std::int64_t layer = 0) {
  std::uint64_t mixed = static_cast<std::uint64_t>(x) * 0x9E3779B97F4A7C15U +
                        static_cast<std::uint64_t>(y) * 0xC2B2AE3D27D4EB4FU +
                        static_cast<std::uint64_t>(layer) * 0x165667B19E3779F9U;
  mixed ^= mixed >> 29;
  return static_cast<std::uint32_t>((mixed * 0xBF58476D1CE4E5B9U) >> 32);
}

/// The same in 32 bits, which vectors can do. Its high bits are the good ones.
constexpr std::uint32_t scramble_cheaply(int x, int y) {
  std::uint32_t mixed =
      static_cast<std::uint32_t>(x) * 0x9E3779B1U + static_cast<std::uint32_t>(y) * 0x85EBCA77U;
  mixed ^= mixed >> 15;
  return mixed * 0xC2B2AE3DU;
}

/// The cell of a coordinate given in cells. Absurd values land in the outermost cells.
constexpr int cell_of(float position) {
  constexpr float most = 1e9F;
  const float bounded = position > -most ? (position < most ? position : most) : -most;
  const auto toward_zero = static_cast<int>(bounded);
  return toward_zero - (bounded < static_cast<float>(toward_zero) ? 1 : 0);
}

}  // namespace undrift
