! Explicit steps for heat on a torus, of which each rank has some columns.
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use timeprofile
  use timeprofile_mpi
  implicit none

  integer, parameter :: rows = 128, columns = 64, turns = 100
  real(real64), parameter :: rate = 0.2_real64, pi = acos(-1.0_real64)
  enum, bind(c)
    enumerator :: halo, diffuse
  end enum

  real(real64), allocatable :: u(:, :), first(:, :)
  real(real64) :: decay
  type(time_profile) :: solver
  type(tp_loop) :: loop
  integer :: rank, ranks, threading, turn, j

  call MPI_Init_thread(MPI_THREAD_FUNNELED, threading)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call tp_init_mpi(MPI_COMM_WORLD, 'table')
  call tp_set_metadata('turns', turns)
  solver = time_profile('heat', tp_kinds('halo, diffuse'))

  allocate (u(rows, 0:columns + 1), first(rows, columns))
  do j = 0, columns + 1
    u(:, j) = sin(2*pi*(rank*columns + j)/(ranks*columns))
  end do
  first(:, :) = u(:, 1:columns)

  loop = tp_loop('solve')
  do turn = 1, turns
    call loop%turn()
    call solver%start(halo)
    call exchange_halos()
    call solver%switch(halo, diffuse)
    call step()
    call solver%stop(diffuse)
    call solver%add_flops(diffuse, 7*rows*columns)
  end do
  call loop%end()
  call solver%free()

  call tp_finalize()
  call MPI_Finalize()
  decay = (1 - 2*rate*(1 - cos(2*pi/(ranks*columns))))**turns
  if (maxval(abs(u(:, 1:columns) - decay*first)) > 1e-12_real64) error stop 'wrong result'

contains

  subroutine exchange_halos()
    integer :: left, right
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
    call MPI_Sendrecv(u(:, 1), rows, MPI_REAL8, left, 0, u(:, columns + 1), rows, MPI_REAL8, &
                      right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(u(:, columns), rows, MPI_REAL8, right, 0, u(:, 0), rows, MPI_REAL8, &
                      left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  subroutine step()
    real(real64), allocatable :: next(:, :)
    type(tp_here) :: here
    type(tp_guard) :: task
    integer :: j

    call tp_region_begin('step', id=3)
    allocate (next(rows, columns))
    here = tp_here_new()
    !$omp parallel private(task)
    task = here%enter()
    call tp_region_begin('stencil')
    !$omp do
    do j = 1, columns
      next(:, j) = (1 - 4*rate)*u(:, j) &
                   + rate*(u(:, j - 1) + u(:, j + 1) + cshift(u(:, j), 1) + cshift(u(:, j), -1))
    end do
    !$omp end do nowait
    call tp_region_end('stencil')
    call task%close()
    !$omp end parallel
    call here%free()
    u(:, 1:columns) = next
    call tp_region_end('step')
  end subroutine
end program
