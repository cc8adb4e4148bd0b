/* One report for an MPI job, from C or C++. Your own MPI compiles this; the library links none.
 *
 *   tp_init_mpi(MPI_COMM_WORLD, "table,json=run.json");
 *   ...
 *   tp_finalize();
 *   MPI_Finalize();
 *
 * Both calls are collective, on a private duplicate of the communicator. */
#ifndef TIMEPROFILE_MPI_H
#define TIMEPROFILE_MPI_H

#include <mpi.h>

#include "timeprofile.h"

#ifdef TIMEPROFILE_DISABLE

static inline tp_status tp_init_mpi(MPI_Comm comm, const char *options) {
  return (void)comm, tp_init(options);
}

#else

#ifdef __cplusplus
extern "C" {
#endif

/* The standard ABI of MPI 5 has its own way between handles and integers. */
#if defined(MPI_ABI_VERSION) && MPI_ABI_VERSION > 0
#define TP_MPI_TO_INT(type, handle) MPI_##type##_toint(handle)
#define TP_MPI_FROM_INT(type, number) MPI_##type##_fromint(number)
#else
#define TP_MPI_TO_INT(type, handle) MPI_##type##_c2f(handle)
#define TP_MPI_FROM_INT(type, number) MPI_##type##_f2c(number)
#endif

static inline int tp_mpi_is_alive(void) {
  int has_ended;
  MPI_Finalized(&has_ended);
  return !has_ended;
}

static inline int64_t tp_mpi_least(int comm, int64_t value) {
  int64_t least;
  MPI_Allreduce(&value, &least, 1, MPI_INT64_T, MPI_MIN, TP_MPI_FROM_INT(Comm, comm));
  return least;
}

static inline int tp_mpi_begin_barrier(int comm) {
  MPI_Request request;
  MPI_Ibarrier(TP_MPI_FROM_INT(Comm, comm), &request);
  return TP_MPI_TO_INT(Request, request);
}

static inline int tp_mpi_is_done(int request) {
  MPI_Request own = TP_MPI_FROM_INT(Request, request);
  int is_done;
  MPI_Test(&own, &is_done, MPI_STATUS_IGNORE);
  return is_done;
}

static inline void tp_mpi_send(int comm, int to, const void *bytes, int length) {
  MPI_Send(bytes, length, MPI_BYTE, to, 0, TP_MPI_FROM_INT(Comm, comm));
}

static inline int tp_mpi_probe(int comm, int from) {
  MPI_Status status;
  int length;
  MPI_Probe(from, 0, TP_MPI_FROM_INT(Comm, comm), &status);
  MPI_Get_count(&status, MPI_BYTE, &length);
  return length;
}

static inline void tp_mpi_receive(int comm, int from, void *bytes, int length) {
  MPI_Recv(bytes, length, MPI_BYTE, from, 0, TP_MPI_FROM_INT(Comm, comm), MPI_STATUS_IGNORE);
}

static inline void tp_mpi_release(int comm) {
  MPI_Comm own = TP_MPI_FROM_INT(Comm, comm);
  MPI_Comm_free(&own);
}

static inline tp_status tp_init_mpi(MPI_Comm comm, const char *options) {
  tp_group group = {0, 0, 0, 0, 0, 0, tp_mpi_is_alive, tp_mpi_least, tp_mpi_begin_barrier,
                    tp_mpi_is_done, tp_mpi_send, tp_mpi_probe, tp_mpi_receive, tp_mpi_release};
  MPI_Comm own;
  int has_world;
  /* Without MPI_Init, only a communicator of MPI Sessions can be used. */
  MPI_Initialized(&has_world);
  if (tp_mpi_is_alive() && comm != MPI_COMM_NULL && (has_world || (comm != MPI_COMM_WORLD && comm != MPI_COMM_SELF))) {
    const int error = MPI_Comm_dup(comm, &own);
    if (error != MPI_SUCCESS) {
      char reason[MPI_MAX_ERROR_STRING] = "";
      int length;
      MPI_Error_string(error, reason, &length);
      return tp_fail_job(tp_text_of(reason));
    }
    group.comm = TP_MPI_TO_INT(Comm, own);
    MPI_Comm_test_inter(own, &group.is_inter);
    MPI_Comm_rank(own, &group.rank);
    MPI_Comm_size(own, &group.ranks);
    if (has_world) {
      MPI_Comm_rank(MPI_COMM_WORLD, &group.world_rank);
      MPI_Comm_size(MPI_COMM_WORLD, &group.world_ranks);
    }
  }
  return tp_open_job(&group, tp_text_of(options));
}

#ifdef __cplusplus
}
#endif

#endif
#endif
