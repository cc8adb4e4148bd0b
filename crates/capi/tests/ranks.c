/* What can go wrong between three ranks. */
#include <timeprofile_mpi.h>

#include "check.h"

int main(int argc, char **argv) {
  int rank;
  MPI_Comm side, both;
  CHECK(tp_init_mpi(MPI_COMM_WORLD, "none") == TP_RUN_FAILED);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  CHECK(tp_init_mpi(MPI_COMM_NULL, "none") == TP_RUN_FAILED);
  CHECK(tp_init_mpi(MPI_COMM_WORLD, rank == 1 ? NULL : "none") == TP_RUN_FAILED);
  CHECK(strstr(tp_last_error(), rank == 1 ? "is null" : "rank 1 could not"));
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 0, &both);
  CHECK(tp_init_mpi(both, "none") == TP_RUN_FAILED && strstr(tp_last_error(), "intercommunicator"));
  MPI_Comm_free(&both), MPI_Comm_free(&side);

  CHECK(tp_init_mpi(MPI_COMM_WORLD, "json=ranks.json") == TP_OK);
  for (int time = 0; time <= rank; time++) tp_region_end("never begun");
  CHECK(tp_finalize() == TP_OK);

  /* In the wrong order, each rank keeps its own report. */
  CHECK(tp_init_mpi(MPI_COMM_WORLD, "json=late-{rank}.json") == TP_OK);
  MPI_Finalize();
  return tp_finalize();
}
