# The tests reach private names, so they need the static library.
find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS test_*.cpp)
add_executable(undrift_tests main.cpp ${sources})
undrift_configure(undrift_tests)
undrift_precompile(undrift_tests)
target_include_directories(undrift_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_link_libraries(undrift_tests PRIVATE undrift::undrift Threads::Threads)

foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME ${name} COMMAND undrift_tests ${name}.cpp)
endforeach()

add_executable(fuzz_core ../fuzz/core.cpp)
undrift_configure(fuzz_core)
target_link_libraries(fuzz_core PRIVATE undrift::undrift)
# Seeds that once showed a fault.
foreach(seed 44 86 94 105 508)
  add_test(NAME fuzz_core_${seed} COMMAND fuzz_core ${seed} 1)
endforeach()
