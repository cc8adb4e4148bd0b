! Each call from Fortran. With an argument, it expects the empty library.
module device
  implicit none
  integer :: waits = 0
contains
  subroutine wait() bind(c, name='wait_for_device')
    waits = waits + 1
  end subroutine
end module

program calls
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use, intrinsic :: iso_c_binding, only: c_intptr_t, c_null_char, c_null_ptr
  use device
  use timeprofile
  implicit none

  type(time_profile) :: cg, fem, never_made
  type(tp_kinds) :: phases
  type(tp_scope) :: scope, inner
  type(tp_region) :: region
  type(tp_loop) :: loop
  type(tp_here) :: here
  type(tp_guard) :: task
  type(tp_figures) :: figures
  character(32) :: padded = 'pressure'
  integer :: status, one, turn

  one = 1 - command_argument_count()
  call tp_set_device_sync(wait)
  call tp_init('sync,json=fortran.json   ', status)
  call expect(status, TP_OK, 'init')
  call tp_reset()
  call tp_start_capture()
  call tp_stop_capture()
  call tp_set_metadata('mesh  ', 'cube  ')
  call tp_set_metadata('tolerance', 0.5_real64)
  call tp_set_metadata('single', 0.1)
  call tp_set_metadata('largest', huge(0.1))
  call tp_set_metadata('points', 64)
  call tp_set_metadata('cells', 2_int64**40)
  call tp_set_metadata('is_fine', .true.)

  cg = time_profile('cg')
  region = tp_region(padded, id=3)
  loop = tp_loop('solve')
  do turn = 1, 3
    call loop%turn()
    call cg%start(TP_INIT_KIND)
    call cg%switch(TP_INIT_KIND, TP_COMPUTE)
    scope = cg%scope(TP_COMPUTE)
    inner = tp_scope(TP_GATHER)
    call inner%switch(TP_CONSTANT)
    call inner%close()
    call scope%close()
    call expect(merge(1, 0, cg%is_running(TP_COMPUTE)), one, 'is_running')
    call cg%add_flops(TP_COMPUTE, 5)
    call cg%add_bytes(TP_COMPUTE, 7_int64)
    call cg%stop(TP_COMPUTE)
    call tp_region_begin(padded, id=3)
    call tp_region_end(padded//c_null_char//'left over ')
    call region%begin()
    here = tp_here_new()
    task = here%enter()
    call tp_region_begin('patch'//c_null_char)
    call tp_region_end('patch ')
    call task%close()
    call here%free()
    call region%end()
  end do
  call loop%end()
  call expect(int(tp_last_status()), TP_OK, 'no refusal so far')
  call expect(merge(1, 0, waits > 0 .and. cg%last(TP_COMPUTE) > 0), one, 'waits and last')
  figures = cg%stats(TP_COMPUTE)
  call expect(int(figures%count + figures%flops + figures%bytes), (3 + 15 + 21)*one, 'compute')
  figures = cg%stats(TP_CONSTANT)
  call expect(int(figures%count), 3*one, 'the current profile')
  figures = tp_region_stats('solve > iteration > pressure')
  call expect(int(figures%count), 6*one, 'trailing blanks')
  figures = tp_region_stats('solve > iteration > pressure > patch')
  call expect(int(figures%count), 3*one, 'enter')

  region = tp_wait_new('halo  ', status)
  call expect(status, TP_OK, 'a handle for waiting')
  call region%begin()
  call tp_region_add_bytes(8)
  call tp_region_add_bytes(-1)
  call tp_region_add_bytes(2_int64**40, status)
  call expect(status, TP_OK, 'adding bytes')
  call region%end()
  figures = tp_region_stats('halo')
  call expect(merge(1, 0, int(figures%bytes, int64) == 2_int64**40 + 8), one, 'the bytes of a region')
  call expect(merge(1, 0, figures%waiting > 0), one, 'waiting by handle')
  call tp_wait_begin('barrier')
  call tp_region_end('barrier')
  figures = tp_region_stats('barrier')
  call expect(merge(1, 0, figures%waiting > 0), one, 'waiting by name')
  figures = tp_region_stats('solve')
  call expect(merge(1, 0, figures%waiting > 0), 0, 'work is not waiting')

  phases = tp_kinds('assemble, solve', lower_level='quadrature')
  fem = time_profile('fem', phases, local=.true.)
  call fem%start(1)
  call fem%stop(1)
  figures = tp_global_stats(1, phases)
  call expect(int(figures%count), 0, 'local')
  figures = fem%stats(TP_TOTAL)
  call expect(int(figures%count), one, 'kinds of our own')
  call fem%reset()
  call fem%free()

  call tp_region_begin('misuse')
  call cg%start(TP_IO)
  call cg%start(TP_IO, status)
  call expect(status, TP_ALREADY_RUNNING*one, 'a second start')
  call expect(index(tp_last_error(), 'in region "misuse": cannot start io of profile "cg": it was started earlier'), &
              one, 'its message')
  call cg%stop(TP_IO)
  call fem%start(0, status)
  call expect(status, TP_BAD_HANDLE*one, 'freed')
  call never_made%start(TP_IO)
  never_made = time_profile(char(255), status=status)
  call expect(status, TP_BAD_TEXT*one, 'not UTF-8')
  call tp_region_end('misuse')

  print '(a)', 'before the table'
  call cg%print()
  call tp_print_global()
  call tp_print_report()
  call tp_save_report('saved.json')
  call tp_finalize()
  call tp_region_begin('late', status=status)
  call expect(status, TP_FINALIZED*one, 'after the end')
  ! A stream may be of either type. No driver is needed, since these are refused too.
  task = cg%scope_on(TP_COMPUTE, c_null_ptr)
  task = cg%scope_on(TP_COMPUTE, 0_c_intptr_t)
  call expect(int(tp_last_status()), TP_FINALIZED*one, 'a stream')

contains

  subroutine expect(found, wanted, what)
    integer, intent(in) :: found, wanted
    character(*), intent(in) :: what
    character(:), allocatable :: message
    if (found /= wanted) then
      message = tp_last_error()
      print *, what, ': ', found, ' is not ', wanted, '. Last error: ', message
      error stop
    end if
  end subroutine
end program
