mxkernels_add_example(main_job EXPECT "C\\(0, 0\\) = 768")
mxkernels_add_example(expert_layer EXPECT "matches the reference")
mxkernels_add_example(forces EXPECT "they match finite differences")
# Two more bits of mantissa take three quarters off the error.
mxkernels_add_example(format_errors EXPECT "mxfp4 +1[0-2]\\..%.*mxfp6 +[23]\\..%.*mxint8 +0\\.[6-9]%[^\n]*")
if(MXKernels_ENABLE_IO)
  # Two products in a row are off by about sqrt(2) times one product's 11% and 16%.
  mxkernels_add_example(feed_forward LIBRARIES MXKernels::io
    EXPECT "off by 1[3-6]\\..% weight-only, and by (19|2[0-4])\\..% with quantised inputs")
  # It reads the checkpoint that feed_forward leaves.
  mxkernels_add_example(validated_layer LIBRARIES MXKernels::io
    ARGUMENTS made_up_mxfp4.safetensors up.weight EXPECT "matches the reference")
  set_tests_properties(example.feed_forward PROPERTIES FIXTURES_SETUP made_up_model)
  set_tests_properties(example.validated_layer PROPERTIES FIXTURES_REQUIRED made_up_model)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  mxkernels_add_example(sharded_layer
    EXPECT "2 ranks: by N matches one rank, by K matches one rank"
    LIBRARIES MPI::MPI_CXX
    LAUNCHER ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS}
    # Open MPI's settings for a container: root, few cores, no ssh and no network.
    ENVIRONMENT OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_plm_rsh_agent=false OMPI_MCA_btl=self,vader
      OMPI_MCA_pml=ob1 OMP_NUM_THREADS=1)
else()
  message(STATUS "MXKernels: no MPI, so no sharded_layer example")
endif()

add_test(NAME example.is_in_manual
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/is_in_manual.cmake)
set_tests_properties(example.is_in_manual PROPERTIES LABELS unit)
