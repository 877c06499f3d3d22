set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp ../text/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
undrift_configure(_core)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src ../text)
target_link_libraries(_core PRIVATE undrift::undrift)
install(TARGETS _core DESTINATION undrift COMPONENT python)
