module cases
  use, intrinsic :: iso_c_binding, only: c_int
  use timeprofile
  implicit none
  type(time_profile) :: profile
  type(tp_region) :: region
  character(32) :: name = 'pressure solve'

contains

  subroutine fortran_setup(ignored) bind(c)
    integer(c_int), value :: ignored
    profile = time_profile('fortran')
    region = tp_region(name)
  end subroutine

  subroutine fortran_kind(pairs) bind(c)
    integer(c_int), value :: pairs
    integer :: pair
    do pair = 1, pairs
      call profile%start(TP_COMPUTE)
      call profile%stop(TP_COMPUTE)
    end do
  end subroutine

  subroutine fortran_handle(pairs) bind(c)
    integer(c_int), value :: pairs
    integer :: pair
    do pair = 1, pairs
      call region%begin()
      call region%end()
    end do
  end subroutine

  subroutine fortran_literal(pairs) bind(c)
    integer(c_int), value :: pairs
    integer :: pair
    do pair = 1, pairs
      call tp_region_begin('pressure solve')
      call tp_region_end('pressure solve')
    end do
  end subroutine

  subroutine fortran_padded(pairs) bind(c)
    integer(c_int), value :: pairs
    integer :: pair
    do pair = 1, pairs
      call tp_region_begin(name)
      call tp_region_end(name)
    end do
  end subroutine
end module
