# A user's project. It builds the README's example against an installed MXKernels, or fetches one
# from GIT_URL.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
set(CMAKE_CXX_EXTENSIONS OFF)
enable_testing()

if(GIT_URL)
  find_package(Kokkos REQUIRED)
  set(CMAKE_DISABLE_FIND_PACKAGE_Kokkos ON)  # so MXKernels can only reuse ours
  include(FetchContent)
  FetchContent_Declare(MXKernels GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(MXKernels)
else()
  find_package(MXKernels 1.0 REQUIRED ${COMPONENT})  # stays 1.0: every later release must satisfy it
endif()

add_executable(main_job main_job.cpp)
target_link_libraries(main_job PRIVATE MXKernels::MXKernels)

if(COMPONENT STREQUAL io)
  add_executable(api_v1_io api_v1_io.cpp)
  target_link_libraries(api_v1_io PRIVATE MXKernels::io)
endif()
