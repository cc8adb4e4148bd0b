/* timeprofile for C99. The manual's page c-and-fortran.md explains it.
 *
 * Any thread may make any call. A call that is refused changes nothing, returns a code, and is
 * listed in the report. Names are UTF-8, and are copied. Times are in seconds.
 *
 * Define TIMEPROFILE_DISABLE to compile all calls out. The library is then not needed, and
 * TIMEPROFILE_ENABLED is 0 in place of 1. */
#ifndef TIMEPROFILE_H
#define TIMEPROFILE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Types ---------------------------------------------------------------------------------- */

typedef int tp_status;
enum {
  TP_OK,
  TP_ALREADY_RUNNING, /* The kind was started, and still runs. */
  TP_NOT_STARTED,     /* The kind or the scope is not open. */
  TP_WRONG_THREAD,    /* Another thread opened it. */
  TP_STILL_RUNNING,   /* A kind runs, so TOTAL cannot stop and its profile cannot be reset. */
  TP_WRONG_REGION,    /* That is not the innermost region, or no begin opened it. */
  TP_BAD_HANDLE,      /* It is null, freed, or none of this library's. */
  TP_BAD_KIND,        /* It is out of range, or a label is empty or taken. */
  TP_BAD_TEXT,        /* It is null, or not UTF-8. */
  TP_PAST_LIMIT,
  TP_FINALIZED,       /* The call came after tp_finalize. */
  TP_RUN_FAILED,      /* An option is wrong, or a run or a file has failed. This is also printed. */
  TP_NOT_BUILT_IN,
  TP_INTERRUPTING,    /* A signal handler or an allocator interrupted the library on this thread. */
  TP_INTERNAL_ERROR
};

/* The built-in kinds. TP_TOTAL goes with kinds of your own too. */
enum {
  TP_TOTAL = -1,
  TP_H2D, TP_D2H, TP_INIT, TP_PREAMBLE, TP_COMPUTE, TP_COMMS, TP_EPILOGUE, TP_FREE, TP_IO,
  TP_CHRONO, TP_EIGEN, TP_EIGEN_LU, TP_EIGEN_EV, TP_EIGEN_QR, TP_ARPACK, TP_HOST_COMPUTE,
  TP_TRAINING,
  /* Lower-level kinds. */
  TP_PACK_KERNEL, TP_DSLASH_KERNEL, TP_GATHER, TP_SCATTER, TP_LAUNCH_KERNEL, TP_EVENT_RECORD,
  TP_EVENT_QUERY, TP_STREAM_WAIT_EVENT, TP_FUNC_SET_ATTRIBUTE, TP_EVENT_SYNCHRONIZE,
  TP_STREAM_SYNCHRONIZE, TP_DEVICE_SYNCHRONIZE, TP_MEMCPY_D2D_ASYNC, TP_MEMCPY_D2H_ASYNC,
  TP_MEMCPY_2D_D2H_ASYNC, TP_MEMCPY_H2D_ASYNC, TP_MEMCPY_DEFAULT_ASYNC, TP_COMMS_START,
  TP_COMMS_QUERY, TP_CONSTANT
};

/* Handles. They are checked at each call, and point nowhere. */
typedef struct tp_profile tp_profile;
typedef struct tp_kinds tp_kinds;
typedef struct tp_region tp_region;
typedef struct tp_here tp_here;

/* Something open, which the same thread closes once. Zero is nothing, and may be closed too. */
typedef uint64_t tp_scope;
typedef uint64_t tp_guard;
typedef uint64_t tp_span;

/* A figure that does not exist, such as the mean of no intervals, is zero. */
typedef struct tp_figures {
  int64_t count;
  double total, self_time, elapsed;
  double min, max, mean, stddev, median, p90, p99;
  double device_time;
  double flops, bytes;
  double wall, waiting;
} tp_figures;

/* Tells the library that tp_figures has its last two fields, which it lacked in 0.2.0. */
#define TP_LONG_FIGURES 1u

typedef void (*tp_wait)(void);

/* ---- Calls ---------------------------------------------------------------------------------- */

/* Runs. These are functions, further down: Python.h has members of their names.
 *
 *   tp_status tp_init(const char *options);      tp_status tp_finalize(void);
 *   tp_status tp_print_report(void);             tp_status tp_print_global(void);
 *   tp_status tp_reset(void);                    tp_status tp_set_device_sync(tp_wait wait);
 *   tp_status tp_start_capture(void);            tp_status tp_stop_capture(void);
 *
 * These tell of this thread's latest refusal. The text lasts until its next, and is empty at first.
 *
 *   const char *tp_last_error(void);             tp_status tp_last_status(void);
 *
 * The other calls are macros, so that a refusal knows its file and line. Each returns a tp_status,
 * unless it makes or opens something: then it returns that, or zero. */
#define tp_save_report(path) tp_save_report_at(tp_text_of(path), TP_PLACE)
#define tp_set_metadata_text(key, value) \
  tp_set_metadata_text_at(tp_text_of(key), tp_text_of(value), TP_PLACE)
#define tp_set_metadata_number(key, value) tp_set_metadata_number_at(tp_text_of(key), value, TP_PLACE)
#define tp_set_metadata_integer(key, value) \
  tp_set_metadata_integer_at(tp_text_of(key), value, TP_PLACE)
#define tp_set_metadata_bool(key, value) tp_set_metadata_bool_at(tp_text_of(key), value, TP_PLACE)

/* Profiles. A local one stays out of the global timers. A freed one's figures stay in the report. */
#define tp_profile_new(name) tp_profile_with_kinds(name, NULL)
#define tp_profile_local(name) tp_profile_local_with_kinds(name, NULL)
#define tp_profile_free(profile) tp_profile_free_at(profile, TP_PLACE)
#define tp_profile_reset(profile) tp_profile_reset_at(profile, TP_PLACE)

/* Kinds of your own, from labels between commas: tp_kinds_new("assemble,solve", "quadrature").
 * They are numbered from 0 in that order, and are never freed. NULL means the built-in ones, so
 * a refusal gives a handle that is not zero, but is refused in turn. */
#define tp_kinds_new(top_level, lower_level) \
  tp_kinds_new_at(tp_text_of(top_level), tp_text_of(lower_level), TP_PLACE)
#define tp_profile_with_kinds(name, kinds) tp_profile_new_at(tp_text_of(name), kinds, 0, TP_PLACE)
#define tp_profile_local_with_kinds(name, kinds) \
  tp_profile_new_at(tp_text_of(name), kinds, 1, TP_PLACE)

#define tp_start(profile, kind) tp_start_quickly(profile, kind, TP_PLACE)
#define tp_stop(profile, kind) tp_stop_quickly(profile, kind, TP_PLACE)
#define tp_switch(profile, from, to) tp_switch_at(profile, from, to, TP_PLACE)
#define tp_add_flops(profile, kind, flops) tp_add_flops_at(profile, kind, flops, TP_PLACE)
#define tp_add_bytes(profile, kind, bytes) tp_add_bytes_at(profile, kind, bytes, TP_PLACE)

/* A scope may open a kind that runs already. tp_scope_close(scope) closes it. The current profile
 * is that of this thread's latest open timer of those kinds. A switch returns the new scope. */
#define tp_scope_open(profile, kind) tp_scope_open_quickly(profile, kind, TP_PLACE)
#define tp_scope_open_current(kinds, kind) tp_scope_open_current_at(kinds, kind, TP_PLACE)
#define tp_scope_switch(scope, to) tp_scope_switch_at(scope, to, TP_PLACE)

/* A scope that also times a cudaStream_t or CUstream, which must outlive it. Its context must not
 * be destroyed or reset while the library is in use. */
#define tp_scope_on(profile, kind, stream) tp_scope_on_at(profile, kind, stream, TP_PLACE)
#define tp_scope_on_close(guard) tp_guard_close_at(guard, TP_PLACE)

/* Questions. tp_last and tp_is_running are about this thread, and return their answers. */
#define tp_stats(profile, kind, figures) tp_stats_at(profile, kind, figures, TP_PLACE | TP_LONG_FIGURES)
#define tp_global_stats(kinds, kind, figures) \
  tp_global_stats_at(kinds, kind, figures, TP_PLACE | TP_LONG_FIGURES)
#define tp_region_stats(path, figures) \
  tp_region_stats_at(tp_text_of(path), figures, TP_PLACE | TP_LONG_FIGURES)
#define tp_last(profile, kind) tp_last_at(profile, kind, TP_PLACE)
#define tp_is_running(profile, kind) tp_is_running_at(profile, kind, TP_PLACE)
#define tp_print(profile) (tp_flush(), tp_write_profile_at(profile, TP_PLACE))

/* Regions by name. An id picks the colour and the CrayPat region; a negative one is none. */
#define tp_region_begin(name) tp_region_begin_with_id(-1, name)
#define tp_region_begin_with_id(id, name) tp_region_begin_at(tp_text_of(name), id, TP_PLACE)
#define tp_region_end(name) tp_region_end_at(tp_text_of(name), TP_PLACE)

/* The same by handle, which is quicker. A name gives the same handle each time, never to be freed. */
#define tp_region_new(name) tp_region_new_with_id(-1, name)
#define tp_region_new_with_id(id, name) tp_region_new_at(tp_text_of(name), id, TP_PLACE)
#define tp_begin(region) tp_begin_quickly(region, TP_PLACE)
#define tp_end(region) tp_end_quickly(region, TP_PLACE)

/* Regions whose time is waiting for other ranks or threads. They end as any other. */
#define TP_WAITING_ID (-2147483647)
#define tp_wait_begin(name) tp_region_begin_with_id(TP_WAITING_ID, name)
#define tp_wait_new(name) tp_region_new_with_id(TP_WAITING_ID, name)

/* A loop is a region with the child "iteration". Call tp_loop_turn first in each turn. Turns are
   numbered from 0, or after a restart from the number that tp_loop_start_from is given. */
#define tp_loop_start_from(guard, turn) tp_loop_start_from_at(guard, turn, TP_PLACE)
#define tp_loop_begin(name) tp_loop_begin_at(tp_text_of(name), TP_PLACE)
#define tp_loop_turn(guard) tp_loop_turn_at(guard, TP_PLACE)
#define tp_loop_end(guard) tp_guard_close_at(guard, TP_PLACE)

/* This thread's regions and current profile. From tp_enter to tp_leave, any thread works there. */
#define tp_here_new() tp_here_new_at(TP_PLACE)
#define tp_here_free(here) tp_here_free_at(here, TP_PLACE)
#define tp_enter(here) tp_enter_at(here, TP_PLACE)
#define tp_leave(guard) tp_guard_close_at(guard, TP_PLACE)

/* ---- What the library exports --------------------------------------------------------------- */

/* A file and a line in one word. A line past 32767 is left out. The file's name must stay loaded
 * while a timer that was started there runs. */
typedef uint64_t tp_place;
#define TP_PLACE tp_place_of(__FILE__, __LINE__)

static inline tp_place tp_place_of(const char *file, int line) {
#if defined(__linux__) || defined(__APPLE__) || defined(_WIN32)
  /* These load programs below 2^48. */
  return ((uint64_t)(uintptr_t)file << 16) + (line > 0 && line < 32768 ? 2 * (uint64_t)line : 0);
#else
  return (void)file, (void)line, 0;
#endif
}

/* It needs no zero at its end. */
typedef struct tp_text {
  const char *start;
  size_t length;
} tp_text;

static inline tp_text tp_text_of(const char *string) {
  tp_text text;
  text.start = string;
  text.length = string ? strlen(string) : 0;
  return text;
}

/* What a run needs of MPI. timeprofile_mpi.h fills it in. Handles are Fortran's, and
 * world_ranks is 0 if there is no MPI_COMM_WORLD. */
typedef struct tp_group {
  int comm, rank, ranks, world_rank, world_ranks, is_inter;
  int (*is_alive)(void);
  int64_t (*least)(int comm, int64_t value);
  int (*begin_barrier)(int comm);
  int (*is_done)(int request);
  void (*send)(int comm, int to, const void *bytes, int length);
  int (*probe)(int comm, int from);
  void (*receive)(int comm, int from, void *bytes, int length);
  void (*release)(int comm);
} tp_group;

/* TP_OR has the body of a function that is compiled out. */
#ifdef TIMEPROFILE_DISABLE
#ifndef TP_API
#define TP_API static inline
#endif
#define TP_OR(...) { __VA_ARGS__; }
#define TIMEPROFILE_ENABLED 0
#define tp_flush() ((void)0)

/* Whoever sets the variable expects a report, and should learn why there is none. */
static inline tp_status tp_open_nothing(void) {
  const char *options = getenv("TIMEPROFILE");
  if (options && *options) fputs("timeprofile: TIMEPROFILE is set, but this program was built without timing\n", stderr);
  return TP_OK;
}
#else
#define TP_OR(...) ;
#define TIMEPROFILE_ENABLED 1

/* So that a table does not overtake what the program has printed. If another thread has the stream,
 * we do not wait for it: it may never let go. Strict C hides these two functions. */
#if !defined(__cplusplus) && (!defined(_POSIX_C_SOURCE) || _POSIX_C_SOURCE < 199506L)
int(ftrylockfile)(FILE *stream);
void(funlockfile)(FILE *stream);
#endif
static inline void tp_flush(void) {
  if (ftrylockfile(stdout) == 0) fflush(stdout), funlockfile(stdout);
}

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 6
#define TP_API __attribute__((noplt))
#else
#define TP_API
#endif
#endif
#define TP_OR_ZERO TP_OR(return 0)
#define TP_OR_NULL TP_OR(return NULL)
#define TP_OR_WARN TP_OR(return tp_open_nothing())
#define TP_OR_EMPTY TP_OR(if (figures) memset(figures, 0, sizeof *figures); return 0)

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

TP_API tp_status tp_open_run(tp_text options) TP_OR_WARN
TP_API tp_status tp_open_job(const tp_group *group, tp_text options) TP_OR_WARN
TP_API tp_status tp_fail_job(tp_text reason) TP_OR_ZERO
TP_API tp_status tp_close_run(void) TP_OR_ZERO
TP_API tp_status tp_set_metadata_text_at(tp_text key, tp_text value, tp_place at) TP_OR_ZERO
TP_API tp_status tp_set_metadata_number_at(tp_text key, double value, tp_place at) TP_OR_ZERO
TP_API tp_status tp_set_metadata_integer_at(tp_text key, int64_t value, tp_place at) TP_OR_ZERO
TP_API tp_status tp_set_metadata_bool_at(tp_text key, int value, tp_place at) TP_OR_ZERO
TP_API tp_status tp_reset(void) TP_OR_ZERO
TP_API tp_status tp_write_report(void) TP_OR_ZERO
TP_API tp_status tp_save_report_at(tp_text path, tp_place at) TP_OR_ZERO
TP_API tp_status tp_start_capture(void) TP_OR_ZERO
TP_API tp_status tp_stop_capture(void) TP_OR_ZERO
TP_API tp_status tp_set_device_sync(tp_wait wait) TP_OR_ZERO
TP_API const char *tp_last_error(void) TP_OR(return "")
TP_API tp_status tp_last_status(void) TP_OR_ZERO

TP_API tp_kinds *tp_kinds_new_at(tp_text top_level, tp_text lower_level, tp_place at) TP_OR_NULL
TP_API tp_profile *tp_profile_new_at(tp_text name, tp_kinds *kinds, int is_local, tp_place at)
  TP_OR_NULL
TP_API tp_status tp_profile_free_at(tp_profile *profile, tp_place at) TP_OR_ZERO
TP_API tp_status tp_start_at(tp_profile *profile, int kind, tp_place at) TP_OR_ZERO
TP_API tp_status tp_stop_at(tp_profile *profile, int kind, tp_place at) TP_OR_ZERO
TP_API tp_status tp_switch_at(tp_profile *profile, int from, int to, tp_place at) TP_OR_ZERO
TP_API tp_status tp_add_flops_at(tp_profile *profile, int kind, uint64_t flops, tp_place at)
  TP_OR_ZERO
TP_API tp_status tp_add_bytes_at(tp_profile *profile, int kind, uint64_t bytes, tp_place at)
  TP_OR_ZERO
TP_API tp_status tp_stats_at(tp_profile *profile, int kind, tp_figures *figures, tp_place at)
  TP_OR_EMPTY
TP_API tp_status tp_global_stats_at(tp_kinds *kinds, int kind, tp_figures *figures, tp_place at)
  TP_OR_EMPTY
TP_API double tp_last_at(tp_profile *profile, int kind, tp_place at) TP_OR_ZERO
TP_API int tp_is_running_at(tp_profile *profile, int kind, tp_place at) TP_OR_ZERO
TP_API tp_status tp_profile_reset_at(tp_profile *profile, tp_place at) TP_OR_ZERO
TP_API tp_status tp_write_profile_at(tp_profile *profile, tp_place at) TP_OR_ZERO
TP_API tp_status tp_write_global(void) TP_OR_ZERO
TP_API tp_scope tp_scope_open_at(tp_profile *profile, int kind, tp_place at) TP_OR_ZERO
TP_API tp_scope tp_scope_open_current_at(tp_kinds *kinds, int kind, tp_place at) TP_OR_ZERO
TP_API tp_scope tp_scope_switch_at(tp_scope scope, int to, tp_place at) TP_OR_ZERO
TP_API tp_status tp_scope_close(tp_scope scope) TP_OR_ZERO
TP_API tp_guard tp_scope_on_at(tp_profile *profile, int kind, void *stream, tp_place at) TP_OR_ZERO

TP_API tp_status tp_region_begin_at(tp_text name, int id, tp_place at) TP_OR_ZERO
TP_API tp_status tp_region_end_at(tp_text name, tp_place at) TP_OR_ZERO
TP_API tp_region *tp_region_new_at(tp_text name, int id, tp_place at) TP_OR_NULL
TP_API tp_status tp_begin_at(tp_region *region, tp_place at) TP_OR_ZERO
TP_API tp_status tp_end_at(tp_region *region, tp_place at) TP_OR_ZERO
TP_API tp_span tp_span_open_at(tp_region *region, tp_place at) TP_OR_ZERO
TP_API tp_span tp_span_open_name_at(tp_text name, int id, tp_place at) TP_OR_ZERO
TP_API void tp_span_close(tp_span span) TP_OR(return)
TP_API tp_status tp_region_stats_at(tp_text path, tp_figures *figures, tp_place at) TP_OR_EMPTY
TP_API tp_guard tp_loop_begin_at(tp_text name, tp_place at) TP_OR_ZERO
/* Counts bytes for the innermost region, which gives its row a rate. */
TP_API tp_status tp_region_add_bytes(uint64_t bytes) TP_OR_ZERO
TP_API tp_status tp_loop_start_from_at(tp_guard guard, uint64_t turn, tp_place at) TP_OR_ZERO
TP_API tp_status tp_loop_turn_at(tp_guard guard, tp_place at) TP_OR_ZERO
TP_API tp_here *tp_here_new_at(tp_place at) TP_OR_NULL
TP_API tp_status tp_here_free_at(tp_here *here, tp_place at) TP_OR_ZERO
TP_API tp_guard tp_enter_at(tp_here *here, tp_place at) TP_OR_ZERO
TP_API tp_status tp_guard_close_at(tp_guard guard, tp_place at) TP_OR_ZERO

/* The commonest calls again, for a caller that has read tp_thread itself. That saves a cache line, on which
 * all others wait. Only an executable does so: a shared library that did might fail to load with dlopen.
 * CMake and pkg-config define TP_LINKS_THREAD, since only our own libraries export that variable. */
typedef const struct tp_opaque *tp_state;
TP_API tp_status tp_start_by(tp_profile *profile, int kind, tp_place at, tp_state thread) TP_OR_ZERO
TP_API tp_status tp_stop_by(tp_profile *profile, int kind, tp_place at, tp_state thread) TP_OR_ZERO
TP_API tp_scope tp_scope_open_by(tp_profile *profile, int kind, tp_place at, tp_state thread) TP_OR_ZERO
TP_API tp_status tp_scope_close_by(tp_scope scope, tp_state thread) TP_OR_ZERO
TP_API tp_status tp_begin_by(tp_region *region, tp_place at, tp_state thread) TP_OR_ZERO
TP_API tp_status tp_end_by(tp_region *region, tp_place at, tp_state thread) TP_OR_ZERO
TP_API tp_span tp_span_open_by(tp_region *region, tp_place at, tp_state thread) TP_OR_ZERO
TP_API void tp_span_close_by(tp_span span, tp_state thread) TP_OR(return)

#if TIMEPROFILE_ENABLED && defined(TP_LINKS_THREAD) && defined(__x86_64__) && defined(__LP64__) && defined(__linux__) && \
    defined(__GNUC__) && (defined(__PIE__) || !defined(__PIC__)) && !defined(__CUDACC__) && !defined(__HIP__)
/* From a plain declaration, a compiler may keep the address while a fibre moves to another thread.
 * Here it can keep only the offset, which is the same in all threads. */
static inline tp_state tp_read_thread(void) {
  long offset;
  tp_state thread;
  __asm__("{movq tp_thread@gottpoff(%%rip), %0|mov %0, qword ptr [rip + tp_thread@gottpoff]}" : "=r"(offset));
  __asm__ __volatile__("{movq %%fs:(%1), %0|mov %0, qword ptr fs:[%1]}" : "=r"(thread) : "r"(offset) : "memory");
  return thread;
}
#define TP_EITHER(with_thread, without, ...) with_thread(__VA_ARGS__, tp_read_thread())
#else
#define TP_EITHER(with_thread, without, ...) without(__VA_ARGS__)
#endif

/* For a library that times a program on its behalf, as the hooks for MPI and OpenMP do.
 *
 * A default run takes its options from TIMEPROFILE. It gives way to a run that the program opens,
 * and is not opened or closed once the program has had one. With a group, which may be NULL, both
 * calls are collective, so the ranks first agree that none has had its own. tp_abort_run writes this
 * process's part of any run. A call whose place is TP_QUIETLY is refused without a trace. */
#define TP_QUIETLY ((tp_place)2)
TP_API tp_status tp_open_default_run(const tp_group *group) TP_OR_ZERO
TP_API tp_status tp_close_default_run(void) TP_OR_ZERO
TP_API int tp_has_own_run(void) TP_OR_ZERO
TP_API tp_status tp_abort_run(void) TP_OR_ZERO

/* tp_region_add_bytes and tp_span_close, for less than the price of both. */
TP_API void tp_span_close_with_bytes(tp_span span, uint64_t bytes) TP_OR(return)

/* A team is a span and a `here` in one, in the caller's memory. These calls are quiet, and check
 * nothing: threads may join a team only while it is open, and the thread that opens or joins must
 * close or leave exactly once. */
typedef struct tp_team { uint64_t opaque[16]; } tp_team;
typedef struct tp_share { uint64_t opaque[4]; } tp_share;
TP_API void tp_team_open(tp_team *team, tp_region *region) TP_OR(return)
TP_API void tp_team_close(tp_team *team) TP_OR(return)
TP_API void tp_team_join(tp_team *team, tp_share *share) TP_OR(return)
TP_API void tp_team_leave(tp_share *share) TP_OR(return)

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

/* These are functions, so that tp_thread is read after their arguments. */
static inline tp_status tp_start_quickly(tp_profile *profile, int kind, tp_place at) {
  return TP_EITHER(tp_start_by, tp_start_at, profile, kind, at);
}
static inline tp_status tp_stop_quickly(tp_profile *profile, int kind, tp_place at) {
  return TP_EITHER(tp_stop_by, tp_stop_at, profile, kind, at);
}
static inline tp_scope tp_scope_open_quickly(tp_profile *profile, int kind, tp_place at) {
  return TP_EITHER(tp_scope_open_by, tp_scope_open_at, profile, kind, at);
}
static inline tp_status tp_scope_close_quickly(tp_scope scope) {
  return TP_EITHER(tp_scope_close_by, tp_scope_close, scope);
}
static inline tp_status tp_begin_quickly(tp_region *region, tp_place at) {
  return TP_EITHER(tp_begin_by, tp_begin_at, region, at);
}
static inline tp_status tp_end_quickly(tp_region *region, tp_place at) {
  return TP_EITHER(tp_end_by, tp_end_at, region, at);
}
static inline tp_span tp_span_open_quickly(tp_region *region, tp_place at) {
  return TP_EITHER(tp_span_open_by, tp_span_open_at, region, at);
}
static inline void tp_span_close_quickly(tp_span span) {
  TP_EITHER(tp_span_close_by, tp_span_close, span);
}
#define tp_scope_close(scope) tp_scope_close_quickly(scope)

static inline tp_status tp_init(const char *options) { return tp_open_run(tp_text_of(options)); }
static inline tp_status tp_finalize(void) { return tp_flush(), tp_close_run(); }
static inline tp_status tp_print_report(void) { return tp_flush(), tp_write_report(); }
static inline tp_status tp_print_global(void) { return tp_flush(), tp_write_global(); }

#ifdef __cplusplus
}
#endif
#endif
