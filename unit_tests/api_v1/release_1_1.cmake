# The callers of the names that release 1.1 added. The Python ones run with the package's tests.
mxkernels_add_example(api_v1_1_core EXPECT holds)
if(TARGET MXKernels::io)
  mxkernels_add_example(api_v1_1_io EXPECT holds LIBRARIES MXKernels::io)
endif()
if(TARGET mxk)
  add_test(NAME api_v1_1.mxk COMMAND ${CMAKE_CURRENT_LIST_DIR}/api_v1_1_mxk.sh $<TARGET_FILE:mxk>)
  set_tests_properties(api_v1_1.mxk PROPERTIES LABELS unit)
endif()

add_test(NAME api_v1_1.is_unedited COMMAND sha256sum --check release_1_1.sha256
  WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR})
set_tests_properties(api_v1_1.is_unedited PROPERTIES LABELS unit)
