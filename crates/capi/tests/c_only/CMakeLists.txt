# A project without Fortran, which links an installed Fortran library that links timeprofile publicly.
cmake_minimum_required(VERSION 3.21)
project(c_only LANGUAGES C)
find_package(timeprofile REQUIRED)
find_package(solver REQUIRED)

add_executable(main main.c)
target_link_libraries(main solver)
