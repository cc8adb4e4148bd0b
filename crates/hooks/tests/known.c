/* A job whose efficiency is known: two ranks of two threads make ten steps. A step is 10 ms on one
 * thread, then 20 and 40 ms on the threads of one rank and twice that on the other's, then a
 * reduction. With an argument, the ranks swap roles in each step. With WITH_LOOP it marks its steps.
 * With INSIDE the reduction is in a parallel region of one thread. */
#include <mpi.h>
#include <omp.h>
#include <time.h>

#ifdef WITH_LOOP
#include <timeprofile.h>
#else
#define tp_loop_begin(name) 0
#define tp_loop_turn(loop) (void)loop
#define tp_loop_end(loop) (void)loop
#endif

static void work(long ms) { nanosleep(&(struct timespec){0, ms * 1000000}, NULL); }

__attribute__((noinline)) static void stencil(int is_slow) {
#pragma omp parallel num_threads(2)
  work(20 * (1 + is_slow) * (1 + omp_get_thread_num()));
}

int main(int argc, char **argv) {
  int rank, given, one = 1, sum;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &given);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const unsigned long loop = tp_loop_begin("steps");
  for (int step = 0; step < 10; step++) {
    tp_loop_turn(loop);
    work(10);
    stencil(argc > 1 ? (rank + step) % 2 : rank);
#ifdef INSIDE
#pragma omp parallel num_threads(1)
#endif
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  tp_loop_end(loop);
  return MPI_Finalize();
}
