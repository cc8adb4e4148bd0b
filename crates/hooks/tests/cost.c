/* Makes as many MPI calls, or parallel regions of two threads, as its argument says. */
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>

int main(int argc, char **argv) {
  volatile int seen[2];
  for (int left = atoi(argv[argc - 1]); left > 0; left--) {
#pragma omp parallel num_threads(2)
    seen[omp_get_thread_num()] = left;
  }
  return seen[1] != 1;
}
#else
#include <mpi.h>

__attribute__((noinline)) void counted(int calls) {
  double one = 1, sum;
  while (calls--) MPI_Allreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  counted(atoi(argv[argc - 1]));
  return MPI_Finalize();
}
#endif
