# The ways in which users get the library. One is enough for a GPU build, whose machine may have no
# device to run on.
set(ways installed)
set(action link)
if(NOT Kokkos_ENABLE_CUDA AND NOT Kokkos_ENABLE_HIP)
  list(APPEND ways archive other_kokkos fetched_and_shared)
  set(action run)
endif()

foreach(way ${ways})
  add_test(NAME consumer.${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume ${way} ${PROJECT_BINARY_DIR} ${Kokkos_DIR} ${action}
      -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
      -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS} -DCMAKE_EXE_LINKER_FLAGS=${CMAKE_EXE_LINKER_FLAGS})
  set_tests_properties(consumer.${way} PROPERTIES LABELS unit ENVIRONMENT OMP_PROC_BIND=false)
endforeach()
