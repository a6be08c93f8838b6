# A user's project: builds the README's example against an installed MXKernels.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(MXKernels REQUIRED)
add_executable(main_job ../../examples/main_job.cpp)
target_link_libraries(main_job PRIVATE MXKernels::MXKernels)
