subroutine solve() bind(c)
  use timeprofile
  implicit none
  call tp_region_begin('solve')
  call tp_region_end('solve')
end subroutine
