# The planner is plain C++, so the host build tests it too.
if(Kokkos_ENABLE_HIP)
  return()
endif()

mxkernels_add_test_library(mxkernels_hopper_plan_tests OBJECT plan_test.cpp sm80_plan_test.cpp)
if(NOT Kokkos_ENABLE_CUDA)
  target_sources(mxkernels_hopper_plan_tests PRIVATE
    ${MXKernels_SOURCE_DIR}/src/backends/cuda/sm80_cost.cpp
    ${MXKernels_SOURCE_DIR}/src/backends/cuda/sm80_plan.cpp
    ${MXKernels_SOURCE_DIR}/src/backends/cuda/sm90_cost.cpp
    ${MXKernels_SOURCE_DIR}/src/backends/cuda/sm90_plan.cpp)
endif()
mxkernels_add_test(hopper_test $<TARGET_OBJECTS:mxkernels_hopper_plan_tests>)

if(Kokkos_ENABLE_CUDA)
  target_sources(hopper_test PRIVATE device_test.cpp ../api/fixture.cpp)

  mxkernels_add_test_library(mxkernels_ampere_tests OBJECT choice_test.cpp sm80_device_test.cpp)
  mxkernels_skip_optimisation(mxkernels_ampere_tests)
  find_package(CUDAToolkit REQUIRED)
  target_include_directories(mxkernels_ampere_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  mxkernels_add_test(ampere_test $<TARGET_OBJECTS:mxkernels_ampere_tests>)
endif()
