// A program with timers of its own, and no `here` or `enter`. Its argument says which run it opens.
#include <string>

#include <timeprofile.hpp>
#include <timeprofile_mpi.h>

struct Grid {
  __attribute__((noinline)) static int smooth() {
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    {
      TP_REGION("patch");
      auto phase = timeprofile::scope(timeprofile::Kind::Io);
      threads++;
    }
    return threads;
  }
};

int main(int argc, char **argv) {
  const std::string run = argv[1];
  int rank, sum;
  if (run == "early") tp_init("json=own.json");
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (run == "job") tp_init_mpi(MPI_COMM_WORLD, "json=own.json");
  if (run == "one" && rank == 1) tp_init("json=own.json");
  {
    timeprofile::TimeProfile cg{"cg"};
    auto phase = cg.scope(timeprofile::Kind::Compute);
    TP_REGION("step");
    const int threads = Grid::smooth();
    MPI_Allreduce(&threads, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  if (run == "abort") {
    if (rank == 1) MPI_Abort(MPI_COMM_WORLD, 7);
  }
  if (run == "job" || run == "early") tp_finalize();
  // After the program's run these are not timed, and that is no error of the program's.
  if (run != "none") MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return tp_last_status();
}
