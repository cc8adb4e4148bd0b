# No Fortran compiler reads another's modules, so each project compiles them for itself, from the
# sources in `folder`. A further argument GLOBAL makes the targets visible to the whole project.
function(timeprofile_add_fortran folder)
  if(NOT TARGET timeprofile_fortran)
    add_library(timeprofile_fortran STATIC EXCLUDE_FROM_ALL
      "${folder}/timeprofile_c.f90" "${folder}/timeprofile.f90")
    add_library(timeprofile_fortran_mpi STATIC EXCLUDE_FROM_ALL "${folder}/timeprofile_mpi.f90")
    target_link_libraries(timeprofile_fortran_mpi PUBLIC $<TARGET_NAME_IF_EXISTS:MPI::MPI_Fortran>)
    # Linking it would put the module after the library that it calls, on the linker's line.
    add_dependencies(timeprofile_fortran_mpi timeprofile_fortran)
    target_include_directories(timeprofile_fortran_mpi PRIVATE
      $<TARGET_PROPERTY:timeprofile_fortran,Fortran_MODULE_DIRECTORY>)
    foreach(target timeprofile_fortran timeprofile_fortran_mpi)
      set(modules "${CMAKE_CURRENT_BINARY_DIR}/${target}_modules")
      file(MAKE_DIRECTORY "${modules}")
      set_target_properties(${target} PROPERTIES
        Fortran_MODULE_DIRECTORY "${modules}" Fortran_FORMAT FREE POSITION_INDEPENDENT_CODE ON)
      target_include_directories(${target} PUBLIC "${modules}")
      # A timer should not slow down with the program's build type.
      target_compile_options(${target} PRIVATE -O2
        $<$<Fortran_COMPILER_ID:GNU>:-fno-semantic-interposition -fno-plt>)
    endforeach()
  endif()
  timeprofile_name_fortran(timeprofile_fortran timeprofile_fortran_mpi "" ${ARGN})
endfunction()

# Makes the targets that users link stand for these modules. `runtime` is linked after them.
function(timeprofile_name_fortran module mpi_module runtime)
  foreach(name fortran fortran_static fortran_empty fortran_mpi)
    if(NOT TARGET timeprofile::${name})
      add_library(timeprofile::${name} INTERFACE IMPORTED ${ARGN})
    endif()
  endforeach()
  set(names fortran fortran_static fortran_empty)
  set(libraries timeprofile static empty)
  foreach(name library IN ZIP_LISTS names libraries)
    set_property(TARGET timeprofile::${name} PROPERTY INTERFACE_LINK_LIBRARIES ${module} timeprofile::${library} ${runtime})
  endforeach()
  set_property(TARGET timeprofile::fortran_mpi PROPERTY INTERFACE_LINK_LIBRARIES ${mpi_module})
endfunction()
