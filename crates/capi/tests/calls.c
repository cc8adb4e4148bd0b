/* Each call from C, with right and with wrong arguments. `run` checks the report that it leaves. */
#include <pthread.h>

#include <timeprofile.h>

#include "check.h"

static tp_figures figures;
static tp_profile *cg;

static int64_t calls(tp_profile *profile, int kind) {
  CHECK(tp_stats(profile, kind, &figures) == TP_OK);
  return figures.count;
}

static int64_t region_calls(const char *path) {
  CHECK(tp_region_stats(path, &figures) == TP_OK);
  return figures.count;
}

static void on_another_thread(void *(*work)(void *), void *argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, work, argument) == 0 && pthread_join(thread, NULL) == 0);
}

/* Three times, so that the hot path runs as well as the one that learns. */
#define THRICE for (int time = 0; time < 3; time++)

static void kinds_nest_switch_and_count(void) {
  THRICE {
    CHECK(tp_start(cg, TP_TOTAL) == TP_OK && tp_start(cg, TP_INIT) == TP_OK);
    CHECK(tp_switch(cg, TP_INIT, TP_COMPUTE) == TP_OK && tp_is_running(cg, TP_COMPUTE));
    CHECK(tp_add_flops(cg, TP_COMPUTE, 5) == TP_OK && tp_add_bytes(cg, TP_COMPUTE, 7) == TP_OK);
    const tp_scope again = tp_scope_open(cg, TP_COMPUTE), comms = tp_scope_open_current(NULL, TP_COMMS);
    CHECK(tp_scope_close(tp_scope_switch(comms, TP_CONSTANT)) == TP_OK && tp_scope_close(again) == TP_OK);
    CHECK(tp_stop(cg, TP_COMPUTE) == TP_OK && tp_stop(cg, TP_TOTAL) == TP_OK);
  }
  CHECK(calls(cg, TP_COMMS) == 3 && calls(cg, TP_CONSTANT) == 3 && calls(cg, TP_TOTAL) == 3);
  CHECK(calls(cg, TP_COMPUTE) == 3 && figures.flops == 15 && figures.bytes == 21);
  CHECK(0 < figures.self_time && figures.self_time < figures.total && figures.min <= figures.mean);
  CHECK(0 < tp_last(cg, TP_COMPUTE) && tp_last(cg, TP_COMPUTE) <= figures.max && !tp_is_running(cg, TP_COMPUTE));

  tp_profile *local = tp_profile_local("local");
  CHECK(tp_start(local, TP_COMPUTE) == TP_OK && tp_stop(local, TP_COMPUTE) == TP_OK);
  CHECK(tp_global_stats(NULL, TP_COMPUTE, &figures) == TP_OK && figures.count == 3);
  CHECK(tp_profile_reset(local) == TP_OK && calls(local, TP_COMPUTE) == 0);
  CHECK(tp_profile_free(local) == TP_OK);
}

static void kinds_are_named_at_run_time(void) {
  tp_kinds *phases = tp_kinds_new("Assemble, linear solve", "quadrature");
  CHECK(phases == tp_kinds_new("Assemble,linear solve", " quadrature "));
  tp_profile *fem = tp_profile_with_kinds("fem", phases);
  THRICE {
    CHECK(tp_start(fem, 1) == TP_OK && tp_scope_close(tp_scope_open_current(phases, 2)) == TP_OK);
    REFUSED(tp_start(fem, 3), TP_BAD_KIND, "no kind 3: the set has 3");
    CHECK(tp_stop(fem, 1) == TP_OK);
  }
  CHECK(calls(fem, 2) == 3 && calls(fem, TP_TOTAL) == 3 && tp_profile_free(fem) == TP_OK);
  const char *wrong[] = {"a,a", "a,,b", "total"};
  THRICE {
    tp_kinds *refused = tp_kinds_new(wrong[time], "");
    CHECK(tp_last_status() == TP_BAD_KIND);
    NOT_MADE(tp_profile_with_kinds("fem", refused), TP_BAD_HANDLE, "set of kinds");
  }
}

static void *stop_elsewhere(void *scope) {
  REFUSED(tp_stop(cg, TP_IO), TP_WRONG_THREAD, "another thread");
  /* This thread's own scope of the same kind is not harmed. */
  const tp_scope own = tp_scope_open(cg, TP_EIGEN);
  CHECK(tp_scope_close(*(tp_scope *)scope) == TP_WRONG_THREAD);
  CHECK(tp_scope_close(own) == TP_OK);
  return NULL;
}

static void misuse_names_both_places(void) {
  char first[1024];
  snprintf(first, sizeof first, "was started at %s:%d and", __FILE__, __LINE__ + 1);
  tp_start(cg, TP_IO);
  THRICE REFUSED(tp_start(cg, TP_IO), TP_ALREADY_RUNNING, first);
  REFUSED(tp_stop(cg, TP_FREE), TP_NOT_STARTED, "cannot stop free of profile \"cg\"");
  REFUSED(tp_profile_reset(cg), TP_STILL_RUNNING, "io still runs");
  tp_scope scope = tp_scope_open(cg, TP_EIGEN);
  on_another_thread(stop_elsewhere, &scope);
  CHECK(tp_scope_switch(scope, 999) == scope && tp_last_status() == TP_BAD_KIND);
  CHECK(tp_scope_close(scope) == TP_OK && tp_scope_close(scope) == TP_NOT_STARTED);
  CHECK(tp_stop(cg, TP_IO) == TP_OK && calls(cg, TP_IO) == 1);
}

static void wrong_arguments_get_a_code(void) {
  tp_profile *freed = tp_profile_new("freed");
  THRICE tp_start(freed, TP_H2D), tp_stop(freed, TP_H2D);
  const tp_scope outlives = tp_scope_open(freed, TP_H2D);
  /* The hot path knows these calls by their arguments, and must take no others for them. */
  REFUSED(tp_stop(freed, TP_H2D), TP_NOT_STARTED, "cannot stop h2d");
  THRICE {
    CHECK(tp_start(freed, TP_IO) == TP_OK);
    REFUSED(tp_stop(freed, 65536 + TP_IO), TP_BAD_KIND, "there is no kind");
    CHECK(tp_stop(freed, TP_IO) == TP_OK);
  }
  CHECK(tp_profile_free(freed) == TP_OK);
  REFUSED(tp_start(freed, TP_IO), TP_BAD_HANDLE, "was freed");
  CHECK(tp_scope_close(outlives) == TP_OK);
  tp_profile *successor = tp_profile_new("successor");
  tp_here *here = tp_here_new();
  void *handles[] = {NULL, freed, &figures, (void *)-1, here};
  for (int at = 0; at < 5; at++) {
    REFUSED(tp_start(handles[at], TP_H2D), TP_BAD_HANDLE, "handle of a profile");
    REFUSED(tp_start(handles[at], TP_TOTAL), TP_BAD_HANDLE, "handle of a profile");
    REFUSED(tp_stop(handles[at], TP_H2D), TP_BAD_HANDLE, "handle of a profile");
    REFUSED(tp_add_flops(handles[at], TP_H2D, 1), TP_BAD_HANDLE, "handle of a profile");
    REFUSED(tp_stats(handles[at], TP_H2D, &figures), TP_BAD_HANDLE, "handle of a profile");
    REFUSED(tp_begin(handles[at]), TP_BAD_HANDLE, "handle of a region");
    REFUSED(tp_end(handles[at]), TP_BAD_HANDLE, "handle of a region");
    CHECK(figures.total == 0 && tp_profile_free(handles[at]) == (at ? TP_BAD_HANDLE : TP_OK));
  }
  CHECK(calls(successor, TP_TOTAL) == 0 && tp_profile_free(successor) == TP_OK);
  CHECK(tp_here_free(here) == TP_OK && tp_stats(cg, TP_IO, NULL) == TP_OK);
  NOT_MADE(tp_enter(here), TP_BAD_HANDLE, "was freed");

  const int kinds[] = {-2, TP_CONSTANT + 1, 65536 + TP_COMPUTE};
  THRICE {
    REFUSED(tp_start(cg, kinds[time]), TP_BAD_KIND, "there is no kind");
    NOT_MADE(tp_scope_open_current(NULL, kinds[time]), TP_BAD_KIND, "there is no kind");
  }
  REFUSED(tp_region_begin("caf\xE9"), TP_BAD_TEXT, "not UTF-8");
  REFUSED(tp_region_end(NULL), TP_BAD_TEXT, "is null");
  REFUSED(tp_set_metadata_text("mesh", NULL), TP_BAD_TEXT, "is null");
  NOT_MADE(tp_profile_new("\xFF"), TP_BAD_TEXT, "not UTF-8");
  NOT_MADE(tp_loop_begin(NULL), TP_BAD_TEXT, "is null");
}

static void *work_there(void *here) {
  const tp_guard task = tp_enter((tp_here *)here);
  CHECK(tp_region_begin("patch") == TP_OK && tp_region_end("patch") == TP_OK);
  CHECK(tp_scope_close(tp_scope_open_current(NULL, TP_GATHER)) == TP_OK && tp_leave(task) == TP_OK);
  return NULL;
}

static void *turn_elsewhere(void *loop) {
  tp_loop_begin("left open at the thread's end");
  REFUSED(tp_loop_turn(*(tp_guard *)loop), TP_BAD_HANDLE, "not open on this thread");
  return NULL;
}

static void regions_make_one_tree(void) {
  const char *name = "a name that is longer than sixteen bytes";
  tp_region *region = tp_region_new_with_id(4, name);
  CHECK(region == tp_region_new_with_id(4, name));
  tp_guard loop = tp_loop_begin("solve");
  THRICE {
    CHECK(tp_loop_turn(loop) == TP_OK && tp_begin(region) == TP_OK && tp_region_end(name) == TP_OK);
    CHECK(tp_region_begin(name) == TP_OK && tp_start(cg, TP_EPILOGUE) == TP_OK);
    REFUSED(tp_region_end("other"), TP_WRONG_REGION, "the innermost open region is \"a name");
    tp_here *here = tp_here_new();
    on_another_thread(work_there, here);
    CHECK(tp_here_free(here) == TP_OK && tp_stop(cg, TP_EPILOGUE) == TP_OK && tp_end(region) == TP_OK);
  }
  on_another_thread(turn_elsewhere, &loop);
  CHECK(tp_loop_end(loop) == TP_OK && tp_loop_end(loop) == TP_BAD_HANDLE);
  CHECK(region_calls("solve > iteration") == 3 && region_calls("absent") == 0 && calls(cg, TP_GATHER) == 3);
  CHECK(region_calls("solve > iteration > a name that is longer than sixteen bytes") == 6);
  CHECK(region_calls("solve > iteration > a name that is longer than sixteen bytes > patch") == 3);
  CHECK(region_calls("patch") == 3 && region_calls("solve>iteration") == 3);
}

static void waits_are_told_from_work(void) {
  tp_region *halo = tp_wait_new("halo");
  tp_guard loop = tp_loop_begin("restarted");
  CHECK(tp_loop_start_from(loop, 700) == TP_OK);
  THRICE {
    CHECK(tp_loop_turn(loop) == TP_OK && tp_begin(halo) == TP_OK && tp_region_add_bytes(8) == TP_OK);
    CHECK(tp_end(halo) == TP_OK && tp_wait_begin("sum") == TP_OK && tp_region_end("sum") == TP_OK);
  }
  CHECK(tp_loop_end(loop) == TP_OK && region_calls("restarted > iteration > halo") == 3);
  CHECK(figures.bytes == 24 && figures.waiting == figures.total && figures.wall == figures.total);
  CHECK(region_calls("restarted") == 1 && figures.waiting == 0 && figures.wall > 0);
  REFUSED(tp_region_stats("iteration", &figures), TP_WRONG_REGION, "may be");

  CHECK(tp_region_begin("step") == TP_OK && tp_region_begin("left open") == TP_OK);
  REFUSED(tp_region_end("step"), TP_WRONG_REGION, "and with it \"left open\"");
  CHECK(region_calls("step") == 1 && region_calls("step > left open") == 1);
}

static void leaks_meet_a_limit(void) {
  enum { LIMIT = 65536 };
  static tp_here *heres[LIMIT];
  for (int at = 0; at < LIMIT; at++) CHECK((heres[at] = tp_here_new()) != NULL);
  NOT_MADE(tp_here_new(), TP_PAST_LIMIT, "65536 are not freed");
  for (int at = 0; at < LIMIT; at++) CHECK(tp_here_free(heres[at]) == TP_OK);
  CHECK(tp_here_free(tp_here_new()) == TP_OK);

  char *huge = calloc(5 << 20, 1);
  memset(huge, 'x', (5 << 20) - 1);
  NOT_MADE(tp_region_new(huge), TP_PAST_LIMIT, "4 MiB of names");
  free(huge);
}

static int waits;
static void wait_for_device(void) { waits++; }

static void a_finalized_library_waits_for_the_next_run(void) {
  tp_region *region = tp_region_new("late");
  THRICE tp_begin(region), tp_end(region), tp_start(cg, TP_D2H), tp_stop(cg, TP_D2H);
  const tp_scope open = tp_scope_open(cg, TP_CHRONO);
  CHECK(tp_finalize() == TP_OK && tp_scope_close(open) == TP_OK);
  REFUSED(tp_start(cg, TP_D2H), TP_FINALIZED, "after tp_finalize");
  REFUSED(tp_stop(cg, TP_D2H), TP_FINALIZED, "after tp_finalize");
  REFUSED(tp_begin(region), TP_FINALIZED, "after tp_finalize");
  REFUSED(tp_region_begin("late"), TP_FINALIZED, "after tp_finalize");
  CHECK(tp_finalize() == TP_FINALIZED && calls(cg, TP_D2H) == 3);

  CHECK(tp_set_device_sync(wait_for_device) == TP_OK && tp_init("sync,json=second.json") == TP_OK);
  THRICE CHECK(tp_start(cg, TP_D2H) == TP_OK && tp_stop(cg, TP_D2H) == TP_OK);
  CHECK(waits == 6);
}

int main(void) {
  CHECK(*tp_last_error() == 0 && tp_finalize() == TP_RUN_FAILED);
  CHECK(tp_init("tabel") == TP_RUN_FAILED && tp_init(NULL) == TP_RUN_FAILED);
  CHECK(tp_init("table,json=c.json") == TP_OK && tp_init("table") == TP_RUN_FAILED);
  cg = tp_profile_new("cg");
  tp_region_begin("warm-up"), tp_region_end("warm-up"), tp_region_end("before the reset");
  CHECK(tp_reset() == TP_OK && region_calls("warm-up") == 0);
  CHECK(tp_start_capture() == TP_OK && tp_stop_capture() == TP_OK);
  tp_set_metadata_text("mesh", "cube"), tp_set_metadata_number("tolerance", 0.5);
  tp_set_metadata_integer("points", 64), tp_set_metadata_bool("is_fine", 1);

  kinds_nest_switch_and_count();
  kinds_are_named_at_run_time();
  misuse_names_both_places();
  wrong_arguments_get_a_code();
  regions_make_one_tree();
  waits_are_told_from_work();
  leaks_meet_a_limit();
  puts("before the table");
  CHECK(tp_print(cg) == TP_OK && tp_print_global() == TP_OK && tp_print_report() == TP_OK);
  CHECK(tp_save_report("saved.json") == TP_OK && tp_save_report("saved.json/x.json") == TP_RUN_FAILED);
  a_finalized_library_waits_for_the_next_run();
  return 0;
}
