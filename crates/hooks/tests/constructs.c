/* OpenMP's constructs, each in a function of its own, on two threads. What they print must not depend
 * on the hooks. Those that sleep show where time goes. */
#include <omp.h>
#include <stdio.h>
#include <time.h>

#define CASE __attribute__((noinline)) static long
#define PRAGMA(text) _Pragma(#text)

static long squares[1000];

static void sleep_ms(long ms) { nanosleep(&(struct timespec){0, ms * 1000000}, NULL); }

/* Without a reduction, GCC gives each schedule an entry point of its own. */
#define LOOP(name, ...)                                    \
  CASE name(void) {                                        \
    long sum = 0;                                          \
    PRAGMA(omp parallel for schedule(__VA_ARGS__))         \
    for (int i = 0; i < 1000; i++) squares[i] += i * i;    \
    for (int i = 0; i < 1000; i++) sum += squares[i];      \
    return sum;                                            \
  }
LOOP(loop_static, static, 3)
LOOP(loop_dynamic, dynamic, 3)
LOOP(loop_guided, guided)
LOOP(loop_runtime, runtime)
LOOP(monotonic_dynamic, monotonic : dynamic)
LOOP(monotonic_guided, monotonic : guided)
LOOP(monotonic_runtime, monotonic : runtime)
LOOP(nonmonotonic_runtime, nonmonotonic : runtime)

CASE sections(void) {
  long first = 0, second = 0;
#pragma omp parallel sections
  {
#pragma omp section
    first = 1;
#pragma omp section
    second = 2;
  }
  return first + second;
}

CASE worksharing(void) {
  long sum = 0, ordered = 0;
#pragma omp parallel
  {
    long copied = 0;
#pragma omp single copyprivate(copied)
    copied = 7;
#pragma omp for schedule(dynamic) ordered reduction(+ : sum)
    for (int i = 0; i < 10; i++) {
      sum += copied;
#pragma omp ordered
      ordered = 3 * ordered + i;
    }
  }
  return sum + ordered;
}

CASE inner(void) {
  long threads = 0;
#pragma omp parallel reduction(+ : threads)
  threads += omp_get_level();
  return threads;
}

CASE nested(void) {
  long threads = 0;
  omp_set_max_active_levels(2);
#pragma omp parallel reduction(+ : threads)
  threads += inner();
  return threads;
}

CASE alone(void) {
  long threads = 0;
#pragma omp parallel if (squares[1] < 0) reduction(+ : threads)
  threads++;
  return threads;
}

static long fibonacci(int n) {
  long a, b;
  if (n < 2) return n;
#pragma omp task shared(a) untied
  a = fibonacci(n - 1);
#pragma omp task shared(b)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

CASE tasks(void) {
  long sum = 0, chain = 1;
#pragma omp parallel
#pragma omp single
  {
    sum = fibonacci(12);
#pragma omp taskloop reduction(+ : sum) grainsize(7)
    for (int i = 0; i < 100; i++) sum += i;
#pragma omp taskloop reduction(+ : sum)
    for (unsigned long long i = 0; i < (unsigned long long)squares[2]; i++) sum += (long)i;
    for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : chain) firstprivate(i)
      chain = 2 * chain + i;
    }
  }
  return sum + chain;
}

CASE task_reduction(void) {
  long sum = 0;
#pragma omp parallel reduction(task, + : sum)
  {
#pragma omp task in_reduction(+ : sum)
    sum += 5;
  }
  return sum;
}

CASE cancelled(void) {
  long after = 0;
#pragma omp parallel
  {
    if (omp_get_thread_num() == 1) {
#pragma omp cancel parallel
    }
#pragma omp barrier
#pragma omp atomic
    after++;
  }
  return after;
}

CASE outside_a_team(void) {
  long sum = 0;
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 10; i++) sum += i;
  return sum + fibonacci(5);
}

/* One thread waits 200 ms in the loop's barrier. */
CASE uneven(void) {
  long threads = 0;
#pragma omp parallel
  {
#pragma omp for schedule(static)
    for (int i = 0; i < 2; i++) sleep_ms(200 * i);
#pragma omp atomic
    threads++;
  }
  return threads;
}

/* 400 ms of work, of which half runs in a barrier inside the region, and half in its closing one. */
CASE tasks_in_barriers(void) {
  long threads = 0;
#pragma omp parallel
  {
#pragma omp task
    sleep_ms(100);
#pragma omp barrier
#pragma omp atomic
    threads++;
#pragma omp task
    sleep_ms(100);
  }
  return threads;
}

/* The time between two regions is in neither, though the worker is still in the first one's barrier. */
CASE brief(void) {
  long threads = 0;
#pragma omp parallel
#pragma omp atomic
  threads++;
  return threads;
}

#define RUN(name) printf(#name ": %ld\n", name())

int main(void) {
  RUN(loop_static), RUN(loop_dynamic), RUN(loop_guided), RUN(loop_runtime);
  RUN(monotonic_dynamic), RUN(monotonic_guided), RUN(monotonic_runtime), RUN(nonmonotonic_runtime);
  RUN(sections), RUN(worksharing), RUN(nested), RUN(alone), RUN(tasks), RUN(task_reduction), RUN(cancelled);
  RUN(outside_a_team), RUN(uneven), RUN(tasks_in_barriers), RUN(brief);
  sleep_ms(300);
  RUN(brief);
  return 0;
}
