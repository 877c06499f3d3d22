cmake_minimum_required(VERSION 3.21...4.0)
project(undrift VERSION 0.1.0 LANGUAGES CXX)

option(UNDRIFT_OPENMP "Use OpenMP where the compiler has it" ON)
option(UNDRIFT_PYTHON "Build the Python extension" OFF)
option(UNDRIFT_TESTS "Build the C++ tests" OFF)
option(UNDRIFT_INSTALL "Install the library and its headers" ${PROJECT_IS_TOP_LEVEL})
# ccache and clang-tidy work on single files.
if(CMAKE_CXX_COMPILER_LAUNCHER OR CMAKE_EXPORT_COMPILE_COMMANDS)
  set(whole_build OFF)
else()
  set(whole_build ON)
endif()
option(UNDRIFT_PRECOMPILE "Share the work on headers between files" ${whole_build})
set(UNDRIFT_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(BUILD_SHARED_LIBS AND (UNDRIFT_PYTHON OR UNDRIFT_TESTS))
  message(FATAL_ERROR "undrift: the Python extension and the tests use private names, which a "
                      "shared library hides; build them with BUILD_SHARED_LIBS=OFF")
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/build_time.cmake)
include(cmake/compiler.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/kernels/kernels[.]cpp$")
add_library(undrift ${sources})
add_library(undrift::undrift ALIAS undrift)
undrift_configure(undrift)
undrift_precompile(undrift)
undrift_add_kernels(undrift)
target_include_directories(undrift
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
  PRIVATE cpp/src)
target_compile_definitions(undrift PRIVATE UNDRIFT_BUILDING)
# Until 1.0, a minor version may break the interface.
set_target_properties(undrift PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS)
  target_compile_definitions(undrift PUBLIC UNDRIFT_SHARED)
  undrift_limit_exports(undrift)
endif()

if(UNDRIFT_INSTALL)
  include(cmake/install.cmake)
endif()
if(UNDRIFT_PYTHON)
  add_subdirectory(cpp/bindings)
endif()
if(UNDRIFT_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
