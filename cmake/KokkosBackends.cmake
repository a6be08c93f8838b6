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

# CMake knows nvcc's flag for C++20 only from 3.25.2 on.
macro(mxkernels_enable_cuda architectures)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES ${architectures})
  endif()
  enable_language(CUDA)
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
