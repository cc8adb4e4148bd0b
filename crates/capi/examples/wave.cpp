// Leapfrog steps for a wave on a ring, of which each rank has an arc.
#include <algorithm>
#include <cmath>
#include <vector>

#include <timeprofile.hpp>
#include <timeprofile_mpi.h>

using timeprofile::Kind;

class Ring {
public:
  static constexpr int points = 20000;

  Ring() {
    const auto init = profile_.scope(Kind::Init);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    for (int i = 1; i <= points; i++) now_[i] = exact(i, 0), before_[i] = exact(i, -1);
  }

  void step() {
    TP_FUNCTION();
    auto phase = profile_.scope(Kind::Comms);
    const int left = (rank_ + ranks_ - 1) % ranks_, right = (rank_ + 1) % ranks_;
    MPI_Sendrecv(&now_[1], 1, MPI_DOUBLE, left, 0, &now_[points + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&now_[points], 1, MPI_DOUBLE, right, 0, &now_[0], 1, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    phase.switch_to(Kind::Compute);
    const timeprofile::Here here;
#pragma omp parallel
    {
      const auto task = here.enter();
      TP_REGION("stencil");
#pragma omp for nowait
      for (int i = 1; i <= points; i++) before_[i] = now_[i - 1] + now_[i + 1] - before_[i];
    }
    now_.swap(before_);
    profile_.add_bytes(Kind::Compute, 3 * sizeof(double) * points);
  }

  double error(int time) const {
    const auto epilogue = profile_.scope(Kind::Epilogue);
    double most = 0;
    for (int i = 1; i <= points; i++) most = std::max(most, std::abs(now_[i] - exact(i, time)));
    return most;
  }

private:
  double exact(int i, int time) const {
    return std::sin(2 * std::acos(-1.0) * (rank_ * points + i - time) / (ranks_ * points));
  }

  timeprofile::TimeProfile profile_{"wave"};
  int rank_ = 0, ranks_ = 1;
  std::vector<double> now_ = std::vector<double>(points + 2), before_ = now_;
};

int main(int argc, char **argv) {
  constexpr int turns = 100;
  int threading;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  tp_init_mpi(MPI_COMM_WORLD, "table");
  timeprofile::set_metadata("turns", turns);

  Ring ring;
  {
    const timeprofile::Loop loop{"solve"};
    for (int turn = 0; turn < turns; turn++) {
      loop.turn();
      ring.step();
    }
  }
  const double error = ring.error(turns);

  tp_finalize();
  MPI_Finalize();
  return error < 1e-9 ? 0 : 1;
}
