# The compiler's first error must be ours. A device compiler would only make these slower.
if(Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP)
  return()
endif()

function(mxkernels_add_mistake_object target number)
  add_library(${target} OBJECT mistakes.cpp)
  mxkernels_configure_target(${target})
  target_link_libraries(${target} PRIVATE Kokkos::kokkos)
  target_compile_definitions(${target} PRIVATE MISTAKE=${number})
  target_compile_options(${target} PRIVATE -Wfatal-errors)
endfunction()

mxkernels_add_mistake_object(mistake_none 0)

# Reading Kokkos's headers would be most of each test's time.
file(GENERATE OUTPUT empty.cpp CONTENT "")
add_library(mistakes_header OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
mxkernels_configure_target(mistakes_header)
target_link_libraries(mistakes_header PRIVATE Kokkos::kokkos)
target_precompile_headers(mistakes_header PRIVATE <Kokkos_Core.hpp>)

macro(mxkernels_add_mistake number name message)
  mxkernels_add_mistake_object(mistake_${name} ${number})
  set_target_properties(mistake_${name} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
  target_precompile_headers(mistake_${name} REUSE_FROM mistakes_header)
  add_test(NAME compile_fail.${name}
    COMMAND ${CMAKE_COMMAND} --build ${CMAKE_BINARY_DIR} --target mistake_${name})
  set_tests_properties(compile_fail.${name} PROPERTIES LABELS unit RESOURCE_LOCK build_tree
    PASS_REGULAR_EXPRESSION "error: [^\n]*MXKernels[:a-z]* ${message}")
  list(APPEND messages "${message}")
endmacro()

mxkernels_add_mistake(1 memory_space_as_instance "pass an execution space instance first")
mxkernels_add_mistake(2 wrapping_plain_bytes "a Matrix wraps a View of its format")
mxkernels_add_mistake(3 wrapping_layout_left "a Matrix wraps rank-2 Views with Kokkos::LayoutRight")
mxkernels_add_mistake(4 wrapping_const "wrap const Views in a ConstMatrix")
mxkernels_add_mistake(5 view_as_matrix "this operand must be a Matrix")
mxkernels_add_mistake(6 const_matrix_as_output "an output must be a Matrix")
mxkernels_add_mistake(7 rank_1 "a View must have rank 2")
mxkernels_add_mistake(8 view_of_int "a View must hold")
mxkernels_add_mistake(9 const_view_as_output "an output View must not be const")
mxkernels_add_mistake(10 pointer_as_view "this operand must be a rank-2 Kokkos::View")
mxkernels_add_mistake(11 inaccessible_operand "the execution space cannot access")
mxkernels_add_mistake(12 wrapping_another_space "a Matrix wraps Views in its own memory space")
mxkernels_add_mistake(13 matrix_of_no_format "the format must be MXKernels::mxfp4")
mxkernels_add_mistake(14 quantized_to_no_format "the format must be MXKernels::mxfp4")
mxkernels_add_mistake(15 mirror_of_a_view "create_mirror_and_copy takes a Matrix")
mxkernels_add_mistake(16 bias_of_rank_2 "a bias or offsets View must have rank 1")
mxkernels_add_mistake(17 pointer_as_offsets "offsets must be a Kokkos::View")
mxkernels_add_mistake(18 short_offsets "offsets must hold 32-bit or 64-bit integers")
mxkernels_add_mistake(19 loading_a_number "name the type to load")
mxkernels_add_mistake(20 loading_bools "a View in a checkpoint holds")
mxkernels_add_mistake(21 writing_a_number "a Writer takes a Matrix or a View")
mxkernels_add_mistake(22 view_from_gguf "name the Matrix to return")
mxkernels_add_mistake(23 view_to_gguf "to_gguf takes a Matrix")
mxkernels_add_mistake(24 loading_fixed_extents "load allocates the View")
mxkernels_add_mistake(25 repacking_to_another_format "these matrices must have one format")

add_test(NAME compile_fail.all_are_tested
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}/src "-DMESSAGES=${messages}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/all_are_tested.cmake)
set_tests_properties(compile_fail.all_are_tested PROPERTIES LABELS unit)
