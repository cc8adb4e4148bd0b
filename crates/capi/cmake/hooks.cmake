# The hooks for MPI and OpenMP: a shared library that `timeprofile run` preloads, or a program links.

set(hooks_archive "${PROJECT_BINARY_DIR}/libtimeprofile_hooks.a")
timeprofile_add_cargo(timeprofile_hooks_cargo libtimeprofile_hooks.a "${hooks_archive}"
  rustc -p timeprofile-hooks --no-default-features --crate-type staticlib)

file(CONFIGURE OUTPUT hooks.map CONTENT "{ global: MPI_*; mpi_*; GOMP_*; ompt_start_tool; local: *; };\n")
add_library(timeprofile_hooks SHARED "${PROJECT_BINARY_DIR}/shared.c")
add_dependencies(timeprofile_hooks timeprofile_hooks_cargo)
target_link_libraries(timeprofile_hooks
  PRIVATE -Wl,--whole-archive "${hooks_archive}" -Wl,--no-whole-archive ${system_libraries}
  PUBLIC timeprofile_shared)
target_link_options(timeprofile_hooks
  PRIVATE "LINKER:--version-script=${PROJECT_BINARY_DIR}/hooks.map,--gc-sections,--strip-debug,-z,nodelete"
  # Options come before all libraries, so the hooks precede MPI however they are listed. They also
  # stay in a program that names none of their functions, as one that clang has compiled does.
  INTERFACE "LINKER:--push-state,--no-as-needed,$<TARGET_FILE:timeprofile::hooks>,--pop-state")
set_target_properties(timeprofile_hooks PROPERTIES EXPORT_NAME hooks INSTALL_RPATH "$ORIGIN"
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(timeprofile::hooks ALIAS timeprofile_hooks)
install(TARGETS timeprofile_hooks EXPORT timeprofileTargets)
