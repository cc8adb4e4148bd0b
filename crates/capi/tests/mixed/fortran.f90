subroutine in_fortran() bind(c)
  use timeprofile
  implicit none
  interface
    subroutine in_rust_again() bind(c)
    end subroutine
  end interface

  call tp_region_begin('fortran')
  call in_rust_again()
  call tp_region_end('fortran')
end subroutine
