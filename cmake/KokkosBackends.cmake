# Sets Kokkos_ENABLE_CUDA, Kokkos_ENABLE_HIP and mxkernels_kokkos_language from Kokkos's target. Its
# variables will not do: a parent that finds Kokkos inside a function keeps only the target.

get_target_property(kokkos_folders Kokkos::kokkoscore INTERFACE_INCLUDE_DIRECTORIES)
string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" kokkos_folders "${kokkos_folders}")
find_file(mxkernels_kokkos_header KokkosCore_config.h PATHS ${kokkos_folders}
  NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
if(NOT mxkernels_kokkos_header)
  message(FATAL_ERROR "MXKernels cannot tell which backends Kokkos has: KokkosCore_config.h is in "
                      "none of the include folders of Kokkos::kokkoscore (${kokkos_folders}).")
endif()
file(STRINGS ${mxkernels_kokkos_header} kokkos_macros REGEX "^#define KOKKOS_")
foreach(backend CUDA HIP)
  set(Kokkos_ENABLE_${backend} OFF)
  if("#define KOKKOS_ENABLE_${backend}" IN_LIST kokkos_macros)
    set(Kokkos_ENABLE_${backend} ON)
  endif()
endforeach()

# Kokkos hands a command to nvcc_wrapper only if the host compiler is its first word, where a
# compiler launcher now stands. So this project's rule looks for the launcher, and hands the rest of
# the command to a script that puts nvcc_wrapper in the host compiler's place.
get_property(kokkos_rule GLOBAL PROPERTY RULE_LAUNCH_COMPILE)
if(CMAKE_CXX_COMPILER_LAUNCHER AND kokkos_rule MATCHES "^(.*kokkos_launch_compiler) ([^ ]+) ")
  set(kokkos_launcher ${CMAKE_MATCH_1})
  set(kokkos_compiler ${CMAKE_MATCH_2})
  list(GET CMAKE_CXX_COMPILER_LAUNCHER 0 launcher_program)
  list(LENGTH CMAKE_CXX_COMPILER_LAUNCHER launcher_words)
  list(JOIN CMAKE_CXX_COMPILER_LAUNCHER "' '" launcher_command)
  set(launcher_script ${CMAKE_CURRENT_BINARY_DIR}/launch_kokkos_compiler)
  file(CONFIGURE OUTPUT ${launcher_script} @ONLY CONTENT [[#!/bin/sh
shift @launcher_words@
export NVCC_WRAPPER_DEFAULT_COMPILER="${NVCC_WRAPPER_DEFAULT_COMPILER:-@CMAKE_CXX_COMPILER@}"
exec '@launcher_command@' '@kokkos_compiler@' "$@"
]])
  file(CHMOD ${launcher_script} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set_property(DIRECTORY PROPERTY RULE_LAUNCH_COMPILE
    "${kokkos_launcher} ${launcher_script} ${launcher_program}")
endif()

# CMake knows nvcc's flag for C++20 only from 3.25.2 on.
macro(mxkernels_enable_cuda architectures)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES ${architectures})
  endif()
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_TOOLKIT_VERSION VERSION_LESS 12.1)
    message(FATAL_ERROR "MXKernels needs CUDA 12.1 or later, for the instruction st.async, but "
                        "${CMAKE_CUDA_COMPILER} belongs to ${CMAKE_CUDA_COMPILER_TOOLKIT_VERSION}. "
                        "Set CMAKE_CUDA_COMPILER to a newer one.")
  endif()
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
endmacro()

# With Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE, Kokkos gives its flags only to CUDA or HIP sources.
get_target_property(kokkos_definitions Kokkos::kokkoscore INTERFACE_COMPILE_DEFINITIONS)
set(mxkernels_kokkos_language CXX)
if(kokkos_definitions MATCHES "COMPILE_LANGUAGE:HIP>")
  set(mxkernels_kokkos_language HIP)
  set(mxkernels_kokkos_architectures OFF)  # Kokkos's flags name the GPU
  if(NOT DEFINED CMAKE_HIP_ARCHITECTURES)
    set(CMAKE_HIP_ARCHITECTURES OFF)
  endif()
  enable_language(HIP)
elseif(kokkos_definitions MATCHES "COMPILE_LANGUAGE:CUDA>")
  set(mxkernels_kokkos_language CUDA)
  # Here they do not. An installed Kokkos has a variable, and any has a macro like ARCH_HOPPER90.
  set(mxkernels_kokkos_architectures ${Kokkos_CUDA_ARCHITECTURES})
  list(FILTER kokkos_macros EXCLUDE REGEX "_ARCH_ARMV")
  if("${kokkos_macros};" MATCHES "KOKKOS_ARCH_[A-Z]+([0-9][0-9]+);")
    set(mxkernels_kokkos_architectures ${CMAKE_MATCH_1})
  elseif(NOT mxkernels_kokkos_architectures)
    message(FATAL_ERROR "${mxkernels_kokkos_header} names no NVIDIA architecture. Set "
                        "Kokkos_CUDA_ARCHITECTURES to Kokkos's, such as 90.")
  endif()
  mxkernels_enable_cuda(${mxkernels_kokkos_architectures})
endif()
