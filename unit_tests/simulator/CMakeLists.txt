# The simulator's own tests.
mxkernels_add_test_library(mxkernels_simulator_tests OBJECT
  assembly.cpp
  counts_test.cpp
  hazards_test.cpp
  narrow_formats_test.cpp
  opcodes_test.cpp
  preload_test.cpp
  rules_test.cpp)
mxkernels_skip_optimisation(mxkernels_simulator_tests)
target_link_libraries(mxkernels_simulator_tests PUBLIC mxkernels_simulator)
mxkernels_add_test(simulator_test)
target_link_libraries(simulator_test PRIVATE mxkernels_simulator_tests)
