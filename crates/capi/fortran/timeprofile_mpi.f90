! One report for an MPI job. Your own MPI compiles this; the library links none.
!
! tp_init_mpi takes the communicator of the module mpi or of mpi_f08. It and tp_finalize are
! collective, on a private duplicate.
module timeprofile_mpi
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use timeprofile_c, only: tp_group
  use timeprofile, only: tp_init_group, tp_fail_group
  implicit none
  private
  public :: tp_init_mpi

  ! MPI's integers and logicals, which are not the default ones under -fdefault-integer-8 or -i8.
  integer, parameter :: mk = kind(MPI_SUCCESS)
  integer(mk), parameter :: tag = 0

  interface tp_init_mpi
    module procedure init_with_type, init_with_integer
  end interface

contains

  subroutine init_with_type(comm, options, status)
    type(MPI_Comm), intent(in) :: comm
    character(*), intent(in) :: options
    integer, intent(out), optional :: status
    type(tp_group) :: group
    type(MPI_Comm) :: own
    logical(mk) :: has_world, is_inter
    integer(mk) :: error, length
    character(MPI_MAX_ERROR_STRING) :: reason

    ! Without MPI_Init, only a communicator of MPI Sessions can be used.
    call MPI_Initialized(has_world)
    if (is_alive() /= 0 .and. comm%MPI_VAL /= MPI_COMM_NULL%MPI_VAL .and. &
        (has_world .or. all(comm%MPI_VAL /= [MPI_COMM_WORLD%MPI_VAL, MPI_COMM_SELF%MPI_VAL]))) then
      call MPI_Comm_dup(comm, own, error)
      if (error /= MPI_SUCCESS) then
        call MPI_Error_string(error, reason, length)
        call tp_fail_group(reason(:length), status)
        return
      end if
      call MPI_Comm_test_inter(own, is_inter)
      group%comm = own%MPI_VAL
      group%is_inter = merge(1, 0, is_inter)
      call MPI_Comm_rank(own, group%rank)
      call MPI_Comm_size(own, group%ranks)
      if (has_world) call MPI_Comm_rank(MPI_COMM_WORLD, group%world_rank)
      if (has_world) call MPI_Comm_size(MPI_COMM_WORLD, group%world_ranks)
      group%is_alive = c_funloc(is_alive)
      group%least = c_funloc(least)
      group%begin_barrier = c_funloc(begin_barrier)
      group%is_done = c_funloc(is_done)
      group%send = c_funloc(send)
      group%probe = c_funloc(probe)
      group%receive = c_funloc(receive)
      group%release = c_funloc(release)
    end if
    call tp_init_group(group, options, status)
  end subroutine

  subroutine init_with_integer(comm, options, status)
    integer(mk), intent(in) :: comm
    character(*), intent(in) :: options
    integer, intent(out), optional :: status
    call init_with_type(MPI_Comm(comm), options, status)
  end subroutine

  integer(c_int) function is_alive() bind(c, name='tp_fortran_is_alive')
    logical(mk) :: has_ended
    call MPI_Finalized(has_ended)
    is_alive = merge(0, 1, has_ended)
  end function

  integer(c_int64_t) function least(comm, own) bind(c, name='tp_fortran_least')
    integer(c_int), value :: comm
    integer(c_int64_t), value :: own
    integer(c_int64_t) :: reduced(1)
    call MPI_Allreduce([own], reduced, 1_mk, MPI_INT64_T, MPI_MIN, MPI_Comm(comm))
    least = reduced(1)
  end function

  integer(c_int) function begin_barrier(comm) bind(c, name='tp_fortran_begin_barrier')
    integer(c_int), value :: comm
    type(MPI_Request) :: request
    call MPI_Ibarrier(MPI_Comm(comm), request)
    begin_barrier = request%MPI_VAL
  end function

  integer(c_int) function is_done(request) bind(c, name='tp_fortran_is_done')
    integer(c_int), value :: request
    type(MPI_Request) :: own
    type(MPI_Status) :: status
    logical(mk) :: is_passed
    own%MPI_VAL = request
    call MPI_Test(own, is_passed, status)
    is_done = merge(1, 0, is_passed)
  end function

  subroutine send(comm, to, bytes, length) bind(c, name='tp_fortran_send')
    integer(c_int), value :: comm, to, length
    integer(c_int8_t), intent(in) :: bytes(length)
    call MPI_Send(bytes, length, MPI_BYTE, to, tag, MPI_Comm(comm))
  end subroutine

  integer(c_int) function probe(comm, from) bind(c, name='tp_fortran_probe')
    integer(c_int), value :: comm, from
    type(MPI_Status) :: status
    call MPI_Probe(from, tag, MPI_Comm(comm), status)
    call MPI_Get_count(status, MPI_BYTE, probe)
  end function

  subroutine receive(comm, from, bytes, length) bind(c, name='tp_fortran_receive')
    integer(c_int), value :: comm, from, length
    integer(c_int8_t), intent(out) :: bytes(length)
    type(MPI_Status) :: status
    call MPI_Recv(bytes, length, MPI_BYTE, from, tag, MPI_Comm(comm), status)
  end subroutine

  subroutine release(comm) bind(c, name='tp_fortran_release')
    integer(c_int), value :: comm
    type(MPI_Comm) :: own
    own%MPI_VAL = comm
    call MPI_Comm_free(own)
  end subroutine
end module
