# cmake -DCARGO=… -DARGUMENTS=… -DOUTPUT=FOLDER/NAME -DBUILT=NAME -P cargo.cmake
#
# Runs cargo, and copies the file BUILT to OUTPUT. Cargo is asked where that is, since the variable
# CARGO_BUILD_TARGET and its configuration files can move it.
execute_process(COMMAND "${CARGO}" ${ARGUMENTS} --message-format=json-render-diagnostics
  OUTPUT_VARIABLE messages COMMAND_ERROR_IS_FATAL ANY)
if(NOT messages MATCHES "\"filenames\":\\[\"([^\"]*/${BUILT})\"")
  message(FATAL_ERROR "cargo has built no ${BUILT}")
endif()
file(COPY_FILE "${CMAKE_MATCH_1}" "${OUTPUT}" ONLY_IF_DIFFERENT)
