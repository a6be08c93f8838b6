include(CheckCXXSourceRuns)
include(${MXKernels_SOURCE_DIR}/cmake/AmdCodeObjects.cmake)
configure_file(listings_folder.hpp.in generated/listings_folder.hpp)

add_library(mxkernels_simulator STATIC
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
mxkernels_configure_host_target(mxkernels_simulator)
mxkernels_compile_as_one(mxkernels_simulator)
target_include_directories(mxkernels_simulator
  PUBLIC . .. PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_dependencies(mxkernels_simulator mxkernels_amd_listings)
target_link_libraries(mxkernels_simulator PRIVATE $<LINK_ONLY:MXKernels>)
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
