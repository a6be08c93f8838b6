# The extension mxkernels._core. scikit-build-core configures this folder; see ../pyproject.toml.
cmake_minimum_required(VERSION 3.25)
project(mxkernels_python LANGUAGES CXX)

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH MXKernels_SOURCE_DIR)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(MXKernels_ROOT OR DEFINED ENV{MXKernels_ROOT})
  find_package(MXKernels ${SKBUILD_PROJECT_VERSION} EXACT REQUIRED COMPONENTS io)
else()
  execute_process(COMMAND ${MXKernels_SOURCE_DIR}/scripts/prepare-wheel ${Kokkos_DIR} ${Kokkos_ROOT}
    OUTPUT_VARIABLE prepared_kokkos OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(prepared_kokkos)
    set(Kokkos_ROOT ${prepared_kokkos})
  endif()
  find_package(Kokkos REQUIRED)
  set(MXKernels_ENABLE_IO ON)
  add_subdirectory(${MXKernels_SOURCE_DIR} MXKernels EXCLUDE_FROM_ALL)
endif()
include(${MXKernels_SOURCE_DIR}/cmake/KokkosBackends.cmake)
include(${MXKernels_SOURCE_DIR}/cmake/Targets.cmake)
set(MXKernels_IS_TOP_LEVEL ON)  # so that our own targets get its warnings

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# These include Kokkos and not Python, and the bindings the reverse.
add_library(mxkernels_runtime STATIC src/lanes.cpp src/runtime.cpp)
target_link_libraries(mxkernels_runtime PRIVATE MXKernels::io)
mxkernels_configure_target(mxkernels_runtime)
mxkernels_compile_as_one(mxkernels_runtime)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS
  src/array.cpp
  src/checkpoints.cpp
  src/conversions.cpp
  src/matrix.cpp
  src/module.cpp
  src/operands.cpp
  src/products.cpp)
target_link_libraries(_core PRIVATE mxkernels_runtime)
mxkernels_set_common_options(_core)
mxkernels_compile_as_one(_core)
mxkernels_compile_as_one(nanobind-static)
# A device compiler links the module, but has nothing to do in nanobind or the bindings.
if(mxkernels_compiler_name STREQUAL "nvcc_wrapper")
  target_compile_options(nanobind-static PUBLIC --host-only)
elseif(mxkernels_compiler_name MATCHES "^hipcc")
  target_compile_options(nanobind-static PUBLIC -xc++)
endif()
# Another extension in the process may hold a Kokkos of its own.
target_link_options(_core PRIVATE LINKER:--exclude-libs=ALL)
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)  # for a shared Kokkos

install(TARGETS _core LIBRARY DESTINATION mxkernels COMPONENT python)
