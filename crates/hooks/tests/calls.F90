! The same calls through each of Fortran's three bindings, on two ranks.
module mesh
contains
  subroutine relax(total)
    integer :: total, i
    !$omp parallel do reduction(+:total) num_threads(2)
    do i = 1, 100
      total = total + i
    end do
  end subroutine
end module

program calls
  use mesh
#if defined(F08)
  use mpi_f08
#define ERROR
  type(MPI_Request) :: requests(2)
  type(MPI_File) :: file
#else
#if defined(MODULE)
  use mpi
#else
  include 'mpif.h'
#endif
#define ERROR , error
  integer :: requests(2), file
#endif
  integer :: error, rank, given, got(8), sums(8), twos(2), ones(2), large(2), at(2)
  double precision :: sent(3), received(3)

  call MPI_Init_thread(MPI_THREAD_FUNNELED, given ERROR)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  sent = rank + 1; got = rank; twos = 2; ones = 1; large = 1000; at = [0, 4]; sums = 0
  call relax(got(1))
  call MPI_Irecv(received, 3, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, requests(1) ERROR)
  call MPI_Isend(sent, 3, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, requests(2) ERROR)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE ERROR)
  call MPI_Allreduce(got, sums, 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD ERROR)
  call MPI_Bcast(got, 7, MPI_INTEGER, 1, MPI_COMM_WORLD ERROR)
  call MPI_Alltoallv(got, ones, at, MPI_INTEGER, sums, ones, at, MPI_INTEGER, MPI_COMM_WORLD ERROR)
  call MPI_Alltoallv(MPI_IN_PLACE, large, at, MPI_INTEGER, got, twos, at, MPI_INTEGER, MPI_COMM_WORLD ERROR)
  call MPI_Barrier(MPI_COMM_WORLD ERROR)
  call MPI_File_open(MPI_COMM_WORLD, 'from_fortran', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file ERROR)
  call MPI_File_close(file ERROR)
  if (rank == 0) print *, received, sums, got
#if defined(F08)
  call MPI_Finalize()
#else
  call MPI_Finalize(error)
#endif
end program
