! timeprofile for Fortran 2008. The manual's page c-and-fortran.md explains it, and timeprofile.h
! describes each call. Trailing blanks and c_null_char do not count, and each `status` is optional.

module timeprofile_constants
  implicit none

  enum, bind(c)
    enumerator :: TP_OK, TP_ALREADY_RUNNING, TP_NOT_STARTED, TP_WRONG_THREAD, TP_STILL_RUNNING, &
      TP_WRONG_REGION, TP_BAD_HANDLE, TP_BAD_KIND, TP_BAD_TEXT, TP_PAST_LIMIT, &
      TP_FINALIZED, TP_RUN_FAILED, TP_NOT_BUILT_IN, TP_INTERRUPTING, &
      TP_INTERNAL_ERROR
  end enum

  ! Fortran ignores case, so TP_INIT would be the subroutine tp_init.
  enum, bind(c)
    enumerator :: TP_TOTAL = -1
    enumerator :: TP_H2D, TP_D2H, TP_INIT_KIND, TP_PREAMBLE, TP_COMPUTE, TP_COMMS, TP_EPILOGUE, &
      TP_FREE, TP_IO, TP_CHRONO, TP_EIGEN, TP_EIGEN_LU, TP_EIGEN_EV, TP_EIGEN_QR, &
      TP_ARPACK, TP_HOST_COMPUTE, TP_TRAINING, TP_PACK_KERNEL, TP_DSLASH_KERNEL, &
      TP_GATHER, TP_SCATTER, TP_LAUNCH_KERNEL, TP_EVENT_RECORD, TP_EVENT_QUERY, &
      TP_STREAM_WAIT_EVENT, TP_FUNC_SET_ATTRIBUTE, TP_EVENT_SYNCHRONIZE, &
      TP_STREAM_SYNCHRONIZE, TP_DEVICE_SYNCHRONIZE, TP_MEMCPY_D2D_ASYNC, &
      TP_MEMCPY_D2H_ASYNC, TP_MEMCPY_2D_D2H_ASYNC, TP_MEMCPY_H2D_ASYNC, &
      TP_MEMCPY_DEFAULT_ASYNC, TP_COMMS_START, TP_COMMS_QUERY, TP_CONSTANT
  end enum
end module

module timeprofile_calls
  use timeprofile_c
  use timeprofile_constants, only: TP_OK
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit
  implicit none
  private

  public :: tp_init, tp_init_group, tp_fail_group, tp_finalize, tp_set_metadata, tp_reset
  public :: tp_print_report, tp_print_global, tp_save_report
  public :: tp_start_capture, tp_stop_capture, tp_set_device_sync, tp_last_error, tp_last_status
  public :: time_profile, tp_kinds, tp_scope, tp_guard, tp_figures, tp_global_stats
  public :: tp_wait_begin, tp_wait_new, tp_region_add_bytes
  public :: tp_region, tp_region_begin, tp_region_end, tp_region_stats, tp_loop, tp_here, tp_here_new

  ! A copy shares its timers, and one `free` serves all copies.
  type :: time_profile
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure, non_overridable :: start => profile_start, stop => profile_stop
    procedure, non_overridable :: switch => profile_switch
    procedure, non_overridable :: scope => profile_scope
    procedure, non_overridable, private :: profile_scope_on, scope_on_integer
    generic :: scope_on => profile_scope_on, scope_on_integer
    procedure, non_overridable :: stats => profile_stats, last => profile_last
    procedure, non_overridable :: is_running => profile_is_running
    procedure, non_overridable :: reset => profile_reset, print => profile_print, free => profile_free
    procedure, non_overridable, private :: add_flops_32, add_flops_64, add_bytes_32, add_bytes_64
    generic :: add_flops => add_flops_32, add_flops_64
    generic :: add_bytes => add_bytes_32, add_bytes_64
  end type

  type :: tp_kinds
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: tp_scope
    integer(c_int64_t), private :: open = 0
  contains
    procedure, non_overridable :: switch => scope_switch, close => scope_close
  end type

  ! A worker's task, or a scope on a stream.
  type :: tp_guard
    integer(c_int64_t), private :: open = 0
  contains
    procedure, non_overridable :: close => guard_close
  end type

  type :: tp_region
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure, non_overridable :: begin => region_begin, end => region_end
  end type

  type :: tp_loop
    integer(c_int64_t), private :: open = 0
  contains
    procedure, non_overridable :: start_from => loop_start_from, turn => loop_turn, end => loop_end
  end type

  type :: tp_here
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure, non_overridable :: enter => here_enter, free => here_free
  end type

  interface time_profile
    module procedure new_profile
  end interface
  interface tp_kinds
    module procedure new_kinds
  end interface
  interface tp_scope
    module procedure current_scope
  end interface
  interface tp_region
    module procedure new_region
  end interface
  interface tp_loop
    module procedure new_loop
  end interface
  interface tp_region_add_bytes
    module procedure region_add_bytes_32, region_add_bytes_64
  end interface
  interface tp_set_metadata
    module procedure metadata_text, metadata_real32, metadata_real64
    module procedure metadata_int32, metadata_int64, metadata_logical
  end interface

  abstract interface
    subroutine device_wait() bind(c)
    end subroutine
  end interface

  ! Fortran tells no file or line.
  integer(c_int64_t), parameter :: nowhere = 0
  ! As TP_LONG_FIGURES in timeprofile.h.
  integer(c_int64_t), parameter :: long_figures = 1
  ! As TP_WAITING_ID there.
  integer(c_int), parameter :: waiting_id = -huge(0_c_int)

contains

  ! ---- Runs

  subroutine tp_init(options, status)
    character(*), intent(in), target :: options
    integer, intent(out), optional :: status
    call give(tp_open_run(text(options)), status)
  end subroutine

  ! These two are for the module timeprofile_mpi.
  subroutine tp_fail_group(reason, status)
    character(*), intent(in), target :: reason
    integer, intent(out), optional :: status
    call give(tp_fail_job(text(reason)), status)
  end subroutine

  subroutine tp_init_group(group, options, status)
    type(tp_group), intent(in) :: group
    character(*), intent(in), target :: options
    integer, intent(out), optional :: status
    call give(tp_open_job(group, text(options)), status)
  end subroutine

  subroutine tp_finalize(status)
    integer, intent(out), optional :: status
    call flush_output()
    call give(tp_close_run(), status)
  end subroutine

  subroutine metadata_text(key, value, status)
    character(*), intent(in), target :: key, value
    integer, intent(out), optional :: status
    call give(tp_set_metadata_text_at(text(key), text(value), nowhere), status)
  end subroutine

  subroutine metadata_real32(key, value, status)
    character(*), intent(in), target :: key
    real(c_float), intent(in) :: value
    integer, intent(out), optional :: status
    call give(tp_set_metadata_number_at(text(key), in_fewest_digits(value), nowhere), status)
  end subroutine

  subroutine metadata_real64(key, value, status)
    character(*), intent(in), target :: key
    real(c_double), intent(in) :: value
    integer, intent(out), optional :: status
    call give(tp_set_metadata_number_at(text(key), value, nowhere), status)
  end subroutine

  subroutine metadata_int32(key, value, status)
    character(*), intent(in), target :: key
    integer(c_int32_t), intent(in) :: value
    integer, intent(out), optional :: status
    call give(tp_set_metadata_integer_at(text(key), int(value, c_int64_t), nowhere), status)
  end subroutine

  subroutine metadata_int64(key, value, status)
    character(*), intent(in), target :: key
    integer(c_int64_t), intent(in) :: value
    integer, intent(out), optional :: status
    call give(tp_set_metadata_integer_at(text(key), value, nowhere), status)
  end subroutine

  subroutine metadata_logical(key, value, status)
    character(*), intent(in), target :: key
    logical, intent(in) :: value
    integer, intent(out), optional :: status
    call give(tp_set_metadata_bool_at(text(key), flag(value), nowhere), status)
  end subroutine

  subroutine tp_reset(status)
    integer, intent(out), optional :: status
    call give(c_reset(), status)
  end subroutine

  subroutine tp_print_report(status)
    integer, intent(out), optional :: status
    call flush_output()
    call give(tp_write_report(), status)
  end subroutine

  subroutine tp_print_global(status)
    integer, intent(out), optional :: status
    call flush_output()
    call give(tp_write_global(), status)
  end subroutine

  subroutine tp_save_report(path, status)
    character(*), intent(in), target :: path
    integer, intent(out), optional :: status
    call give(tp_save_report_at(text(path), nowhere), status)
  end subroutine

  subroutine tp_start_capture(status)
    integer, intent(out), optional :: status
    call give(c_start_capture(), status)
  end subroutine

  subroutine tp_stop_capture(status)
    integer, intent(out), optional :: status
    call give(c_stop_capture(), status)
  end subroutine

  subroutine tp_set_device_sync(wait, status)
    procedure(device_wait) :: wait
    integer, intent(out), optional :: status
    call give(c_set_device_sync(c_funloc(wait)), status)
  end subroutine

  function tp_last_error() result(message)
    character(kind=c_char), pointer :: letters(:)
    integer :: length
    character(:), allocatable :: message
    call c_f_pointer(c_last_error(), letters, [huge(0_c_int)])
    length = 0
    do while (letters(length + 1) /= c_null_char)
      length = length + 1
    end do
    allocate (character(length) :: message)
    if (length > 0) message = transfer(letters(:length), message)
  end function

  ! ---- Kinds and profiles

  function new_kinds(top_level, lower_level) result(kinds)
    character(*), intent(in), target :: top_level
    character(*), intent(in), target, optional :: lower_level
    character, target :: blank
    type(tp_kinds) :: kinds
    blank = ' '
    if (present(lower_level)) then
      kinds%handle = tp_kinds_new_at(text(top_level), text(lower_level), nowhere)
    else
      kinds%handle = tp_kinds_new_at(text(top_level), text(blank), nowhere)
    end if
  end function

  function new_profile(name, kinds, local, status) result(profile)
    character(*), intent(in), target :: name
    type(tp_kinds), intent(in), optional :: kinds
    logical, intent(in), optional :: local
    integer, intent(out), optional :: status
    type(time_profile) :: profile
    profile%handle = tp_profile_new_at(text(name), set(kinds), flag(local), nowhere)
    if (present(status)) status = outcome(c_associated(profile%handle))
  end function

  subroutine profile_free(self, status)
    class(time_profile), intent(in) :: self
    integer, intent(out), optional :: status
    call give(tp_profile_free_at(self%handle, nowhere), status)
  end subroutine

  ! In the hot calls, the branch without a status compiles to a jump.
  subroutine profile_start(self, kind, status)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    integer, intent(out), optional :: status
    integer(c_int) :: ignored
    if (present(status)) then
      status = tp_start_at(self%handle, kind, nowhere)
    else
      ignored = tp_start_at(self%handle, kind, nowhere)
    end if
  end subroutine

  subroutine profile_stop(self, kind, status)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    integer, intent(out), optional :: status
    integer(c_int) :: ignored
    if (present(status)) then
      status = tp_stop_at(self%handle, kind, nowhere)
    else
      ignored = tp_stop_at(self%handle, kind, nowhere)
    end if
  end subroutine

  subroutine profile_switch(self, from, to, status)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: from, to
    integer, intent(out), optional :: status
    call give(tp_switch_at(self%handle, from, to, nowhere), status)
  end subroutine

  subroutine add_flops_64(self, kind, flops, status)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    integer(c_int64_t), value :: flops
    integer, intent(out), optional :: status
    call give(tp_add_flops_at(self%handle, kind, max(flops, 0_c_int64_t), nowhere), status)
  end subroutine

  subroutine add_flops_32(self, kind, flops, status)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    integer(c_int32_t), value :: flops
    integer, intent(out), optional :: status
    call add_flops_64(self, kind, int(flops, c_int64_t), status)
  end subroutine

  subroutine add_bytes_64(self, kind, bytes, status)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    integer(c_int64_t), value :: bytes
    integer, intent(out), optional :: status
    call give(tp_add_bytes_at(self%handle, kind, max(bytes, 0_c_int64_t), nowhere), status)
  end subroutine

  subroutine add_bytes_32(self, kind, bytes, status)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    integer(c_int32_t), value :: bytes
    integer, intent(out), optional :: status
    call add_bytes_64(self, kind, int(bytes, c_int64_t), status)
  end subroutine

  function profile_stats(self, kind, status) result(figures)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    integer, intent(out), optional :: status
    type(tp_figures) :: figures
    call give(tp_stats_at(self%handle, kind, figures, long_figures), status)
  end function

  function tp_global_stats(kind, kinds, status) result(figures)
    integer(c_int), value :: kind
    type(tp_kinds), intent(in), optional :: kinds
    integer, intent(out), optional :: status
    type(tp_figures) :: figures
    call give(tp_global_stats_at(set(kinds), kind, figures, long_figures), status)
  end function

  function profile_last(self, kind) result(seconds)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    real(c_double) :: seconds
    seconds = tp_last_at(self%handle, kind, nowhere)
  end function

  function profile_is_running(self, kind) result(runs)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    logical :: runs
    runs = tp_is_running_at(self%handle, kind, nowhere) /= 0
  end function

  subroutine profile_reset(self, status)
    class(time_profile), intent(in) :: self
    integer, intent(out), optional :: status
    call give(tp_profile_reset_at(self%handle, nowhere), status)
  end subroutine

  subroutine profile_print(self, status)
    class(time_profile), intent(in) :: self
    integer, intent(out), optional :: status
    call flush_output()
    call give(tp_write_profile_at(self%handle, nowhere), status)
  end subroutine

  ! ---- Scopes

  function profile_scope(self, kind) result(scope)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    type(tp_scope) :: scope
    scope%open = tp_scope_open_at(self%handle, kind, nowhere)
  end function

  function current_scope(kind, kinds) result(scope)
    integer(c_int), value :: kind
    type(tp_kinds), intent(in), optional :: kinds
    type(tp_scope) :: scope
    scope%open = tp_scope_open_current_at(set(kinds), kind, nowhere)
  end function

  subroutine scope_switch(self, to)
    class(tp_scope), intent(inout) :: self
    integer(c_int), value :: to
    self%open = tp_scope_switch_at(self%open, to, nowhere)
  end subroutine

  subroutine scope_close(self, status)
    class(tp_scope), intent(in) :: self
    integer, intent(out), optional :: status
    integer(c_int) :: ignored
    if (present(status)) then
      status = tp_scope_close(self%open)
    else
      ignored = tp_scope_close(self%open)
    end if
  end subroutine

  function profile_scope_on(self, kind, stream) result(guard)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    type(c_ptr), value :: stream
    type(tp_guard) :: guard
    guard%open = tp_scope_on_at(self%handle, kind, stream, nowhere)
  end function

  ! The streams of CUDA Fortran and OpenACC are integers.
  function scope_on_integer(self, kind, stream) result(guard)
    class(time_profile), intent(in) :: self
    integer(c_int), value :: kind
    integer(c_intptr_t), value :: stream
    type(tp_guard) :: guard
    guard = profile_scope_on(self, kind, transfer(stream, c_null_ptr))
  end function

  subroutine guard_close(self, status)
    class(tp_guard), intent(in) :: self
    integer, intent(out), optional :: status
    call give(tp_guard_close_at(self%open, nowhere), status)
  end subroutine

  ! ---- Regions, loops and workers

  subroutine tp_region_begin(name, id, status)
    character(*), intent(in), target :: name
    integer, intent(in), optional :: id
    integer, intent(out), optional :: status
    call give(tp_region_begin_at(text(name), number(id), nowhere), status)
  end subroutine

  ! A region whose time is waiting for other ranks or threads. tp_region_end closes it.
  subroutine tp_wait_begin(name, status)
    character(*), intent(in), target :: name
    integer, intent(out), optional :: status
    call give(tp_region_begin_at(text(name), waiting_id, nowhere), status)
  end subroutine

  subroutine tp_region_end(name, status)
    character(*), intent(in), target :: name
    integer, intent(out), optional :: status
    call give(tp_region_end_at(text(name), nowhere), status)
  end subroutine

  function new_region(name, id, status) result(region)
    character(*), intent(in), target :: name
    integer, intent(in), optional :: id
    integer, intent(out), optional :: status
    type(tp_region) :: region
    region%handle = tp_region_new_at(text(name), number(id), nowhere)
    if (present(status)) status = outcome(c_associated(region%handle))
  end function

  function tp_wait_new(name, status) result(region)
    character(*), intent(in), target :: name
    integer, intent(out), optional :: status
    type(tp_region) :: region
    region = new_region(name, int(waiting_id), status)
  end function

  subroutine region_begin(self, status)
    class(tp_region), intent(in) :: self
    integer, intent(out), optional :: status
    integer(c_int) :: ignored
    if (present(status)) then
      status = tp_begin_at(self%handle, nowhere)
    else
      ignored = tp_begin_at(self%handle, nowhere)
    end if
  end subroutine

  subroutine region_end(self, status)
    class(tp_region), intent(in) :: self
    integer, intent(out), optional :: status
    integer(c_int) :: ignored
    if (present(status)) then
      status = tp_end_at(self%handle, nowhere)
    else
      ignored = tp_end_at(self%handle, nowhere)
    end if
  end subroutine

  ! The bytes count for the innermost region.
  subroutine region_add_bytes_64(bytes, status)
    integer(c_int64_t), value :: bytes
    integer, intent(out), optional :: status
    call give(c_region_add_bytes(max(bytes, 0_c_int64_t)), status)
  end subroutine

  subroutine region_add_bytes_32(bytes, status)
    integer(c_int32_t), value :: bytes
    integer, intent(out), optional :: status
    call region_add_bytes_64(int(bytes, c_int64_t), status)
  end subroutine

  function tp_region_stats(path, status) result(figures)
    character(*), intent(in), target :: path
    integer, intent(out), optional :: status
    type(tp_figures) :: figures
    call give(tp_region_stats_at(text(path), figures, long_figures), status)
  end function

  function new_loop(name, status) result(loop)
    character(*), intent(in), target :: name
    integer, intent(out), optional :: status
    type(tp_loop) :: loop
    loop%open = tp_loop_begin_at(text(name), nowhere)
    if (present(status)) status = outcome(loop%open /= 0)
  end function

  subroutine loop_start_from(self, turn, status)
    class(tp_loop), intent(in) :: self
    integer, intent(in) :: turn
    integer, intent(out), optional :: status
    call give(tp_loop_start_from_at(self%open, int(max(turn, 0), c_int64_t), nowhere), status)
  end subroutine

  subroutine loop_turn(self, status)
    class(tp_loop), intent(in) :: self
    integer, intent(out), optional :: status
    call give(tp_loop_turn_at(self%open, nowhere), status)
  end subroutine

  subroutine loop_end(self, status)
    class(tp_loop), intent(in) :: self
    integer, intent(out), optional :: status
    call give(tp_guard_close_at(self%open, nowhere), status)
  end subroutine

  function tp_here_new(status) result(here)
    integer, intent(out), optional :: status
    type(tp_here) :: here
    here%handle = tp_here_new_at(nowhere)
    if (present(status)) status = outcome(c_associated(here%handle))
  end function

  function here_enter(self, status) result(guard)
    class(tp_here), intent(in) :: self
    integer, intent(out), optional :: status
    type(tp_guard) :: guard
    guard%open = tp_enter_at(self%handle, nowhere)
    if (present(status)) status = outcome(guard%open /= 0)
  end function

  subroutine here_free(self, status)
    class(tp_here), intent(in) :: self
    integer, intent(out), optional :: status
    call give(tp_here_free_at(self%handle, nowhere), status)
  end subroutine

  ! ---- Arguments and results

  ! Most names end in neither a blank nor c_null_char, and then are not searched. As in C, the text
  ! stops at the first c_null_char.
  function text(string) result(trimmed)
    character(*), intent(in), target :: string
    type(tp_text) :: trimmed
    trimmed%start = c_loc(string)
    trimmed%length = len(string, c_size_t)
    if (trimmed%length > 0) then
      if (iachar(string(trimmed%length:trimmed%length)) <= iachar(' ')) trimmed%length = length_in_c(string)
    end if
  end function

  function length_in_c(string) result(length)
    character(*), intent(in) :: string
    integer :: length
    ! The intrinsic index takes far longer.
    interface
      integer(c_size_t) function strnlen(letters, most) bind(c)
        import
        character(kind=c_char), intent(in) :: letters(*)
        integer(c_size_t), value :: most
      end function
    end interface
    length = len_trim(string(:strnlen(string, len(string, c_size_t))))
  end function

  ! So that 0.1 is shown as 0.1, and not as 0.10000000149011612.
  function in_fewest_digits(value) result(wide)
    real(c_float), intent(in) :: value
    real(c_double) :: wide
    real(c_float) :: back
    character(32) :: written
    integer :: decimals
    do decimals = 0, 8
      write (written, '(es32.'//achar(iachar('0') + decimals)//')') value
      read (written, *) wide
      ! Rounded up past the largest real, it would overflow, which a program may trap.
      if (transfer(abs(wide), 0_c_int64_t) > transfer(real(huge(value), c_double), 0_c_int64_t)) cycle
      back = real(wide, c_float)
      if (transfer(back, 0_c_int32_t) == transfer(value, 0_c_int32_t)) return
    end do
    wide = value
  end function

  function number(id) result(given)
    integer, intent(in), optional :: id
    integer(c_int) :: given
    given = -1
    if (present(id)) given = int(id, c_int)
  end function

  function flag(value) result(given)
    logical, intent(in), optional :: value
    integer(c_int) :: given
    given = 0
    if (present(value)) given = merge(1_c_int, 0_c_int, value)
  end function

  function set(kinds) result(handle)
    type(tp_kinds), intent(in), optional :: kinds
    type(c_ptr) :: handle
    handle = c_null_ptr
    if (present(kinds)) handle = kinds%handle
  end function

  function outcome(is_made) result(status)
    logical, intent(in) :: is_made
    integer :: status
    status = TP_OK
    if (.not. is_made) status = tp_last_status()
  end function

  subroutine give(code, status)
    integer(c_int), value :: code
    integer, intent(out), optional :: status
    if (present(status)) status = code
  end subroutine

  ! So that a table does not overtake what the program has printed.
  subroutine flush_output()
    integer :: ignored
    flush (output_unit, iostat=ignored)
    flush (error_unit, iostat=ignored)
  end subroutine
end module

! The one to use.
module timeprofile
  use timeprofile_constants
  use timeprofile_calls
end module
