/* Each rule for an MPI call's bytes, on two ranks. Arguments that have no meaning on a rank are
 * null, so a hook that read them would end the job. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  const MPI_Comm world = MPI_COMM_WORLD;
  const MPI_Datatype none = MPI_DATATYPE_NULL;
  int rank, data[16], got[16] = {0}, counts[2] = {1, 3}, twos[2] = {2, 2}, at[2] = {0, 4}, is_done = 0;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Datatype triple;
  MPI_Comm alone, both;
  MPI_File file;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank);
  const int other = 1 - rank, is_root = rank == 0;
  for (int i = 0; i < 16; i++) data[i] = 100 * rank + i;
  MPI_Type_contiguous(3, MPI_INT, &triple);
  MPI_Type_commit(&triple);

  MPI_Irecv(got, 2, triple, other, 0, world, &requests[0]);
  MPI_Isend(data, 2, triple, other, 0, world, &requests[1]);
  MPI_Waitall(2, requests, statuses);
  /* The next type is likely to get the same handle. */
  MPI_Type_free(&triple);
  MPI_Type_contiguous(5, MPI_INT, &triple);
  MPI_Type_commit(&triple);
  MPI_Sendrecv_replace(data, 1, triple, other, 3, other, 3, world, statuses);
  MPI_Send(data, 5, MPI_INT, MPI_PROC_NULL, 0, world);
  MPI_Sendrecv(data, 3, MPI_INT, other, 1, got + 6, 3, MPI_INT, other, 1, world, statuses);
  MPI_Allreduce(MPI_IN_PLACE, got, 9, MPI_INT, MPI_SUM, world);
  MPI_Bcast(data, 7, MPI_INT, 0, world);
  MPI_Gather(is_root ? MPI_IN_PLACE : data, is_root ? -1 : 2, is_root ? none : MPI_INT, got, is_root ? 2 : -1,
             is_root ? MPI_INT : none, 0, world);
  MPI_Gatherv(is_root ? MPI_IN_PLACE : data, is_root ? -1 : 3, is_root ? none : MPI_INT, got, is_root ? counts : NULL,
              is_root ? at : NULL, is_root ? MPI_INT : none, 0, world);
  MPI_Scatter(data, 3, is_root ? MPI_INT : none, got + 8, 3, MPI_INT, 0, world);
  MPI_Scatterv(data, is_root ? counts : NULL, is_root ? at : NULL, is_root ? MPI_INT : none, got + 12, counts[rank],
               MPI_INT, 0, world);
  MPI_Allgatherv(MPI_IN_PLACE, -1, none, got, counts, at, MPI_INT, world);
  MPI_Alltoall(MPI_IN_PLACE, -1, none, got, 2, MPI_INT, world);
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, none, got, twos, at, MPI_INT, world);
  MPI_Ibarrier(world, requests);
  while (!is_done) MPI_Test(requests, &is_done, statuses);

  MPI_Comm_split(world, rank, 0, &alone);
  MPI_Intercomm_create(alone, 0, world, other, 2, &both);
  MPI_Igather(data, is_root ? -1 : 1, is_root ? none : MPI_INT, got + 15, 1, is_root ? MPI_INT : none,
              is_root ? MPI_ROOT : 0, both, requests);
  MPI_Wait(requests, statuses);

  MPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
  const int error = MPI_Ssend(data, 1, none, 0, 0, alone);

  MPI_File_open(world, "written", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, 16 * rank, data, 4, MPI_INT, statuses);
  MPI_File_close(&file);

  if (is_root) {
    printf("refused: %d\n", error != MPI_SUCCESS);
    for (int i = 0; i < 16; i++) printf("%d\n", got[i]);
  }
  return MPI_Finalize();
}
