# The ways in which users get the library. A GPU build tries one of them, and the ways of getting
# Kokkos that might lose the library its backend.
set(ways installed)
set(gpu none)
foreach(backend CUDA HIP)
  if(Kokkos_ENABLE_${backend})
    set(gpu ${backend})
    list(APPEND ways kokkos_in_function)
  endif()
endforeach()
if(gpu STREQUAL none)
  list(APPEND ways archive other_kokkos fetched_and_shared)
elseif(MXKERNELS_KOKKOS_SOURCE)  # scripts/build sets it for the pinned Kokkos, which these know
  list(APPEND ways kokkos_in_tree kokkos_as_language)
endif()

set(settings)
foreach(name CXX_COMPILER CXX_FLAGS EXE_LINKER_FLAGS HIP_COMPILER HIP_COMPILER_ROCM_ROOT HIP_FLAGS)
  if(DEFINED CMAKE_${name})
    list(APPEND settings -DCMAKE_${name}=${CMAKE_${name}})
  endif()
endforeach()

foreach(way ${ways})
  add_test(NAME consumer.${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume ${way} ${PROJECT_BINARY_DIR} ${Kokkos_DIR} ${gpu}
      -G ${CMAKE_GENERATOR} ${settings})
  set_tests_properties(consumer.${way} PROPERTIES LABELS unit
    ENVIRONMENT "OMP_PROC_BIND=false;MXKERNELS_KOKKOS_SOURCE=${MXKERNELS_KOKKOS_SOURCE}")
endforeach()
