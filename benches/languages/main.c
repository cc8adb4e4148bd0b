/* What a start and stop costs from C, C++ and Fortran. `run` has the method.
 * With the argument "count", each case runs once inside `counted`, for callgrind. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <timeprofile.h>

enum { COUNTED_PAIRS = 50000, BATCH = 2000, BATCHES = 1001 };

typedef void Case(int pairs);
Case c_setup, c_kind, c_scope, c_handle, c_literal, c_name;
Case cpp_setup, cpp_kind, cpp_scope, cpp_macro, cpp_name;
Case fortran_setup, fortran_kind, fortran_handle, fortran_literal, fortran_padded;

/* Each with Rust's case that bounds it, if any, and the most instructions over that when static. */
static const struct { const char *name, *in_rust; int limit; Case *run; } cases[] = {
    {"C, kind", "kind, automatic TOTAL", 70, c_kind},
    {"C, scope", "scope, automatic TOTAL", 50, c_scope},
    {"C, region by handle", "literal region", 62, c_handle},
    {"C, region by literal", "", 0, c_literal},
    {"C, region by variable", "", 0, c_name},
    {"C++, kind", "kind, automatic TOTAL", 70, cpp_kind},
    {"C++, scope", "scope, automatic TOTAL", 50, cpp_scope},
    {"C++, TP_REGION", "literal region", 30, cpp_macro},
    {"C++, region by std::string", "", 0, cpp_name},
    {"Fortran, kind", "kind, automatic TOTAL", 88, fortran_kind},
    {"Fortran, region by handle", "literal region", 80, fortran_handle},
    {"Fortran, region by literal", "", 0, fortran_literal},
    {"Fortran, region by padded variable", "", 0, fortran_padded},
};

__attribute__((noipa)) void counted(Case *run) {
  run(COUNTED_PAIRS);
  __asm__ volatile("");
}

static void floor_of_two_reads(int pairs) {
  for (int read = 0; read < pairs; read++) {
#ifdef __x86_64__
    __asm__ volatile("rdtsc; rdtsc" ::: "rax", "rdx");
#else
    __asm__ volatile("mrs x9, cntvct_el0; mrs x9, cntvct_el0" ::: "x9");
#endif
  }
}

static double nanos_per_pair(Case *run) {
  struct timespec begun, ended;
  clock_gettime(CLOCK_MONOTONIC, &begun);
  run(BATCH);
  clock_gettime(CLOCK_MONOTONIC, &ended);
  return ((ended.tv_sec - begun.tv_sec) * 1e9 + (ended.tv_nsec - begun.tv_nsec)) / BATCH;
}

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of batches, each over a neighbouring batch of the floor, and the best over the best. */
static void time_case(Case *run) {
  double ratios[BATCHES], best = 1e9, best_floor = 1e9;
  for (int batch = 0; batch < BATCHES; batch++) {
    const double cost = nanos_per_pair(run), floor = nanos_per_pair(floor_of_two_reads);
    ratios[batch] = cost / floor;
    best = cost < best ? cost : best;
    best_floor = floor < best_floor ? floor : best_floor;
  }
  qsort(ratios, BATCHES, sizeof *ratios, by_size);
  printf("\t%.2f\t%.2f", ratios[BATCHES / 2], best / best_floor);
}

int main(int arguments, char **words) {
  (void)words;
  c_setup(0), cpp_setup(0), fortran_setup(0);
  for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
    cases[at].run(BATCH);
    if (arguments > 1) {
      counted(cases[at].run);
      printf("%s\t%s\t%d\t%d", cases[at].name, cases[at].in_rust, COUNTED_PAIRS, cases[at].limit);
    } else {
      time_case(cases[at].run);
    }
    puts("");
  }
  /* A call that was refused has measured nothing. */
  return tp_last_status();
}
