cmake_minimum_required(VERSION 3.21)

file(STRINGS Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(timeprofile VERSION ${version} LANGUAGES C)

include(CheckLanguage)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(TIMEPROFILE_NVTX "Ranges for Nsight. Needs libclang" OFF)
option(TIMEPROFILE_ROCTX "Ranges for AMD's profilers" OFF)
option(TIMEPROFILE_CRAYPAT "Regions for CrayPat" OFF)
option(TIMEPROFILE_CUDA "Device time and CUDA's profiler control" OFF)
option(TIMEPROFILE_FORTRAN "The Fortran module, if there is a compiler for it" ON)
option(TIMEPROFILE_COMMAND "The timeprofile command" ${PROJECT_IS_TOP_LEVEL})
option(TIMEPROFILE_HOOKS "The hooks for MPI and OpenMP, which `timeprofile run` needs" ${PROJECT_IS_TOP_LEVEL})
set(TIMEPROFILE_CARGO_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
find_program(TIMEPROFILE_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# ---- What cargo builds, always with optimisation. It decides for itself what is out of date.

set(features "")
foreach(tool NVTX ROCTX CRAYPAT CUDA)
  if(TIMEPROFILE_${tool})
    string(TOLOWER "--features=${tool}" feature)
    list(APPEND features ${feature})
  endif()
endforeach()

function(timeprofile_add_cargo target built output)
  set(arguments ${ARGN} --release --locked --target-dir "${TIMEPROFILE_CARGO_DIR}")
  string(REPLACE ";" "$<SEMICOLON>" arguments "${arguments}")
  add_custom_target(${target} ALL
    COMMAND "${CMAKE_COMMAND}" "-DCARGO=${TIMEPROFILE_CARGO}" "-DARGUMENTS=${arguments}" "-DBUILT=${built}"
            "-DOUTPUT=${output}" "-DOBJCOPY=${CMAKE_OBJCOPY}" -P cmake/cargo.cmake
    BYPRODUCTS "${output}" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" USES_TERMINAL VERBATIM)
endfunction()

set(archive "${PROJECT_BINARY_DIR}/libtimeprofile.a")
timeprofile_add_cargo(timeprofile_cargo libtimeprofile_capi.a "${archive}"
  rustc -p timeprofile-capi --crate-type staticlib ${features})

if(TIMEPROFILE_COMMAND)
  set(command "${PROJECT_BINARY_DIR}/timeprofile-command")
  timeprofile_add_cargo(timeprofile_command timeprofile "${command}" build -p timeprofile --bin timeprofile --features cli)
  install(PROGRAMS "${command}" TYPE BIN RENAME timeprofile)
endif()

# ---- The libraries

set(headers "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
set(system_libraries pthread m ${CMAKE_DL_LIBS} $<$<PLATFORM_ID:Linux>:rt>)

add_library(timeprofile_static INTERFACE)
add_dependencies(timeprofile_static timeprofile_cargo)
target_link_libraries(timeprofile_static INTERFACE "$<BUILD_INTERFACE:${archive}>"
  "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/libtimeprofile.a>" ${system_libraries})

# The shared library is the static one, of which it takes and exports what the header declares.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/timeprofile.h)
file(STRINGS include/timeprofile.h functions REGEX "^TP_API ")
string(REGEX MATCHALL "tp_[a-z_]+\\(" functions "${functions}")
string(REPLACE "(" "" functions "${functions}")
file(CONFIGURE OUTPUT shared.c CONTENT "#include <timeprofile.h>\n")
add_library(timeprofile_shared SHARED "${PROJECT_BINARY_DIR}/shared.c")
target_link_libraries(timeprofile_shared PRIVATE timeprofile_static)
if(APPLE)
  list(TRANSFORM functions PREPEND "LINKER:-u,_")
  target_link_options(timeprofile_shared PRIVATE ${functions} "LINKER:-exported_symbol,_tp_*,-dead_strip")
else()
  list(TRANSFORM functions PREPEND "LINKER:--undefined=")
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: tp_*; local: *; };\n")
  target_link_options(timeprofile_shared PRIVATE ${functions}
    "LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map,--gc-sections,--strip-debug")
endif()
# Before 1.0, each minor version may change the binary interface.
set_target_properties(timeprofile_shared PROPERTIES OUTPUT_NAME timeprofile EXPORT_NAME timeprofile
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_library(timeprofile_disabled INTERFACE)
target_compile_definitions(timeprofile_disabled INTERFACE TIMEPROFILE_DISABLE)

add_library(timeprofile_empty STATIC fortran/empty.c)
set_target_properties(timeprofile_empty PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(timeprofile::timeprofile ALIAS timeprofile_shared)
target_include_directories(timeprofile_shared PUBLIC ${headers})
target_include_directories(timeprofile_empty PUBLIC ${headers})
foreach(name shared static)
  target_compile_definitions(timeprofile_${name} INTERFACE TP_LINKS_THREAD)
endforeach()
foreach(name static disabled empty)
  add_library(timeprofile::${name} ALIAS timeprofile_${name})
  set_target_properties(timeprofile_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(timeprofile_${name} INTERFACE ${headers})
endforeach()

if(TIMEPROFILE_HOOKS AND CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  include(cmake/hooks.cmake)
endif()

set(packages timeprofile)
if(TIMEPROFILE_FORTRAN)
  check_language(Fortran)
endif()
if(TIMEPROFILE_FORTRAN AND CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  include(cmake/timeprofileFortran.cmake)
  timeprofile_add_fortran("${PROJECT_SOURCE_DIR}/fortran" GLOBAL)
  set_target_properties(timeprofile_fortran PROPERTIES EXCLUDE_FROM_ALL OFF)
  get_target_property(modules timeprofile_fortran Fortran_MODULE_DIRECTORY)
  install(TARGETS timeprofile_fortran)
  install(DIRECTORY "${modules}/" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/timeprofile")
  list(APPEND packages timeprofile-fortran)
  # What a C compiler must add to link the module.
  list(TRANSFORM CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES PREPEND -L OUTPUT_VARIABLE fortran_runtime)
  list(TRANSFORM CMAKE_C_IMPLICIT_LINK_DIRECTORIES PREPEND -L OUTPUT_VARIABLE c_runtime)
  list(APPEND fortran_runtime ${CMAKE_Fortran_IMPLICIT_LINK_LIBRARIES})
  list(REMOVE_ITEM fortran_runtime ${c_runtime} ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
endif()

# ---- Installing. Every path in it is relative, so that it can be moved.

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/timeprofile")
set(fortran_folder "${CMAKE_INSTALL_DATADIR}/timeprofile")
install(TARGETS timeprofile_shared timeprofile_static timeprofile_disabled timeprofile_empty EXPORT timeprofileTargets)
install(EXPORT timeprofileTargets NAMESPACE timeprofile:: DESTINATION "${config_folder}")
install(FILES "${archive}" TYPE LIB)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY fortran/ DESTINATION "${fortran_folder}" FILES_MATCHING PATTERN "*.f90")

configure_package_config_file(cmake/timeprofileConfig.cmake.in timeprofileConfig.cmake
  INSTALL_DESTINATION "${config_folder}" PATH_VARS fortran_folder CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(timeprofileConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/timeprofileConfig.cmake" "${PROJECT_BINARY_DIR}/timeprofileConfigVersion.cmake"
  cmake/timeprofileFortran.cmake DESTINATION "${config_folder}")

file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(package ${packages})
  configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${package}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()
