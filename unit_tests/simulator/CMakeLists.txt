# A CUDA build would only repeat the host build's simulation.
if(Kokkos_ENABLE_CUDA)
  return()
endif()
include(CheckCXXSourceRuns)
include(${MXKernels_SOURCE_DIR}/cmake/AmdCodeObjects.cmake)
configure_file(listings_folder.hpp.in generated/listings_folder.hpp)

mxkernels_add_test_library(mxkernels_simulator STATIC
  counted_call.cpp
  machine/code_object.cpp
  machine/global_memory.cpp
  machine/instruction.cpp
  machine/lds.cpp
  machine/machine.cpp
  machine/wave.cpp
  opcodes/control.cpp
  opcodes/global_access.cpp
  opcodes/lanewise.cpp
  opcodes/lds_access.cpp
  opcodes/matrix.cpp
  opcodes/narrow_conversions.cpp
  opcodes/opcodes.cpp
  opcodes/scalar_arithmetic.cpp
  opcodes/vector_compare.cpp
  opcodes/vector_float.cpp
  opcodes/vector_integer.cpp
  opcodes/vector_moves.cpp
  simulated_gpu.cpp)
target_include_directories(mxkernels_simulator
  PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_dependencies(mxkernels_simulator mxkernels_amd_listings)
target_link_libraries(mxkernels_simulator PRIVATE mxkernels_test_support $<LINK_ONLY:MXKernels>)
if(NOT Kokkos_ENABLE_HIP)
  target_sources(mxkernels_simulator PRIVATE ${mxkernels_amd_plan_sources})
endif()

# Full-size problems take minutes without the optimiser and the host's vector units.
target_compile_options(mxkernels_simulator PRIVATE -O3)
if(NOT CMAKE_CROSSCOMPILING)
  check_cxx_source_runs(
    "int main() { return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\")); }"
    MXKERNELS_HOST_HAS_AVX2)
endif()
if(MXKERNELS_HOST_HAS_AVX2)
  target_compile_options(mxkernels_simulator PRIVATE -mavx2 -mfma)
endif()

mxkernels_add_test_library(mxkernels_simulator_tests OBJECT
  tests/assembly.cpp
  tests/counts_test.cpp
  tests/hazards_test.cpp
  tests/kernel_budgets_test.cpp
  tests/opcodes_test.cpp
  tests/rules_test.cpp)
target_link_libraries(mxkernels_simulator_tests PUBLIC mxkernels_simulator)
mxkernels_add_test(simulator_test)
target_link_libraries(simulator_test PRIVATE mxkernels_simulator_tests)

mxkernels_add_test_library(mxkernels_amd_shapes OBJECT tests/kernel_shapes_test.cpp)
mxkernels_add_test(simulated_contract_test targets.cpp)
target_link_libraries(simulated_contract_test
  PRIVATE mxkernels_contract_suite mxkernels_amd_shapes mxkernels_simulator)

# On a real GPU these shapes join the contract suite.
if(Kokkos_ENABLE_HIP)
  target_link_libraries(contract_test PRIVATE mxkernels_amd_shapes)
endif()
