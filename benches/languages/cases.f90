module cases
  use, intrinsic :: iso_c_binding, only: c_int
  use timeprofile
  implicit none
  type(time_profile) :: profile
  type(tp_region) :: region
  character(32) :: name = 'pressure solve'

  abstract interface
    subroutine work() bind(c)
    end subroutine
  end interface

contains

  subroutine fortran_setup() bind(c)
    profile = time_profile('fortran')
    region = tp_region(name)
  end subroutine

  subroutine fortran_kind(pairs, kernel) bind(c)
    integer(c_int), value :: pairs
    procedure(work) :: kernel
    integer :: pair
    do pair = 1, pairs
      call profile%start(TP_COMPUTE)
      call kernel()
      call profile%stop(TP_COMPUTE)
    end do
  end subroutine

  subroutine fortran_handle(pairs, kernel) bind(c)
    integer(c_int), value :: pairs
    procedure(work) :: kernel
    integer :: pair
    do pair = 1, pairs
      call region%begin()
      call kernel()
      call region%end()
    end do
  end subroutine

  subroutine fortran_literal(pairs, kernel) bind(c)
    integer(c_int), value :: pairs
    procedure(work) :: kernel
    integer :: pair
    do pair = 1, pairs
      call tp_region_begin('pressure solve')
      call kernel()
      call tp_region_end('pressure solve')
    end do
  end subroutine

  subroutine fortran_padded(pairs, kernel) bind(c)
    integer(c_int), value :: pairs
    procedure(work) :: kernel
    integer :: pair
    do pair = 1, pairs
      call tp_region_begin(name)
      call kernel()
      call tp_region_end(name)
    end do
  end subroutine
end module
