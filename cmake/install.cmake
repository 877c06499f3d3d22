# The installed tree holds no absolute path, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/undrift)
get_target_property(UNDRIFT_LIBRARY_TYPE undrift TYPE)
configure_file(cmake/undrift-config.cmake.in undrift-config.cmake @ONLY)
write_basic_package_version_file(undrift-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS undrift EXPORT undrift-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/undrift TYPE INCLUDE)
install(EXPORT undrift-targets NAMESPACE undrift:: DESTINATION ${package_dir})
install(
  FILES ${PROJECT_BINARY_DIR}/undrift-config.cmake ${PROJECT_BINARY_DIR}/undrift-config-version.cmake
  DESTINATION ${package_dir})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/undrift)
