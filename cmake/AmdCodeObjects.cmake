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
file(GLOB headers ${src}/MXKernels/format/*.hpp ${src}/MXKernels/records/*.hpp
  ${src}/backends/activation.hpp ${src}/backends/epilogue.hpp ${src}/backends/hip/arguments.hpp
  ${src}/backends/hip/entry_points.hpp ${src}/backends/hip/*_shapes.hpp
  ${src}/backends/hip/device/*.hpp)

# Sets `result` to the code objects.
function(mxkernels_compile_device_code architecture result)
  set(objects)
  foreach(source IN LISTS mxkernels_amd_device_sources)
    get_filename_component(name ${source} NAME_WE)
    set(object ${mxkernels_amd_listings_folder}/${name}.${architecture}.co)
    add_custom_command(OUTPUT ${object}
      COMMAND ${MXKERNELS_AMD_CLANG} -x hip --offload-arch=${architecture} -nogpulib -nogpuinc
        --offload-device-only --no-gpu-bundle-output ${options} -I${MXKernels_SOURCE_DIR}/src
        ${source} -o ${object}
      DEPENDS ${source} ${headers}
      COMMENT "Building ${name}.${architecture}.co"
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY ${mxkernels_amd_listings_folder})
foreach(architecture gfx950 gfx942 gfx90a)
  set(listing ${mxkernels_amd_listings_folder}/${architecture}.listing)
  if(Kokkos_ENABLE_HIP)
    string(JOIN "," kokkos_architectures ${Kokkos_ARCH})
    set(inputs -DLIBRARY=$<TARGET_FILE:MXKernels> -DAR=${CMAKE_AR}
      -DKOKKOS_ARCHITECTURES=${kokkos_architectures})
    set(dependencies MXKernels)
  else()
    mxkernels_compile_device_code(${architecture} dependencies)
    string(REPLACE ";" "$<SEMICOLON>" inputs "-DOBJECTS=${dependencies}")
  endif()
  add_custom_command(OUTPUT ${listing}
    COMMAND ${CMAKE_COMMAND} ${inputs} -DARCHITECTURE=${architecture} -DLISTING=${listing}
      -DOBJDUMP=${MXKERNELS_LLVM_OBJDUMP} -DREADELF=${MXKERNELS_LLVM_READELF}
      -P ${CMAKE_CURRENT_LIST_DIR}/AmdListing.cmake
    DEPENDS ${dependencies} ${CMAKE_CURRENT_LIST_DIR}/AmdListing.cmake
    COMMENT "Disassembling the ${architecture} kernels"
    VERBATIM)
  target_sources(mxkernels_amd_listings PRIVATE ${listing})
endforeach()
