cmake_minimum_required(VERSION 3.21)
project(linked C)
find_package(timeprofile REQUIRED)
find_package(MPI REQUIRED)
find_package(OpenMP REQUIRED)

# The hooks are listed last, and must still come first.
add_executable(known ../known.c)
target_link_libraries(known PRIVATE MPI::MPI_C OpenMP::OpenMP_C timeprofile::hooks)
target_link_options(known BEFORE PRIVATE LINKER:--as-needed)
