cmake_minimum_required(VERSION 3.21)
project(solver LANGUAGES Fortran)
find_package(timeprofile REQUIRED)

add_library(solver STATIC solver.f90)
target_link_libraries(solver PUBLIC timeprofile::fortran)
install(TARGETS solver EXPORT solverConfig)
install(EXPORT solverConfig DESTINATION lib/cmake/solver)
