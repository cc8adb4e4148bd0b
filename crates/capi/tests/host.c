/* What a program does to its threads, and what it expects a call to leave alone. The argument picks a case. */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <timeprofile.h>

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

int main(int arguments, char **argument) {
  CHECK(arguments == 2);
#define CASE(name) if (!strcmp(argument[1], #name)) return name(), 0;
  CASE(a_cancellation_waits_for_the_call)
  CASE(errno_is_left_alone)
  return 1;
}
