include(${MXKernels_SOURCE_DIR}/cmake/AmdSources.cmake)

mxkernels_add_part(mxkernels_hip_plans ${mxkernels_amd_plan_sources})

# Nothing here includes Kokkos. It is linked for its flags, which name the GPU's architecture.
add_library(mxkernels_hip OBJECT backend.cpp device/target_probe.cpp ${mxkernels_amd_device_sources})
mxkernels_configure_target(mxkernels_hip)
target_link_libraries(mxkernels_hip PRIVATE Kokkos::kokkos)
target_compile_options(mxkernels_hip PRIVATE ${mxkernels_amd_device_options})
set_target_properties(mxkernels_hip PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_sources(MXKernels PRIVATE $<TARGET_OBJECTS:mxkernels_hip>)
