# A user's project. It builds the README's example against an installed MXKernels, or one that it
# fetches from GIT_URL, or one that lies in SOURCE.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
set(CMAKE_CXX_EXTENSIONS OFF)
enable_testing()

# A function keeps Kokkos's targets and loses its variables.
function(get_kokkos)
  if(KOKKOS_SOURCE)
    add_subdirectory(${KOKKOS_SOURCE} kokkos)
  else()
    find_package(Kokkos REQUIRED)
  endif()
  set(CMAKE_DISABLE_FIND_PACKAGE_Kokkos ON PARENT_SCOPE)  # so MXKernels can only reuse ours
endfunction()

# Kokkos 3.4 lacks Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE, so this does to its target what that does.
function(give_kokkos_flags_to language)
  foreach(property INTERFACE_COMPILE_DEFINITIONS INTERFACE_COMPILE_OPTIONS)
    get_target_property(flags Kokkos::kokkoscore ${property})
    string(REPLACE COMPILE_LANGUAGE:CXX COMPILE_LANGUAGE:${language} flags "${flags}")
    string(REGEX REPLACE ";-arch=sm_[0-9]+" "" flags "${flags}")
    set_target_properties(Kokkos::kokkoscore PROPERTIES ${property} "${flags}")
  endforeach()
endfunction()

if(GIT_URL)
  get_kokkos()
  include(FetchContent)
  FetchContent_Declare(MXKernels GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(MXKernels)
elseif(SOURCE)
  get_kokkos()
  if(LANGUAGE)
    give_kokkos_flags_to(${LANGUAGE})
  endif()
  add_subdirectory(${SOURCE} MXKernels)
  return()
else()
  find_package(MXKernels 1.0 REQUIRED ${COMPONENT})  # stays 1.0: every later release must satisfy it
endif()

add_executable(main_job main_job.cpp)
target_link_libraries(main_job PRIVATE MXKernels::MXKernels)

# For its include path, which is what main_job's would be without MXKernels.
add_library(kokkos_only OBJECT EXCLUDE_FROM_ALL main_job.cpp)
target_link_libraries(kokkos_only PRIVATE Kokkos::kokkos)

if(COMPONENT STREQUAL io)
  add_executable(api_v1_io api_v1_io.cpp)
  target_link_libraries(api_v1_io PRIVATE MXKernels::io)
endif()
