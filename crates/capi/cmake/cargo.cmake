# cmake -DCARGO=… -DARGUMENTS=… -DOUTPUT=FOLDER/NAME -DBUILT=NAME -DOBJCOPY=… -P cargo.cmake
#
# Runs cargo, and copies the file BUILT to OUTPUT. Cargo is asked where that is, since the variable
# CARGO_BUILD_TARGET and its configuration files can move it.
execute_process(COMMAND "${CARGO}" ${ARGUMENTS} --message-format=json-render-diagnostics
  OUTPUT_VARIABLE messages COMMAND_ERROR_IS_FATAL ANY)
if(NOT messages MATCHES "\"filenames\":\\[\"([^\"]*/${BUILT})\"")
  message(FATAL_ERROR "cargo has built no ${BUILT}")
endif()
set(built "${CMAKE_MATCH_1}")

# Rust's standard library carries LLVM's bitcode beside its machine code. A link with `clang -flto`
# would use that, and fail unless clang's LLVM is as new as Rust's.
if(OBJCOPY AND BUILT MATCHES "\\.a$" AND NOT CMAKE_HOST_APPLE)
  execute_process(COMMAND "${OBJCOPY}" -D -R .llvmbc -R .llvmcmd "${built}" "${OUTPUT}.new" COMMAND_ERROR_IS_FATAL ANY)
  set(built "${OUTPUT}.new")
endif()
file(COPY_FILE "${built}" "${OUTPUT}" ONLY_IF_DIFFERENT)
file(REMOVE "${OUTPUT}.new")
