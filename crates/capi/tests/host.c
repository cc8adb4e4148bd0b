/* What a program does to its threads, and what it expects a call to leave alone. The argument picks a case. */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <timeprofile.h>
#include <unistd.h>

#include "check.h"

static void *on_thread(void *(*work)(void *), void *argument) {
  pthread_t thread;
  void *result;
  CHECK(!pthread_create(&thread, NULL, work, argument) && !pthread_join(thread, &result));
  return result;
}

static int64_t count(const char *path) {
  tp_figures figures;
  CHECK(tp_region_stats(path, &figures) == TP_OK);
  return figures.count;
}

static void *be_cancelled(void *unused) {
  pthread_cancel(pthread_self());
  tp_region_begin("cancelled");
  CHECK(tp_init("json=cancel.json") == TP_OK && tp_save_report("saved.json") == TP_OK);
  pthread_testcancel();
  return unused;
}

static void a_cancellation_waits_for_the_call(void) {
  CHECK(on_thread(be_cancelled, NULL) == PTHREAD_CANCELED);
  CHECK(count("cancelled") == 1 && tp_finalize() == TP_OK);
}

static void errno_is_left_alone(void) {
  errno = EDOM;
  CHECK(tp_init("json=errno.json") == TP_OK && errno == EDOM);
  CHECK(tp_write_report() == TP_OK && errno == EDOM);
  CHECK(tp_save_report("/dev/null/report.json") == TP_RUN_FAILED && errno == EDOM);
}

static void time_a_loop(void *name) {
  tp_guard loop = tp_loop_begin((const char *)name);
  CHECK(loop && tp_loop_turn(loop) == TP_OK && tp_loop_end(loop) == TP_OK);
}

static pthread_key_t key;

static void *set_the_key(void *first) {
  if (first) time_a_loop(first);
  pthread_setspecific(key, "late");
  return NULL;
}

static void the_destructor_of_a_key_is_timed(void) {
  time_a_loop("first");
  pthread_key_create(&key, time_a_loop);
  on_thread(set_the_key, "early");
  CHECK(count("late > iteration") == 1);
}

static void a_thread_that_first_calls_from_a_destructor_leaves_nothing(void) {
  size_t before;
  pthread_key_create(&key, time_a_loop);
  on_thread(set_the_key, NULL);
  before = mallinfo2().uordblks;
  for (int thread = 0; thread < 200; thread++) on_thread(set_the_key, NULL);
  CHECK(mallinfo2().uordblks < before + 200 * 5000 && count("late") == 201);
}

static void trace_again(void *name) {
  CHECK(tp_finalize() == TP_OK && tp_init("trace=second.json") == TP_OK);
  time_a_loop(name);
}

static void *trace_until_the_end(void *name) {
  time_a_loop(name);
  pthread_key_create(&key, trace_again);
  pthread_setspecific(key, name);
  return NULL;
}

static void a_trace_may_begin_while_a_thread_exits(void) {
  tp_init("trace=first.json");
  on_thread(trace_until_the_end, "traced");
  CHECK(count("traced") == 2);
}

static void the_first_handles_of_each_sort_differ(void) {
  tp_profile *profile = tp_profile_new("first");
  tp_region *region = tp_region_new("first");
  tp_here *here = tp_here_new();
  CHECK(tp_start((tp_profile *)region, TP_IO) == TP_BAD_HANDLE && tp_begin((tp_region *)profile) == TP_BAD_HANDLE);
  CHECK(tp_begin((tp_region *)here) == TP_BAD_HANDLE && tp_here_free(here) == TP_OK);
}

static tp_here *solve;
static pthread_barrier_t together;

static void *half_of_a_solve(void *name) {
  tp_guard task = tp_enter(solve);
  tp_region_begin((const char *)name);
  pthread_barrier_wait(&together);
  usleep(50000);
  pthread_barrier_wait(&together);
  tp_region_end((const char *)name);
  tp_leave(task);
  return NULL;
}

static void a_workers_region_has_its_share_of_the_whole_team(void) {
  pthread_t threads[2];
  tp_figures left;
  pthread_barrier_init(&together, NULL, 2);
  tp_region_begin("solve");
  solve = tp_here_new();
  pthread_create(&threads[0], NULL, half_of_a_solve, "left");
  pthread_create(&threads[1], NULL, half_of_a_solve, "right");
  pthread_join(threads[0], NULL), pthread_join(threads[1], NULL);
  tp_region_end("solve");
  CHECK(tp_region_stats("left", &left) == TP_OK && left.wall > 0.49 * left.total && left.wall < 0.51 * left.total);
}

static void clean_up(void) {
  time_a_loop("clean up");
  CHECK(tp_region_end("main") == TP_OK && count("main > clean up > iteration") == 1);
}

static void an_exit_handler_is_timed(void) {
  tp_init("json=exit.json");
  atexit(clean_up);
  tp_region_begin("main");
  time_a_loop("work");
}

static void *outlive(void *thread) {
  pthread_join(*(pthread_t *)thread, NULL);
  time_a_loop("last");
  return NULL;
}

static void the_process_ends_with_its_last_thread(void) {
  static pthread_t first, last;
  tp_init("json=last.json");
  first = pthread_self();
  pthread_create(&last, NULL, outlive, &first);
  pthread_exit(NULL);
}

static void *close_a_moved_span(void *moved) {
  tp_span own = tp_span_open_at(tp_region_new("own"), TP_PLACE);
  tp_span_close(*(tp_span *)moved);
  CHECK(count("own") == 0);
  tp_span_close(own);
  return NULL;
}

static void a_span_closes_nothing_on_another_thread(void) {
  tp_span moved = tp_span_open_at(tp_region_new("moved"), TP_PLACE);
  on_thread(close_a_moved_span, &moved);
}

static void *keep_stdout(void *is_kept) {
  flockfile(stdout);
  sem_post((sem_t *)is_kept);
  for (;;) pause();
  return NULL;
}

static void the_end_does_not_wait_for_a_thread_that_keeps_stdout(void) {
  pthread_t thread;
  sem_t is_kept;
  sem_init(&is_kept, 0, 0);
  pthread_create(&thread, NULL, keep_stdout, &is_kept);
  sem_wait(&is_kept);
  CHECK(tp_init("json=kept.json") == TP_OK && tp_finalize() == TP_OK && !access("kept.json", F_OK));
  _Exit(0);
}

static void a_slip_in_the_options_costs_no_other_output(void) {
  CHECK(tp_init("jsno=typo.json,html=slip.html,depth=x,csv=later/slip.csv,flamegraph=slip.svg,quda=slip.svg") == TP_RUN_FAILED);
  CHECK(strstr(tp_last_error(), "two outputs") && !system("mkdir later"));
  time_a_loop("work");
  CHECK(tp_finalize() == TP_OK && !system("grep -q iteration slip.html && grep -q '<svg' slip.svg && test -s later/slip.csv"));
}

static void a_second_try_replaces_a_run_that_had_a_slip(void) {
  CHECK(!system("echo old >again.json") && tp_init("json=again.json,csv=first.csv,tabel") == TP_RUN_FAILED);
  time_a_loop("work");
  CHECK(tp_init("json=again.json") == TP_OK && tp_init("table") == TP_RUN_FAILED && tp_finalize() == TP_OK);
  CHECK(!system("grep -q work again.json && test ! -e first.csv"));
}

static void metadata_has_a_limit(void) {
  const size_t size = 17 << 20;
  char *text = (char *)calloc(size + 1, 1);
  CHECK(tp_set_metadata_text("large", (char *)memset(text, 'x', size)) == TP_PAST_LIMIT && strstr(tp_last_error(), "16 MiB"));
  free(text);
}

int main(int arguments, char **argument) {
  CHECK(arguments == 2);
#define CASE(name) if (!strcmp(argument[1], #name)) return name(), 0;
  CASE(a_cancellation_waits_for_the_call)
  CASE(errno_is_left_alone)
  CASE(the_end_does_not_wait_for_a_thread_that_keeps_stdout)
  CASE(a_slip_in_the_options_costs_no_other_output)
  CASE(a_second_try_replaces_a_run_that_had_a_slip)
  CASE(metadata_has_a_limit)
  CASE(the_destructor_of_a_key_is_timed)
  CASE(a_thread_that_first_calls_from_a_destructor_leaves_nothing)
  CASE(a_trace_may_begin_while_a_thread_exits)
  CASE(the_first_handles_of_each_sort_differ)
  CASE(a_workers_region_has_its_share_of_the_whole_team)
  CASE(an_exit_handler_is_timed)
  CASE(the_process_ends_with_its_last_thread)
  CASE(a_span_closes_nothing_on_another_thread)
  return 1;
}
