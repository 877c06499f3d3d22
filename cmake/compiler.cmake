# Every compiler-specific and processor-specific build setting.
include(CheckCXXSymbolExists)

# FindOpenMP would give MSVC plain /openmp, which rejects `omp simd`. MSVC's objects name their
# runtime themselves, so there is nothing to link.
if(UNDRIFT_OPENMP AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  find_package(OpenMP COMPONENTS CXX)
endif()
if(UNDRIFT_OPENMP AND (OpenMP_CXX_FOUND OR CMAKE_CXX_COMPILER_ID STREQUAL "MSVC"))
  set(UNDRIFT_HAS_OPENMP ON)
else()
  set(UNDRIFT_HAS_OPENMP OFF)
  message(STATUS "undrift: building without OpenMP; it will use one thread")
endif()

function(undrift_sanitize target)
  if(UNDRIFT_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fsanitize=${UNDRIFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC -fsanitize=${UNDRIFT_SANITIZE})
  endif()
endfunction()

function(undrift_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON)
  if(MSVC)
    # The warnings: exported classes that hold or derive from standard ones, narrowing, which GCC
    # and Clang allow in silence too, and `reduction`, which MSVC works out for itself.
    target_compile_options(${target} PRIVATE
      /utf-8 /permissive- /bigobj /wd4251 /wd4275 /wd4244 /wd4267 /wd4305 /wd4849)
  else()
    # Loops with a square root or a comparison only vectorize without errno and traps.
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wpedantic -Wshadow -fopenmp-simd -fno-math-errno -fno-trapping-math)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # It sees these faults in any sum of strings.
    target_compile_options(${target} PRIVATE -Wno-array-bounds -Wno-restrict -Wno-stringop-overread)
  endif()
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    # A loop that stays scalar, such as a search for the least float, is still right.
    target_compile_options(${target} PRIVATE -Wno-pass-failed)
  endif()
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC cannot align the Windows stack for wide registers.
    target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  if(UNDRIFT_HAS_OPENMP AND CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
    target_compile_options(${target} PRIVATE /openmp:experimental)
  elseif(UNDRIFT_HAS_OPENMP)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  endif()
  undrift_sanitize(${target})
endfunction()

# Hidden visibility does not reach the standard library's templates, which ELF would export.
function(undrift_limit_exports target)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    set(script ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  endif()
endfunction()

# Compiles the kernels once for each instruction set; kernels/dispatch.cpp picks one at run time.
# Each copy is a unit of its own, without the precompiled headers.
function(undrift_add_kernels target)
  set(sets plain)
  # CMAKE_SYSTEM_PROCESSOR can be the host's, under Visual Studio and Xcode.
  check_cxx_symbol_exists(__x86_64__ cstddef UNDRIFT_GNU_X64)
  check_cxx_symbol_exists(_M_X64 cstddef UNDRIFT_MSVC_X64)
  if(UNDRIFT_GNU_X64 OR UNDRIFT_MSVC_X64)
    list(APPEND sets avx2 avx512)
    target_compile_definitions(${target} PRIVATE UNDRIFT_X86_KERNELS)
  endif()
  if(MSVC)
    set(flags_avx2 /arch:AVX2 /fp:contract)
    set(flags_avx512 /arch:AVX512 /fp:contract)
  else()
    set(flags_avx2 -mavx2 -mfma)
    set(flags_avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mprefer-vector-width=512)
  endif()
  if(NOT MSVC)
    # Only so does a comparison become one instruction for the larger or the smaller.
    set(flags_all -ffinite-math-only -fno-signed-zeros)
  endif()
  foreach(set ${sets})
    add_library(undrift_${set} OBJECT ${PROJECT_SOURCE_DIR}/cpp/src/kernels/kernels.cpp)
    undrift_configure(undrift_${set})
    target_include_directories(undrift_${set} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
    target_compile_options(undrift_${set} PRIVATE ${flags_all} ${flags_${set}})
    set_target_properties(undrift_${set} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
    target_compile_definitions(undrift_${set} PRIVATE UNDRIFT_KERNEL_SET=${set})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:undrift_${set}>)
    set_property(TARGET ${target} APPEND PROPERTY KERNEL_OBJECTS $<TARGET_OBJECTS:undrift_${set}>)
  endforeach()
endfunction()

# Links a program that uses private names. A shared library hides them, so its objects are taken.
function(undrift_link_privately target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  if(BUILD_SHARED_LIBS)
    get_target_property(kernels undrift KERNEL_OBJECTS)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:undrift> ${kernels})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/include)
  else()
    target_link_libraries(${target} PRIVATE undrift::undrift)
  endif()
endfunction()
