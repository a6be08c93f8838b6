# Fails unless the manual shows these programs as they are.
function(require_listing page program)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/../${page} text)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${program} listing)
  string(FIND "${text}" "${listing}" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "${page} and examples/${program} differ")
  endif()
endfunction()

require_listing(README.md main_job.cpp)
require_listing(docs/tutorial.md validated_layer.cpp)
