# A project that builds the library as a part of itself.
cmake_minimum_required(VERSION 3.21)
project(fetched LANGUAGES C Fortran)

include(FetchContent)
FetchContent_Declare(timeprofile SOURCE_DIR "${PROJECT_SOURCE_DIR}/../../../.." SOURCE_SUBDIR crates/capi)
FetchContent_MakeAvailable(timeprofile)

add_executable(fortran ../calls.f90)
target_link_libraries(fortran timeprofile::fortran)

add_executable(stream ../stream.c ../../../../tests/stand_ins/cuda.c)
target_link_libraries(stream timeprofile::static)
