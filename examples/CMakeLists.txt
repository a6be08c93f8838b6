add_executable(main_job main_job.cpp)
mxkernels_configure_target(main_job)
target_link_libraries(main_job PRIVATE MXKernels::MXKernels)

# Without its device, a GPU build ends in Kokkos::initialize; the shell turns that into a status.
add_test(NAME example.main_job COMMAND sh -c "\"$0\" 2>&1; true" $<TARGET_FILE:main_job>)
set_tests_properties(example.main_job PROPERTIES
  LABELS unit
  PASS_REGULAR_EXPRESSION "C\\(0, 0\\) = 768\n$"
  SKIP_REGULAR_EXPRESSION "(cuda|hip)Error(NoDevice|InsufficientDriver)"
  ENVIRONMENT OMP_PROC_BIND=false)

add_test(NAME example.is_in_readme
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/is_in_readme.cmake)
set_tests_properties(example.is_in_readme PROPERTIES LABELS unit)
