# The target mxkernels_amd_listings leaves ARCHITECTURE.listing, which the simulator reads, in
# mxkernels_amd_listings_folder. A HIP build takes the code out of the library itself. Any other
# compiles the device code alone, which needs nothing of ROCm's.
include(${CMAKE_CURRENT_LIST_DIR}/AmdSources.cmake)
set(mxkernels_amd_listings_folder ${CMAKE_CURRENT_BINARY_DIR}/code_objects)
add_custom_target(mxkernels_amd_listings)

find_program(MXKERNELS_LLVM_OBJDUMP NAMES llvm-objdump-22)
find_program(MXKERNELS_LLVM_READELF NAMES llvm-readelf-22)
set(severity STATUS)
if(Kokkos_ENABLE_HIP)
  set(severity WARNING)
  # ROCm's have no suffix. Those on the path may be too old to know the instructions.
  get_filename_component(beside_compiler ${CMAKE_CXX_COMPILER} REALPATH)
  get_filename_component(beside_compiler ${beside_compiler} DIRECTORY)
  set(rocm ${beside_compiler}/../llvm/bin $ENV{ROCM_PATH}/llvm/bin /opt/rocm/llvm/bin)
  find_program(MXKERNELS_LLVM_OBJDUMP llvm-objdump PATHS ${rocm} NO_DEFAULT_PATH)
  find_program(MXKERNELS_LLVM_READELF llvm-readelf PATHS ${rocm} NO_DEFAULT_PATH)
endif()
set(tools MXKERNELS_LLVM_OBJDUMP MXKERNELS_LLVM_READELF)
if(NOT Kokkos_ENABLE_HIP)
  find_program(MXKERNELS_AMD_CLANG NAMES clang++-22)
  find_program(MXKERNELS_AMD_LLD NAMES ld.lld-22)
  list(APPEND tools MXKERNELS_AMD_CLANG MXKERNELS_AMD_LLD)
endif()
foreach(tool IN LISTS tools)
  if(NOT ${tool})
    message(${severity} "MXKernels: ${tool} was not found, so the AMD kernels' tests will be "
                        "skipped. Install clang-22, lld-22 and llvm-22, or set that variable.")
    return()
  endif()
endforeach()

set(options -std=c++20 -Wall -Wextra -Wshadow ${mxkernels_amd_device_options})
if(MXKernels_WARNINGS_AS_ERRORS)
  list(APPEND options -Werror)
endif()

# clang writes no dependency file for device code alone.
set(src ${MXKernels_SOURCE_DIR}/src)
file(GLOB headers CONFIGURE_DEPENDS ${src}/MXKernels/format/*.hpp ${src}/MXKernels/records/*.hpp
  ${src}/backends/activation.hpp ${src}/backends/epilogue.hpp ${src}/backends/linear_part.hpp
  ${src}/backends/hip/arguments.hpp ${src}/backends/hip/entry_points.hpp
  ${src}/backends/hip/*_shapes.hpp ${src}/backends/hip/device/*.hpp)

# Adds to `target` the command that writes `listing`. The rest are AmdListing.cmake's inputs.
function(mxkernels_add_listing target listing dependencies)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_BINARY_DIR} ${listing})
  add_custom_command(OUTPUT ${listing}
    COMMAND ${CMAKE_COMMAND} ${ARGN} -DLISTING=${listing} -DOBJDUMP=${MXKERNELS_LLVM_OBJDUMP}
      -DREADELF=${MXKERNELS_LLVM_READELF} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/AmdListing.cmake
    DEPENDS ${dependencies} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/AmdListing.cmake
    COMMENT "Disassembling into ${name}"
    VERBATIM)
  target_sources(${target} PRIVATE ${listing})
endfunction()

# Adds to `target` a listing of the device code, as the clang command in the rest compiles it.
function(mxkernels_add_compiled_listing target folder architecture)
  file(MAKE_DIRECTORY ${folder})
  set(objects)
  foreach(source IN LISTS mxkernels_amd_device_sources)
    get_filename_component(name ${source} NAME_WE)
    set(object ${folder}/${name}.${architecture}.co)
    add_custom_command(OUTPUT ${object}
      COMMAND ${ARGN} -x hip --offload-arch=${architecture} -nogpulib -nogpuinc
        --offload-device-only --no-gpu-bundle-output ${options} -I${src} ${source} -o ${object}
      DEPENDS ${source} ${headers}
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  string(REPLACE ";" "$<SEMICOLON>" inputs "-DOBJECTS=${objects}")
  mxkernels_add_listing(${target} ${folder}/${architecture}.listing "${objects}" ${inputs})
endfunction()

file(MAKE_DIRECTORY ${mxkernels_amd_listings_folder})
foreach(architecture gfx950 gfx942 gfx90a)
  if(Kokkos_ENABLE_HIP)
    string(JOIN "," kokkos_architectures ${Kokkos_ARCH})
    mxkernels_add_listing(mxkernels_amd_listings
      ${mxkernels_amd_listings_folder}/${architecture}.listing MXKernels
      -DLIBRARY=$<TARGET_FILE:MXKernels> -DAR=${CMAKE_AR} -DARCHITECTURE=${architecture}
      -DKOKKOS_ARCHITECTURES=${kokkos_architectures})
    continue()
  endif()
  mxkernels_add_compiled_listing(mxkernels_amd_listings
    ${mxkernels_amd_listings_folder} ${architecture} ${MXKERNELS_AMD_CLANG})

  # scripts/test-rocm sets these variables, and builds these targets.
  if(MXKERNELS_ROCM_VERSION)
    if(MXKERNELS_ROCM_VERSION VERSION_LESS 7)
      list(REMOVE_ITEM options ${mxkernels_amd_preload_option})
    endif()
    add_custom_target(rocm_${architecture})
    mxkernels_add_compiled_listing(rocm_${architecture}
      ${CMAKE_CURRENT_BINARY_DIR}/rocm-${MXKERNELS_ROCM_VERSION} ${architecture}
      python3 ${MXKernels_SOURCE_DIR}/scripts/rocm_compile.py
      ${MXKERNELS_ROCM_LLVM} ${MXKERNELS_AMD_LLD} ${MXKERNELS_ROCM_CLANG})
  endif()
endforeach()
