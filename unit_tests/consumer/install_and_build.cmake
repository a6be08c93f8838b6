# Installs BUILD_DIR under WORK_DIR, builds the project beside this file against that, and runs it
# if RUN is set.
file(REMOVE_RECURSE ${WORK_DIR})
set(CMAKE_EXECUTE_PROCESS_COMMAND_ECHO STDOUT)

execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD_DIR} --prefix ${WORK_DIR}/prefix
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(
  COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${WORK_DIR}/build -G ${GENERATOR}
    -DMXKernels_ROOT=${WORK_DIR}/prefix -DCMAKE_CXX_COMPILER=${COMPILER}
    -DCMAKE_CXX_FLAGS=${FLAGS} -DCMAKE_EXE_LINKER_FLAGS=${LINKER_FLAGS}
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_COMMAND} --build ${WORK_DIR}/build COMMAND_ERROR_IS_FATAL ANY)
if(RUN)
  execute_process(COMMAND ${WORK_DIR}/build/main_job COMMAND_ERROR_IS_FATAL ANY)
endif()
