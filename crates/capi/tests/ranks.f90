! The module mpi has integers for communicators.
program ranks
  use mpi
  use timeprofile
  use timeprofile_mpi
  implicit none
  integer :: status
  integer(MPI_INTEGER_KIND) :: error

  call MPI_Init(error)
  call tp_init_mpi(MPI_COMM_NULL, 'none', status)
  if (status /= TP_RUN_FAILED) error stop 'a null communicator was taken'
  call tp_init_mpi(MPI_COMM_WORLD, 'json=ranks.json')
  call tp_region_end('never begun')
  call tp_region_end('never begun')
  call tp_finalize()
  call MPI_Finalize(error)
end program
