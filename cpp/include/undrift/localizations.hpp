// Views of the caller's table of localizations.
//
// Nothing here owns or copies data. The arrays must outlive the call that is given the view, and
// must not change during it. Any number of threads may read through one view.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace undrift {

/// One column of numbers: the address of the first, and the distance in bytes to the next.
/// For an array of structs, write `Column(&rows[0].x, sizeof rows[0])`. A stride of 0 repeats one
/// value for every row. A default Column is absent.
class Column {
 public:
  Column() = default;

  /// T is float, double, or an integer of 1, 2, 4 or 8 bytes.
  template <class T>
    requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
  Column(const T* first, std::ptrdiff_t stride_bytes = sizeof(T))
      : first_(reinterpret_cast<const std::byte*>(first)),
        stride_(stride_bytes),
        read_(&read_as_double<T>) {}

  [[nodiscard]] bool present() const noexcept { return first_ != nullptr; }

  /// Copies `count` values, starting at row `from`, to `out`.
  void read(std::size_t from, std::size_t count, double* out) const {
    read_(first_ + static_cast<std::ptrdiff_t>(from) * stride_, stride_, count, out);
  }

  [[nodiscard]] double operator[](std::size_t row) const {
    double value = 0;
    read(row, 1, &value);
    return value;
  }

 private:
  template <class T>
  static void read_as_double(const std::byte* from, std::ptrdiff_t stride, std::size_t count,
                             double* out) {
    for (std::size_t i = 0; i < count; ++i) {
      T value;  // copied bytewise, since a packed struct may leave it unaligned
      std::memcpy(&value, from + static_cast<std::ptrdiff_t>(i) * stride, sizeof(T));
      out[i] = static_cast<double>(value);
    }
  }

  const std::byte* first_ = nullptr;
  std::ptrdiff_t stride_ = 0;
  void (*read_)(const std::byte*, std::ptrdiff_t, std::size_t, double*) = nullptr;
};

/// A table of `count` localizations in any order. Lengths are nm.
struct Localizations {
  std::size_t count = 0;
  /// Whole numbers, from any start. It may be absent if there is `time`.
  Column frame;
  /// x, y and, if present, z. A z that is constant or never finite counts as absent.
  std::array<Column, 3> position;
  /// One standard deviation; optional. Without y, x stands for both. Only the ratios between rows
  /// are trusted: the scale is measured from the data wherever that is possible.
  std::array<Column, 3> precision;
  /// Optional labels. Channels share the drift but not the image.
  Column channel;
  /// Seconds, from any start; optional. With frames, it shows where the movie paused.
  Column time{};
  /// Optional labels of the rows that are one visit of one molecule, as MINFLUX's `tid`. Such rows
  /// share much of their error, and count accordingly. A negative or NaN label joins no rows.
  Column blink{};
};

/// Input beyond these is refused before memory is set aside for it.
namespace limits {
inline constexpr std::size_t rows = 2'000'000'000;
inline constexpr std::int64_t frames = 10'000'000;  ///< from the first to the last
inline constexpr double extent_nm = 1e7;            ///< width of the field
inline constexpr int channels = 255;
}  // namespace limits

}  // namespace undrift
