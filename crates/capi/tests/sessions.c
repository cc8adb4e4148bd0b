/* A job that never calls MPI_Init. It needs MPI 4. */
#include <timeprofile_mpi.h>

#include "check.h"

int main(void) {
  MPI_Session session;
  MPI_Group all;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
  MPI_Comm_create_from_group(all, "timeprofile", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  CHECK(tp_init_mpi(comm, "json=sessions.json") == TP_OK && tp_finalize() == TP_OK);
  MPI_Comm_free(&comm), MPI_Group_free(&all);
  return MPI_Session_finalize(&session);
}
