# The MEX function, with the library inside it. undrift_build.m runs this project, for Octave if
# OCTAVE_HOME is set and otherwise for MATLAB.
cmake_minimum_required(VERSION 3.21...4.0)
project(undrift_matlab LANGUAGES C CXX)

if(UNDRIFT_INSTALLED)
  find_package(undrift REQUIRED PATHS ${UNDRIFT_INSTALLED} NO_DEFAULT_PATH)
else()
  add_subdirectory(.. undrift)
endif()

if(OCTAVE_HOME)
  # Octave's own driver knows what each of its versions must be linked with.
  find_program(mkoctfile mkoctfile HINTS ${OCTAVE_HOME}/bin REQUIRED)
  find_package(OpenMP COMPONENTS CXX)
  list(TRANSFORM OpenMP_CXX_LIB_NAMES PREPEND -l OUTPUT_VARIABLE openmp)
  set(mex ${PROJECT_BINARY_DIR}/undrift_mex.mex)
  add_custom_command(OUTPUT ${mex} DEPENDS gateway.cpp undrift::undrift VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/gateway.cpp .
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/../cpp/include .
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:undrift::undrift> core.a
    # It hands its arguments to a shell unquoted, so they hold no paths.
    COMMAND ${mkoctfile} --mex -I. -o undrift_mex.mex gateway.cpp core.a ${openmp})
  add_custom_target(undrift_mex ALL DEPENDS ${mex})
  install(FILES ${mex} DESTINATION private)
else()
  find_package(Matlab REQUIRED)
  matlab_add_mex(NAME undrift_mex MODULE SRC gateway.cpp LINK_TO undrift::undrift R2018a)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # MATLAB loads a standard library of its own, which is often older than the compiler's.
    target_link_options(undrift_mex PRIVATE -static-libstdc++)
  endif()
  install(TARGETS undrift_mex DESTINATION private)
endif()
