# A project with no other language, which any Fortran compiler can build.
cmake_minimum_required(VERSION 3.21)
project(fortran_only LANGUAGES Fortran)
find_package(timeprofile REQUIRED)

foreach(library fortran fortran_static fortran_empty)
  add_executable(${library} ../calls.f90)
  target_link_libraries(${library} timeprofile::${library})
  set_target_properties(${library} PROPERTIES Fortran_MODULE_DIRECTORY ${library}_modules)
endforeach()
