/* What can go wrong between three ranks. */
#include <timeprofile_mpi.h>

#include "check.h"

static int refuse_copy(MPI_Comm comm, int key, void *state, void *value, void *copy, int *is_copied) {
  return (void)comm, (void)key, (void)state, (void)value, (void)copy, *is_copied = 0, MPI_ERR_OTHER;
}

int main(int argc, char **argv) {
  int rank, key;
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
  MPI_Comm_set_errhandler(side, MPI_ERRORS_RETURN);
  MPI_Comm_create_keyval(refuse_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
  MPI_Comm_set_attr(side, key, NULL);
  CHECK(tp_init_mpi(side, "none") == TP_RUN_FAILED && strstr(tp_last_error(), "MPI_Comm_dup failed: "));
  MPI_Comm_free(&both), MPI_Comm_free(&side);

  /* All ranks hear of one rank's slip, and the job still has its report. */
  CHECK(tp_init_mpi(MPI_COMM_WORLD, rank == 1 ? "json=slip.json,tabel" : "json=slip.json") == TP_RUN_FAILED);
  CHECK(tp_finalize() == TP_OK);

  CHECK(tp_init_mpi(MPI_COMM_WORLD, "json=ranks.json") == TP_OK);
  for (int time = 0; time <= rank; time++) tp_region_end("never begun");
  CHECK(tp_finalize() == TP_OK);

  /* In the wrong order, each rank keeps its own report. */
  CHECK(tp_init_mpi(MPI_COMM_WORLD, "json=late-{rank}.json") == TP_OK);
  MPI_Finalize();
  return tp_finalize();
}
