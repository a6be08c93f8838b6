# All the compiled code is free of Kokkos, so that the tool and the fuzzer can do without it.
add_library(mxkernels_io_objects OBJECT
  blocks.cpp
  catalog.cpp
  checkpoint.cpp
  conventions.cpp
  declarations.cpp
  draft.cpp
  experts.cpp
  files.cpp
  folder.cpp
  header.cpp
  json.cpp
  json_tree.cpp
  messages.cpp
  module_list.cpp
  names.cpp
  pairs.cpp
  planes.cpp
  transforms.cpp)
mxkernels_configure_host_target(mxkernels_io_objects)
set_target_properties(mxkernels_io_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(mxkernels_io_objects PRIVATE nlohmann_json::nlohmann_json)
mxkernels_compile_as_one(mxkernels_io_objects)

if(NOT MXKernels_ENABLE_IO)
  return()  # only mxk reads files
endif()

add_library(MXKernels_io $<TARGET_OBJECTS:mxkernels_io_objects>)
add_library(MXKernels::io ALIAS MXKernels_io)
target_link_libraries(MXKernels_io PUBLIC MXKernels)
set_target_properties(MXKernels_io PROPERTIES
  EXPORT_NAME io
  LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION})
