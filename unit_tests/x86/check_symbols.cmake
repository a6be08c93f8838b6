# Fails if one of OBJECTS defines a weak function. The linker might give that copy, AVX instructions
# and all, to code that must run on any processor.
execute_process(COMMAND ${NM} --demangle --defined-only ${OBJECTS}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES " T [^\n]*multiply_avx2")
  message(FATAL_ERROR "These are not the x86 kernels' objects: ${OBJECTS}")
endif()
string(REGEX MATCHALL " W [^\n]*\n" weak "${symbols}")
if(weak)
  message(FATAL_ERROR "Files with AVX flags define functions that others may share:\n" ${weak})
endif()
