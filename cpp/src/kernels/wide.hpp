// Runs ordinary code with 256-bit vectors where the processor has them.
//
// All that the work calls is compiled again inside one function, so no wide copy of a shared
// function reaches the linker. GCC cannot align the Windows stack for it.
#pragma once

#include "kernels/dispatch.hpp"

namespace undrift {

#if defined(UNDRIFT_X86_KERNELS) && defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(_WIN32)
template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten]] auto with_avx2(const Work& work) {
  return work();
}

template <class Work>
auto with_wide_vectors(const Work& work) {
  return kernels().has_avx2 ? with_avx2(work) : work();
}
#else
template <class Work>
auto with_wide_vectors(const Work& work) {
  return work();
}
#endif

}  // namespace undrift
