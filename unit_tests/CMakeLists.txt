find_package(GTest REQUIRED)
include(GoogleTest)

# Sanitizers are for the library and its examples. On the tests they would triple the build.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set(test_options -fno-sanitize=all)
endif()

# Test cases take far longer to optimise than to run, so they get -O1, or with this -O0.
function(mxkernels_skip_optimisation target)
  get_target_property(type ${target} TYPE)
  if(NOT Kokkos_ENABLE_HIP OR NOT type STREQUAL EXECUTABLE)  # AMD device code takes longer at -O0
    set_target_properties(${target} PROPERTIES MXKERNELS_UNOPTIMISED ON)
  endif()
endfunction()
set(case_options -O$<NOT:$<BOOL:$<TARGET_PROPERTY:MXKERNELS_UNOPTIMISED>>>)

# Most test code is built without Kokkos: it then passes through no device compiler. An OBJECT
# library holds cases, and a STATIC one holds what they call.
function(mxkernels_add_test_library target type)
  add_library(${target} ${type} ${ARGN})
  mxkernels_configure_host_target(${target})
  mxkernels_compile_as_one(${target})
  target_include_directories(${target} PRIVATE ${MXKernels_SOURCE_DIR}/unit_tests)
  target_compile_options(${target} PRIVATE ${test_options})
  if(type STREQUAL OBJECT)
    target_compile_options(${target} PRIVATE ${case_options})
  endif()
  target_link_libraries(${target} PUBLIC GTest::gmock)
endfunction()

# An executable with our main, and a CTest entry for each of its tests.
function(mxkernels_add_test target)
  add_executable(${target} ${ARGN})
  mxkernels_configure_target(${target})
  mxkernels_compile_as_one(${target})
  target_include_directories(${target} PRIVATE ${MXKernels_SOURCE_DIR}/unit_tests)
  target_compile_options(${target} PRIVATE ${test_options} ${case_options})
  target_link_libraries(${target} PRIVATE mxkernels_test_main)
  set(lock)
  if(Kokkos_ENABLE_CUDA)
    set(lock RESOURCE_LOCK gpu)  # processes that share one are tens of times slower
  endif()
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    TEST_FILTER "*:-*.DISABLED_*" TEST_PREFIX ${target}. PROPERTIES LABELS unit ENVIRONMENT OMP_PROC_BIND=false ${lock})
endfunction()

mxkernels_add_test_library(mxkernels_test_support STATIC
  support/buffer.cpp
  support/compare.cpp
  support/gemm_case.cpp
  support/model.cpp
  support/operands.cpp
  support/target.cpp
  support/vectors.cpp)
target_link_libraries(mxkernels_test_support PRIVATE $<LINK_ONLY:MXKernels>)

add_library(mxkernels_test_main STATIC support/kokkos_blas.cpp support/main.cpp)
mxkernels_configure_target(mxkernels_test_main)
mxkernels_compile_as_one(mxkernels_test_main)
target_compile_options(mxkernels_test_main PRIVATE ${test_options})
target_link_libraries(mxkernels_test_main PUBLIC mxkernels_test_support MXKernels)
if(TARGET Kokkos::kokkoskernels)
  target_link_libraries(mxkernels_test_main PRIVATE Kokkos::kokkoskernels)
  target_compile_definitions(mxkernels_test_main PRIVATE MXKERNELS_HAS_KOKKOS_KERNELS)
endif()

# Link it, and define targets(), to run the suite on something new.
mxkernels_add_test_library(mxkernels_contract_suite OBJECT
  contract/composition_test.cpp
  contract/convert_test.cpp
  contract/epilogue_test.cpp
  contract/fixture.cpp
  contract/formats_test.cpp
  contract/gemm_shapes_test.cpp
  contract/gemm_values_test.cpp
  contract/groups_test.cpp
  contract/hadamard_test.cpp
  contract/random_test.cpp
  contract/transposed_test.cpp
  contract/vectors_test.cpp)
mxkernels_skip_optimisation(mxkernels_contract_suite)

mxkernels_add_test(contract_test support/kokkos_targets.cpp)
target_link_libraries(contract_test PRIVATE mxkernels_contract_suite)

mxkernels_add_test_library(mxkernels_core_tests OBJECT
  core/choice_test.cpp
  core/codec_test.cpp
  core/footprint_test.cpp
  core/storage_test.cpp)
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  target_include_directories(mxkernels_core_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP)  # whose build would only repeat the host build's tests
  set_target_properties(mxkernels_core_tests PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  mxkernels_add_test(core_test $<TARGET_OBJECTS:mxkernels_core_tests>)
endif()

add_subdirectory(api)
add_subdirectory(api_v1)
include(api_v1/release_1_1.cmake)  # no file in that folder is edited, so each release has a list
add_subdirectory(compile_fail)
add_subdirectory(includes)
if(MXKernels_ENABLE_IO)
  add_subdirectory(io)
endif()

if(Kokkos_DIR AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(consumer)
endif()

add_subdirectory(cuda)
add_subdirectory(hip)
add_subdirectory(portable)
add_subdirectory(x86)
if(TARGET mxkernels_simulator)
  add_subdirectory(amd)
  add_subdirectory(simulator)
endif()
