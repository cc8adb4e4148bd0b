# Three small solvers with MPI and OpenMP, built against an installed timeprofile:
#   cmake -S crates/capi/examples -B examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build examples
#   mpirun -n 2 examples/poisson
cmake_minimum_required(VERSION 3.21)
project(examples LANGUAGES C CXX Fortran)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
set(MPI_CXX_SKIP_MPICXX ON)

find_package(MPI REQUIRED)
find_package(OpenMP REQUIRED)
find_package(timeprofile REQUIRED)

add_executable(poisson poisson.c)
target_link_libraries(poisson timeprofile::timeprofile MPI::MPI_C OpenMP::OpenMP_C m)

add_executable(wave wave.cpp)
target_link_libraries(wave timeprofile::timeprofile MPI::MPI_CXX OpenMP::OpenMP_CXX)

add_executable(heat heat.f90)
target_link_libraries(heat timeprofile::fortran timeprofile::fortran_mpi OpenMP::OpenMP_Fortran)
