# A project of its own: configure it with -DCMAKE_PREFIX_PATH=where/undrift/is/installed.
cmake_minimum_required(VERSION 3.21...4.0)
project(undrift_examples LANGUAGES C CXX)

find_package(undrift 0.2 REQUIRED)

add_executable(hold_still hold_still.cpp)
target_link_libraries(hold_still PRIVATE undrift::undrift)
add_executable(first first.c)
target_link_libraries(first PRIVATE undrift::undrift)

enable_testing()
add_test(NAME hold_still COMMAND hold_still)
add_test(NAME first COMMAND first)
