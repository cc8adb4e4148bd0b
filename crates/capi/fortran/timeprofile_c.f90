! What timeprofile.h declares, for the modules timeprofile and timeprofile_mpi. Use those.
module timeprofile_c
  use, intrinsic :: iso_c_binding
  implicit none

  type, bind(c) :: tp_text
    type(c_ptr) :: start
    integer(c_size_t) :: length
  end type

  type, bind(c) :: tp_figures
    integer(c_int64_t) :: count
    real(c_double) :: total, self_time, elapsed
    real(c_double) :: min, max, mean, stddev, median, p90, p99
    real(c_double) :: device_time
    real(c_double) :: flops, bytes
    real(c_double) :: wall, waiting
  end type

  type, bind(c) :: tp_group
    integer(c_int) :: comm = 0, rank = 0, ranks = 0, world_rank = 0, world_ranks = 0, is_inter = 0
    type(c_funptr) :: is_alive = c_null_funptr, least = c_null_funptr
    type(c_funptr) :: begin_barrier = c_null_funptr, is_done = c_null_funptr
    type(c_funptr) :: send = c_null_funptr, probe = c_null_funptr, receive = c_null_funptr
    type(c_funptr) :: release = c_null_funptr
  end type

  interface
    integer(c_int) function tp_open_run(options) bind(c)
      import
      type(tp_text), value :: options
    end function
    integer(c_int) function tp_open_job(group, options) bind(c)
      import
      type(tp_group), intent(in) :: group
      type(tp_text), value :: options
    end function
    integer(c_int) function tp_fail_job(reason) bind(c)
      import
      type(tp_text), value :: reason
    end function
    integer(c_int) function tp_close_run() bind(c)
      import
    end function
    integer(c_int) function tp_set_metadata_text_at(key, value, at) bind(c)
      import
      type(tp_text), value :: key, value
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_set_metadata_number_at(key, value, at) bind(c)
      import
      type(tp_text), value :: key
      real(c_double), value :: value
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_set_metadata_integer_at(key, value, at) bind(c)
      import
      type(tp_text), value :: key
      integer(c_int64_t), value :: value, at
    end function
    integer(c_int) function tp_set_metadata_bool_at(key, value, at) bind(c)
      import
      type(tp_text), value :: key
      integer(c_int), value :: value
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function c_reset() bind(c, name='tp_reset')
      import
    end function
    integer(c_int) function tp_write_report() bind(c)
      import
    end function
    integer(c_int) function tp_save_report_at(path, at) bind(c)
      import
      type(tp_text), value :: path
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function c_start_capture() bind(c, name='tp_start_capture')
      import
    end function
    integer(c_int) function c_stop_capture() bind(c, name='tp_stop_capture')
      import
    end function
    integer(c_int) function c_set_device_sync(wait) bind(c, name='tp_set_device_sync')
      import
      type(c_funptr), value :: wait
    end function
    type(c_ptr) function c_last_error() bind(c, name='tp_last_error')
      import
    end function
    integer(c_int) function tp_last_status() bind(c)
      import
    end function
    type(c_ptr) function tp_kinds_new_at(top_level, lower_level, at) bind(c)
      import
      type(tp_text), value :: top_level, lower_level
      integer(c_int64_t), value :: at
    end function
    type(c_ptr) function tp_profile_new_at(name, kinds, is_local, at) bind(c)
      import
      type(tp_text), value :: name
      type(c_ptr), value :: kinds
      integer(c_int), value :: is_local
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_profile_free_at(profile, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_start_at(profile, kind, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int), value :: kind
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_stop_at(profile, kind, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int), value :: kind
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_switch_at(profile, from, to, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int), value :: from, to
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_add_flops_at(profile, kind, flops, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int), value :: kind
      integer(c_int64_t), value :: flops, at
    end function
    integer(c_int) function tp_add_bytes_at(profile, kind, bytes, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int), value :: kind
      integer(c_int64_t), value :: bytes, at
    end function
    integer(c_int) function tp_stats_at(profile, kind, figures, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int), value :: kind
      type(tp_figures), intent(out) :: figures
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_global_stats_at(kinds, kind, figures, at) bind(c)
      import
      type(c_ptr), value :: kinds
      integer(c_int), value :: kind
      type(tp_figures), intent(out) :: figures
      integer(c_int64_t), value :: at
    end function
    real(c_double) function tp_last_at(profile, kind, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int), value :: kind
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_is_running_at(profile, kind, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int), value :: kind
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_profile_reset_at(profile, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_write_profile_at(profile, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_write_global() bind(c)
      import
    end function
    integer(c_int64_t) function tp_scope_open_at(profile, kind, at) bind(c)
      import
      type(c_ptr), value :: profile
      integer(c_int), value :: kind
      integer(c_int64_t), value :: at
    end function
    integer(c_int64_t) function tp_scope_open_current_at(kinds, kind, at) bind(c)
      import
      type(c_ptr), value :: kinds
      integer(c_int), value :: kind
      integer(c_int64_t), value :: at
    end function
    integer(c_int64_t) function tp_scope_switch_at(scope, to, at) bind(c)
      import
      integer(c_int64_t), value :: scope, at
      integer(c_int), value :: to
    end function
    integer(c_int) function tp_scope_close(scope) bind(c)
      import
      integer(c_int64_t), value :: scope
    end function
    integer(c_int64_t) function tp_scope_on_at(profile, kind, stream, at) bind(c)
      import
      type(c_ptr), value :: profile, stream
      integer(c_int), value :: kind
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_region_begin_at(name, id, at) bind(c)
      import
      type(tp_text), value :: name
      integer(c_int), value :: id
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_region_end_at(name, at) bind(c)
      import
      type(tp_text), value :: name
      integer(c_int64_t), value :: at
    end function
    type(c_ptr) function tp_region_new_at(name, id, at) bind(c)
      import
      type(tp_text), value :: name
      integer(c_int), value :: id
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_begin_at(region, at) bind(c)
      import
      type(c_ptr), value :: region
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_end_at(region, at) bind(c)
      import
      type(c_ptr), value :: region
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_region_stats_at(path, figures, at) bind(c)
      import
      type(tp_text), value :: path
      type(tp_figures), intent(out) :: figures
      integer(c_int64_t), value :: at
    end function
    integer(c_int64_t) function tp_loop_begin_at(name, at) bind(c)
      import
      type(tp_text), value :: name
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function c_region_add_bytes(bytes) bind(c, name='tp_region_add_bytes')
      import
      integer(c_int64_t), value :: bytes
    end function
    integer(c_int) function tp_loop_start_from_at(guard, turn, at) bind(c)
      import
      integer(c_int64_t), value :: guard, turn, at
    end function
    integer(c_int) function tp_loop_turn_at(guard, at) bind(c)
      import
      integer(c_int64_t), value :: guard, at
    end function
    type(c_ptr) function tp_here_new_at(at) bind(c)
      import
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_here_free_at(here, at) bind(c)
      import
      type(c_ptr), value :: here
      integer(c_int64_t), value :: at
    end function
    integer(c_int64_t) function tp_enter_at(here, at) bind(c)
      import
      type(c_ptr), value :: here
      integer(c_int64_t), value :: at
    end function
    integer(c_int) function tp_guard_close_at(guard, at) bind(c)
      import
      integer(c_int64_t), value :: guard, at
    end function
  end interface
end module
