include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/MXKernels)

install(TARGETS MXKernels EXPORT MXKernelsTargets
  FILE_SET HEADERS DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/MXKernels
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/MXKernels)
install(EXPORT MXKernelsTargets NAMESPACE MXKernels:: DESTINATION ${package_dir})

configure_package_config_file(cmake/MXKernelsConfig.cmake.in MXKernelsConfig.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(MXKernelsConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/MXKernelsConfig.cmake
  ${PROJECT_BINARY_DIR}/MXKernelsConfigVersion.cmake
  DESTINATION ${package_dir})
