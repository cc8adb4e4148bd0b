/* What a start and stop costs from C, C++ and Fortran. `run` has the method.
 * With the argument "count", each case runs twice inside `counted`, for callgrind: as an empty loop, and
 * around a sweep. With the path of GPTL's library, each is timed around kernels, beside GPTL. */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <timeprofile.h>

enum { COUNTED_PAIRS = 50000, SWEPT_PAIRS = 2000, BATCH = 200, BATCHES = 501, WORDS = 8192 };

/* A case makes so many pairs, each around a call of the kernel. */
typedef void Kernel(void);
typedef void Case(int pairs, Kernel *kernel);
void c_setup(void), cpp_setup(void), fortran_setup(void);
Case c_bare, c_kind, c_scope, c_handle, c_literal, c_name;
Case cpp_kind, cpp_scope, cpp_macro, cpp_name;
Case fortran_kind, fortran_handle, fortran_literal, fortran_padded;

/* Those by handle have targets. CI fails if they pass their limits of instructions and misses. */
static const struct { const char *name; int instructions, misses; Case *run; } cases[] = {
    {"nothing", 0, 0, c_bare},
    {"C, kind", 182, 13, c_kind},
    {"C, scope", 174, 14, c_scope},
    {"C, region by handle", 162, 13, c_handle},
    {"C, region by literal", 0, 0, c_literal},
    {"C, region by variable", 0, 0, c_name},
    {"C++, kind", 182, 13, cpp_kind},
    {"C++, scope", 176, 14, cpp_scope},
    {"C++, TP_REGION", 150, 13, cpp_macro},
    {"C++, region by std::string", 0, 0, cpp_name},
    {"Fortran, kind", 200, 14, fortran_kind},
    {"Fortran, region by handle", 179, 14, fortran_handle},
    {"Fortran, region by literal", 0, 0, fortran_literal},
    {"Fortran, region by padded variable", 0, 0, fortran_padded},
};

static _Alignas(64) double words[2 * WORDS];
static volatile unsigned sink;

static void stream(int elements) {
  for (int at = 0; at < elements; at++) words[elements + at] = 0.5 * words[elements + at] + words[at];
}

static void nothing(void) {}
static void fills_l1(void) { stream(WORDS / 4); }
static void evicts_l1(void) { stream(WORDS); }

/* Half of its branches are mispredicted. */
static void branchy(void) {
  static unsigned long long random = 1;
  for (unsigned branch = 0; branch < 128; branch++) {
    random = random * 6364136223846793005u + 1;
    if (random >> 63) sink = branch;
  }
}

/* It reads each line of 128 KiB once, and as any kernel does, it uses some stack. */
static void sweep(void) {
  volatile char stack[512];
  for (int at = 0; at < 2 * WORDS; at += 8) sink = (unsigned)words[at];
  for (size_t at = 0; at < sizeof stack; at += 32) stack[at] = 0;
}

__attribute__((noipa)) void counted(Case *run, int pairs, Kernel *kernel) {
  run(pairs, kernel);
  __asm__ volatile("");
}

static int (*gptl_start)(const char *, int *), (*gptl_stop)(const char *, int *);

static void gptl(int pairs, Kernel *kernel) {
  static int handle;
  while (pairs--) gptl_start("compute", &handle), kernel(), gptl_stop("compute", &handle);
}

/* GPTL is on its fastest clock, the counter of an x86. */
static void load_gptl(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library) fprintf(stderr, "%s\n", dlerror()), exit(1);
  if (((int (*)(int))dlsym(library, "GPTLsetutr"))(2) || ((int (*)(void))dlsym(library, "GPTLinitialize"))()) exit(1);
  gptl_start = dlsym(library, "GPTLstart_handle"), gptl_stop = dlsym(library, "GPTLstop_handle");
}

static double nanos(Case *run, Kernel *kernel) {
  struct timespec begun, ended;
  clock_gettime(CLOCK_MONOTONIC, &begun);
  run(BATCH, kernel);
  clock_gettime(CLOCK_MONOTONIC, &ended);
  return (ended.tv_sec - begun.tv_sec) * 1e9 + (ended.tv_nsec - begun.tv_nsec);
}

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* What the case adds to the kernel, over what GPTL adds: the medians of batches that take turns. */
static double over_gptl(Case *run, Kernel *kernel) {
  double added[2][BATCHES];
  for (int batch = 0; batch < BATCHES; batch++) {
    const double ours = nanos(run, kernel), bare = nanos(c_bare, kernel), theirs = nanos(gptl, kernel);
    added[0][batch] = ours - bare, added[1][batch] = theirs - bare;
  }
  for (int side = 0; side < 2; side++) qsort(added[side], BATCHES, sizeof(double), by_size);
  return added[0][BATCHES / 2] / added[1][BATCHES / 2];
}

int main(int arguments, char **given) {
  if (arguments != 2) return 2;
  const int counts = strcmp(given[1], "count") == 0;
  if (!counts) load_gptl(given[1]);
  c_setup(), cpp_setup(), fortran_setup();
  for (int at = 0; at < 2 * WORDS; at++) words[at] = 1;
  for (size_t at = !counts; at < sizeof cases / sizeof *cases; at++) {
    Case *run = cases[at].run;
    run(SWEPT_PAIRS, nothing);
    if (counts) {
      counted(run, COUNTED_PAIRS, nothing);
      counted(run, SWEPT_PAIRS, sweep);
      printf("%s\t%d\t%d\t%d\t%d\n", cases[at].name, COUNTED_PAIRS, SWEPT_PAIRS, cases[at].instructions, cases[at].misses);
    } else {
      const double fills = over_gptl(run, fills_l1), evicts = over_gptl(run, evicts_l1);
      printf("  %-36s %9.2f %9.2f %9.2f\n", cases[at].name, fills, evicts, over_gptl(run, branchy));
    }
  }
  /* A call that was refused has measured nothing. */
  return tp_last_status();
}
