cmake_minimum_required(VERSION 3.21...4.0)
project(undrift VERSION 0.2.0 LANGUAGES CXX)

option(UNDRIFT_OPENMP "Use OpenMP where the compiler has it" ON)
option(UNDRIFT_PYTHON "Build the Python extension" OFF)
option(UNDRIFT_TESTS "Build the C and C++ tests" OFF)
option(UNDRIFT_INSTALL "Install the library and its headers" ${PROJECT_IS_TOP_LEVEL})
# ccache and clang-tidy work on single files.
if(CMAKE_CXX_COMPILER_LAUNCHER OR CMAKE_EXPORT_COMPILE_COMMANDS)
  set(whole_build OFF)
else()
  set(whole_build ON)
endif()
option(UNDRIFT_PRECOMPILE "Share the work on headers between files" ${whole_build})
set(UNDRIFT_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Windows looks for a DLL beside the program.
if(WIN32 AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

include(cmake/build_time.cmake)
include(cmake/compiler.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp cpp/c/*.cpp)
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
file(GLOB c_layer CONFIGURE_DEPENDS cpp/c/*.cpp)
set_property(SOURCE ${c_layer} PROPERTY
  COMPILE_DEFINITIONS UNDRIFT_C_EXPORTS UNDRIFT_VERSION="${PROJECT_VERSION}")
# Until 1.0, a minor version may break the binary interface.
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
  enable_language(C)
  enable_testing()
  add_subdirectory(tests/c)
  add_subdirectory(tests/cpp)
endif()
