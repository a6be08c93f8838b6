mxkernels_add_example(api_v1_core EXPECT holds)
if(TARGET MXKernels::io)
  mxkernels_add_example(api_v1_io EXPECT holds LIBRARIES MXKernels::io)
endif()
if(TARGET mxk)
  add_test(NAME api_v1.mxk COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/api_v1_mxk.sh $<TARGET_FILE:mxk>)
  set_tests_properties(api_v1.mxk PROPERTIES LABELS unit)
endif()

# A failure here means that a caller of a release had to change: undo what broke it.
add_test(NAME api_v1.is_unedited COMMAND sha256sum --check SHA256SUMS
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(api_v1.is_unedited PROPERTIES LABELS unit)
