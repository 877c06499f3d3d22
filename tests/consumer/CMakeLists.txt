# A user's project. It finds an installed undrift, or builds the one at UNDRIFT_SOURCE as its own.
cmake_minimum_required(VERSION 3.21...4.0)
project(consumer LANGUAGES CXX)

if(UNDRIFT_SOURCE)
  add_subdirectory(${UNDRIFT_SOURCE} undrift)
else()
  # As a program of the first release asks for it.
  find_package(undrift 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE undrift::undrift)
# The public headers must be quiet in a strict project too.
set_target_properties(consumer PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
if(NOT MSVC)
  target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
endif()

enable_testing()
add_test(NAME consumer COMMAND consumer)
