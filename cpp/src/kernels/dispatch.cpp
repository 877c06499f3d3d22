#include "kernels/dispatch.hpp"

#include <array>
#include <cstdint>

#if defined(UNDRIFT_X86_KERNELS) && defined(_WIN32)
#include <immintrin.h>
#include <intrin.h>
#elif defined(UNDRIFT_X86_KERNELS)
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace undrift {

namespace plain {
extern const Kernels table;
}
namespace avx2 {
extern const Kernels table;
}
namespace avx512 {
extern const Kernels table;
}

#ifdef UNDRIFT_X86_KERNELS
namespace {

// EAX, EBX, ECX and EDX.
std::array<int, 4> cpuid(int leaf) {
  std::array<int, 4> words{};
#ifdef _WIN32
  __cpuidex(words.data(), leaf, 0);
#else
  __cpuid_count(leaf, 0, words[0], words[1], words[2], words[3]);
#endif
  return words;
}

// The registers that the system saves when it changes threads.
#if defined(__GNUC__) || defined(__clang__)
[[gnu::target("xsave")]]
#endif
std::uint64_t saved_registers() {
  return _xgetbv(0);
}

template <int... bits>
bool has(std::uint64_t word) {
  return (((word >> bits & 1U) != 0) && ...);
}

}  // namespace
#endif

std::vector<const Kernels*> runnable_kernels() {
  std::vector<const Kernels*> sets{&plain::table};
#ifdef UNDRIFT_X86_KERNELS
  // The bits are those of Intel's manual. Each set asks for all that MSVC's /arch may emit for it.
  constexpr int fma = 12, osxsave = 27, avx = 28;
  constexpr int bmi1 = 3, avx2 = 5, bmi2 = 8, f = 16, dq = 17, cd = 28, bw = 30, vl = 31;
  constexpr int xmm = 1, ymm = 2, masks = 5, wide_zmm = 6, high_zmm = 7;
  if (cpuid(0)[0] < 7 || !has<fma, osxsave, avx>(cpuid(1)[2])) return sets;
  const int extended = cpuid(7)[1];
  if (!has<bmi1, avx2, bmi2>(extended) || !has<xmm, ymm>(saved_registers())) return sets;
  sets.push_back(&avx2::table);
  if (has<f, dq, cd, bw, vl>(extended) && has<masks, wide_zmm, high_zmm>(saved_registers())) {
    sets.push_back(&avx512::table);
  }
#endif
  return sets;
}

const Kernels& kernels() {
  static const Kernels* const widest = runnable_kernels().back();
  return *widest;
}

}  // namespace undrift
