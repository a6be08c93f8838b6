include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/MXKernels)
set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/MXKernels)

install(TARGETS MXKernels EXPORT MXKernelsTargets INCLUDES DESTINATION ${include_dir})
install(FILES src/MXKernels.hpp DESTINATION ${include_dir})
install(DIRECTORY src/MXKernels DESTINATION ${include_dir})
if(MXKernels_ENABLE_IO)
  install(TARGETS MXKernels_io EXPORT MXKernelsTargets)
  install(FILES src/MXKernels_IO.hpp DESTINATION ${include_dir})
endif()
if(MXKernels_ENABLE_TOOLS)
  install(TARGETS mxk)
endif()
install(EXPORT MXKernelsTargets NAMESPACE MXKernels:: DESTINATION ${package_dir})

set(kokkos_settings "")
if(Kokkos_FOUND)
  foreach(setting VERSION DEVICES ARCH OPTIONS)
    string(APPEND kokkos_settings "set(MXKernels_Kokkos_${setting} \"${Kokkos_${setting}}\")\n")
  endforeach()
endif()
# A shared library has linked Kokkos Kernels already.
get_target_property(library_type MXKernels TYPE)
set(needs_kokkos_kernels OFF)
if(MXKernels_ENABLE_BLAS AND library_type STREQUAL STATIC_LIBRARY)
  set(needs_kokkos_kernels ON)
endif()
configure_package_config_file(cmake/MXKernelsConfig.cmake.in MXKernelsConfig.cmake
  INSTALL_DESTINATION ${package_dir})
# Not SameMajorVersion: every later release builds the programs of an earlier one.
write_basic_package_version_file(MXKernelsConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/MXKernelsConfig.cmake
  ${PROJECT_BINARY_DIR}/MXKernelsConfigVersion.cmake
  DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
