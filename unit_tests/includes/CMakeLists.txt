set(check -P ${CMAKE_CURRENT_SOURCE_DIR}/check_order.cmake)
add_test(NAME includes.run_one_way COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} ${check})
set_tests_properties(includes.run_one_way PROPERTIES LABELS unit)

# The check itself, on a tree in which `file` includes `header`, which lies at `path`.
function(mxkernels_add_wrong_include name file header path)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(WRITE ${root}/${file} "#include \"${header}\"\n")
  file(WRITE ${root}/${path} "")
  add_test(NAME includes.refuses_${name} COMMAND ${CMAKE_COMMAND} -DROOT=${root} ${check})
  set_tests_properties(includes.refuses_${name} PROPERTIES
    LABELS unit PASS_REGULAR_EXPRESSION "must not include ${header}")
endfunction()

mxkernels_add_wrong_include(core_in_public src/MXKernels/a.hpp core/b.hpp src/core/b.hpp)
mxkernels_add_wrong_include(two_backends src/backends/x86/a.cpp ../hip/b.hpp src/backends/hip/b.hpp)
mxkernels_add_wrong_include(kokkos_in_core src/core/a.cpp Kokkos_Core.hpp Kokkos_Core.hpp)
mxkernels_add_wrong_include(backend_in_mxk src/mxk/a.cpp backends/x86/b.hpp src/backends/x86/b.hpp)
mxkernels_add_wrong_include(tests_in_simulator simulator/a.cpp b.hpp unit_tests/b.hpp)
