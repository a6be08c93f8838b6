# mxk links neither Kokkos nor a GPU's runtime, so it runs on a machine without the GPU.
find_package(Threads REQUIRED)

# An archive, from which the linker takes only the objects that are called.
add_library(mxkernels_tool_parts STATIC
  convert.cpp
  convert_plan.cpp
  encoder.cpp
  info.cpp
  model.cpp
  output_config.cpp
  output_folder.cpp
  pieces.cpp
  plan.cpp
  quantize.cpp
  report.cpp
  side_files.cpp
  source.cpp
  terminal.cpp
  tile_reader.cpp
  $<TARGET_OBJECTS:mxkernels_core>
  $<TARGET_OBJECTS:mxkernels_io_objects>)
mxkernels_configure_host_target(mxkernels_tool_parts)
target_link_libraries(mxkernels_tool_parts PRIVATE Threads::Threads)
if(TARGET mxkernels_x86)
  target_sources(mxkernels_tool_parts PRIVATE
    $<TARGET_OBJECTS:mxkernels_x86> $<TARGET_OBJECTS:mxkernels_x86_simd>)
endif()
mxkernels_compile_as_one(mxkernels_tool_parts)

add_executable(mxk main.cpp)
mxkernels_configure_host_target(mxk)
target_link_libraries(mxk PRIVATE mxkernels_tool_parts CLI11::CLI11)
configure_file(version.hpp.in generated/version.hpp)  # nvcc_wrapper drops the quotes of a -D
target_include_directories(mxk PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# Optimising the parser of the command line would take most of the tool's build time.
target_compile_options(mxk PRIVATE -O0)
set_target_properties(mxk PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
