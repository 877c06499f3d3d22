// A vector that leaves its numbers unset, so that the threads that fill it also touch it first.
#pragma once

#include <algorithm>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "runtime/platform.hpp"

namespace undrift {

template <class T>
struct UnsetAllocator {
  using value_type = T;

  UnsetAllocator() = default;
  template <class U>
  UnsetAllocator(const UnsetAllocator<U>& /*other*/) {}
  bool operator==(const UnsetAllocator&) const = default;

  [[nodiscard]] T* allocate(std::size_t count) {
    if (!is_huge(count)) return std::allocator<T>().allocate(count);
    // A last page that is at least a third used costs less than the small ones in its place.
    const std::size_t pages = (count * sizeof(T) + 2 * huge_page_bytes / 3) / huge_page_bytes;
    const std::size_t bytes = std::max(count * sizeof(T), pages * huge_page_bytes);
    void* start = ::operator new(bytes, std::align_val_t{huge_page_bytes});
    prefer_huge_pages(start, bytes);
    return static_cast<T*>(start);
  }

  void deallocate(T* start, std::size_t count) {
    if (!is_huge(count)) return std::allocator<T>().deallocate(start, count);
    ::operator delete(start, std::align_val_t{huge_page_bytes});
  }

  static bool is_huge(std::size_t count) { return count >= huge_page_bytes / sizeof(T); }

  template <class U, class... Arguments>
  void construct(U* at, Arguments&&... arguments) {
    if constexpr (sizeof...(Arguments) == 0) {
      ::new (static_cast<void*>(at)) U;
    } else {
      ::new (static_cast<void*>(at)) U(std::forward<Arguments>(arguments)...);
    }
  }
};

template <class T>
using Buffer = std::vector<T, UnsetAllocator<T>>;

}  // namespace undrift
