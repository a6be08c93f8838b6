# The AMD kernels, in the simulator.
mxkernels_add_test_library(mxkernels_amd_counts STATIC counted_call.cpp)
target_link_libraries(mxkernels_amd_counts PUBLIC mxkernels_simulator mxkernels_test_support)

mxkernels_add_test_library(mxkernels_amd_budgets OBJECT
  format_budgets_test.cpp general_budgets_test.cpp kernel_budgets_test.cpp large_budgets_test.cpp)
target_link_libraries(mxkernels_amd_budgets PUBLIC mxkernels_amd_counts)
mxkernels_add_test(amd_budgets_test)
target_link_libraries(amd_budgets_test PRIVATE mxkernels_amd_budgets)

mxkernels_add_test_library(mxkernels_amd_shapes OBJECT
  general_shapes_test.cpp kernel_shapes_test.cpp large_shapes_test.cpp)
mxkernels_add_test(simulated_contract_test targets.cpp)
target_link_libraries(simulated_contract_test
  PRIVATE mxkernels_contract_suite mxkernels_amd_shapes mxkernels_simulator)

# On a real GPU these shapes join the contract suite.
if(Kokkos_ENABLE_HIP)
  target_link_libraries(contract_test PRIVATE mxkernels_amd_shapes)
endif()
