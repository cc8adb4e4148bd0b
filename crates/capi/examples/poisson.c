/* Conjugate gradients for Poisson's equation on a rectangle, of which each rank has some rows. */
#include <math.h>
#include <stdlib.h>

#include <timeprofile_mpi.h>

enum { COLUMNS = 96, ROWS = 48, POINTS = ROWS * COLUMNS, MOST_TURNS = 1000 };

static int below, above;

/* These two have no profile at hand, and charge their caller's. */
static void exchange_halos(double *x) {
  const tp_scope comms = tp_scope_open_current(NULL, TP_COMMS);
  MPI_Sendrecv(x, COLUMNS, MPI_DOUBLE, below, 0, x + POINTS, COLUMNS, MPI_DOUBLE, above, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(x + POINTS - COLUMNS, COLUMNS, MPI_DOUBLE, above, 0, x - COLUMNS, COLUMNS,
               MPI_DOUBLE, below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  tp_scope_close(comms);
}

static double dot(const double *x, const double *y) {
  double own = 0, sum;
  for (int i = 0; i < POINTS; i++) own += x[i] * y[i];
  const tp_scope comms = tp_scope_open_current(NULL, TP_COMMS);
  MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  tp_scope_close(comms);
  return sum;
}

static void laplacian(double *x, double *y) {
  tp_region_begin("laplacian");
  exchange_halos(x);
  tp_here *here = tp_here_new();
#pragma omp parallel
  {
    const tp_guard task = tp_enter(here);
    tp_region_begin("stencil");
#pragma omp for nowait
    for (int i = 0; i < POINTS; i++) {
      const double left = i % COLUMNS ? x[i - 1] : 0, right = (i + 1) % COLUMNS ? x[i + 1] : 0;
      y[i] = 4 * x[i] - left - right - x[i - COLUMNS] - x[i + COLUMNS];
    }
    tp_region_end("stencil");
    tp_leave(task);
  }
  tp_here_free(here);
  tp_region_end("laplacian");
}

int main(int argc, char **argv) {
  static double x[POINTS], r[POINTS], ap[POINTS], p_with_halos[POINTS + 2 * COLUMNS];
  double *p = p_with_halos + COLUMNS;
  int rank, ranks, threading, turns = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  below = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  above = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;

  tp_init_mpi(MPI_COMM_WORLD, "table");
  tp_profile *cg = tp_profile_new("cg");
  tp_start(cg, TP_INIT);
  for (int i = 0; i < POINTS; i++) p[i] = r[i] = 1;
  const double first = dot(r, r);
  double residual = first;

  tp_switch(cg, TP_INIT, TP_COMPUTE);
  const tp_guard loop = tp_loop_begin("solve");
  for (; turns < MOST_TURNS && residual > 1e-12 * first; turns++) {
    tp_loop_turn(loop);
    laplacian(p, ap);
    const double alpha = residual / dot(p, ap), before = residual;
    for (int i = 0; i < POINTS; i++) x[i] += alpha * p[i], r[i] -= alpha * ap[i];
    residual = dot(r, r);
    for (int i = 0; i < POINTS; i++) p[i] = r[i] + residual / before * p[i];
    tp_add_flops(cg, TP_COMPUTE, 15 * POINTS);
  }
  tp_loop_end(loop);
  tp_stop(cg, TP_COMPUTE);
  tp_profile_free(cg);

  if (rank == 0) printf("residual %.1e after %d turns\n", sqrt(residual / first), turns);
  tp_set_metadata_integer("turns", turns);
  tp_finalize();
  MPI_Finalize();
  return turns < MOST_TURNS ? EXIT_SUCCESS : EXIT_FAILURE;
}
