# What keeps the build short.

# GCC's -O3 takes half as long again as -O2. The folders that visit every localization in every
# pass keep it; the others keep its work on loops. In the kernels it would jam the loops over lanes
# together, which then no longer keep their sums in registers.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_FLAGS_RELEASE MATCHES "-O3")
  string(REPLACE "-O3" "-O2 -ftree-vectorize -fvect-cost-model=dynamic -fpeel-loops -funswitch-loops"
    CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  file(GLOB hot CONFIGURE_DEPENDS cpp/src/data/*.cpp cpp/src/likelihood/*.cpp)
  set_property(SOURCE ${hot} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endif()

# For code that only calls the library.
function(undrift_optimize_lightly)
  if(NOT MSVC)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
  endif()
endfunction()

# Reads the standard headers once for all of a target's files.
function(undrift_precompile target)
  if(UNDRIFT_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <bit> <chrono> <cmath> <cstdint> <functional> <limits> <memory> <numbers>
      <numeric> <optional> <span> <stdexcept> <string> <utility> <vector>)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
      # With them precompiled, it sees an overflow in sums of long strings.
      target_compile_options(${target} PRIVATE -Wno-stringop-overflow)
    endif()
  endif()
endfunction()

# Adds sources to a target as one translation unit, so their private names must differ. Each file
# of bindings would otherwise instantiate most of pybind11 anew.
function(undrift_add_as_one target)
  set(sources ${ARGN})
  if(UNDRIFT_PRECOMPILE)
    list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE lines)
    list(JOIN lines "" text)
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/${target}_unit.cpp)
    file(CONFIGURE OUTPUT ${sources} CONTENT "${text}" @ONLY)
  endif()
  target_sources(${target} PRIVATE ${sources})
  undrift_optimize_lightly(${sources})
endfunction()
