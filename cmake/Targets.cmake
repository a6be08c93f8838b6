# Settings for this project's own targets. None but the language standard reaches a consumer.

get_filename_component(mxkernels_compiler_name "${CMAKE_CXX_COMPILER}" NAME)

function(mxkernels_set_common_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${MXKernels_SOURCE_DIR}/src)
  # The contract is about NaN and the order of sums, whatever flags a parent project sets.
  set(options -fno-fast-math)
  if(MXKernels_IS_TOP_LEVEL)
    list(APPEND options -Wall -Wextra -Wshadow)
  endif()
  if(MXKernels_WARNINGS_AS_ERRORS)
    list(APPEND options -Werror)
  endif()
  target_compile_options(${target} PRIVATE
    "$<IF:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>,-Xcompiler=$<JOIN:${options},$<COMMA>>,${options}>")
endfunction()

# For a target that links Kokkos.
function(mxkernels_configure_target target)
  mxkernels_set_common_options(${target})
  set(language ${mxkernels_kokkos_language})
  if(NOT language STREQUAL CXX)
    set_target_properties(${target} PROPERTIES ${language}_STANDARD 20 ${language}_EXTENSIONS OFF
      ${language}_ARCHITECTURES ${mxkernels_kokkos_architectures})
    string(TOLOWER ${language}_std_20 feature)
    if(feature IN_LIST CMAKE_${language}_COMPILE_FEATURES)
      target_compile_features(${target} PUBLIC ${feature})
    endif()
    # Deferred to the end of the folder, by when the target has all its sources.
    cmake_language(EVAL CODE "cmake_language(DEFER CALL mxkernels_use_kokkos_language ${target})")
  endif()
endfunction()

function(mxkernels_use_kokkos_language target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  set_property(SOURCE ${sources} PROPERTY LANGUAGE ${mxkernels_kokkos_language})
endfunction()

# For a target that does not link Kokkos, and so must not pass through a device compiler.
function(mxkernels_configure_host_target target)
  mxkernels_set_common_options(${target})
  if(mxkernels_compiler_name STREQUAL "nvcc_wrapper")
    target_compile_options(${target} PRIVATE --host-only)
    # CMake never passes a folder that nvcc searches by itself, though the host compiler does not.
    foreach(folder ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
      if(EXISTS ${folder}/cuda_runtime.h AND NOT folder STREQUAL /usr/include)
        target_compile_options(${target} PRIVATE "SHELL:-isystem ${folder}")
      endif()
    endforeach()
  elseif(mxkernels_compiler_name MATCHES "^hipcc")
    target_compile_options(${target} PRIVATE -xc++)
    target_link_options(${target} PRIVATE -no-hip-rt)
  endif()
endfunction()

# For small files that spend their time in the same headers. Their private names must not clash.
function(mxkernels_compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# A part is a set of the library's objects that is built without Kokkos and its flags.
function(mxkernels_add_part target)
  add_library(${target} OBJECT ${ARGN})
  mxkernels_configure_host_target(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(MXKernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# A user's program, from NAME.cpp, and a test that passes if it prints EXPECT and succeeds. LAUNCHER
# comes before it on the command line, and ARGUMENTS after it.
function(mxkernels_add_example name)
  cmake_parse_arguments(PARSE_ARGV 1 example "" EXPECT "LAUNCHER;ARGUMENTS;LIBRARIES;ENVIRONMENT")
  add_executable(${name} ${CMAKE_CURRENT_LIST_DIR}/${name}.cpp)
  mxkernels_configure_target(${name})
  target_link_libraries(${name} PRIVATE MXKernels::MXKernels ${example_LIBRARIES})
  # Without its device, a GPU build aborts in Kokkos::initialize; the shell turns that into text.
  add_test(NAME example.${name}
    COMMAND sh -c "\"$@\" 2>&1; echo status $?" sh ${example_LAUNCHER} $<TARGET_FILE:${name}>
      ${example_ARGUMENTS})
  set_tests_properties(example.${name} PROPERTIES
    LABELS unit
    PASS_REGULAR_EXPRESSION "${example_EXPECT}\nstatus 0\n$"
    SKIP_REGULAR_EXPRESSION "(cuda|hip)Error(NoDevice|InsufficientDriver)"
    ENVIRONMENT "OMP_PROC_BIND=false;${example_ENVIRONMENT}")
endfunction()
