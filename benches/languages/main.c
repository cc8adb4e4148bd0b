/* What a start and stop costs from C, C++ and Fortran. `run` has the method.
 * With the argument "count", each case runs inside `counted`, for callgrind: as an empty loop, and around
 * a sweep. With "empty", that loop is timed. With the path of GPTL's library, each case is timed around
 * kernels, beside GPTL. */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <timeprofile.h>

enum { COUNTED_BATCHES = 10, COUNTED_PAIRS = 5000, SWEPT_PAIRS = 200 };
enum { WARM_UP = 4, BATCH = 32, ROUNDS = 501, LONG_BATCH = 1024, LONG_ROUNDS = 101, WORDS = 8192 };

/* A case makes so many pairs, each around a call of the kernel. */
typedef void Kernel(void);
typedef void Case(int pairs, Kernel *kernel);
void c_setup(void), cpp_setup(void), fortran_setup(void);
Case c_bare, c_kind, c_library, c_scope, c_handle, c_literal, c_name;
Case cpp_kind, cpp_scope, cpp_macro, cpp_name;
Case fortran_kind, fortran_handle, fortran_literal, fortran_padded;

/* Those by handle have targets, of 150 instructions and 8 misses. CI fails past these limits, which are the
 * targets wherever those are met. */
static const struct { const char *name; int instructions, misses; Case *run; } cases[] = {
    {"nothing", 0, 0, c_bare},
    {"C, kind", 150, 8, c_kind},
    {"C, kind, in a shared library", 150, 9, c_library},
    {"C, scope", 150, 9, c_scope},
    {"C, region by handle", 150, 9, c_handle},
    {"C, region by literal", 0, 0, c_literal},
    {"C, region by variable", 0, 0, c_name},
    {"C++, kind", 150, 8, cpp_kind},
    {"C++, scope", 150, 10, cpp_scope},
    {"C++, TP_REGION", 150, 10, cpp_macro},
    {"C++, region by std::string", 0, 0, cpp_name},
    {"Fortran, kind", 162, 10, fortran_kind},
    {"Fortran, region by handle", 160, 11, fortran_handle},
    {"Fortran, region by literal", 0, 0, fortran_literal},
    {"Fortran, region by padded variable", 0, 0, fortran_padded},
};

enum { CASES = sizeof cases / sizeof *cases, TIMED = CASES + 1 };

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
  /* Where the stack begins in its cache line would otherwise move the misses by one. */
  _Alignas(64) volatile char line = 0;
  run(pairs, kernel);
  sink = line;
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

static void two_reads(int pairs, Kernel *kernel) {
#ifdef __x86_64__
  while (pairs--) sink = (unsigned)__builtin_ia32_rdtsc(), kernel(), sink = (unsigned)__builtin_ia32_rdtsc();
#endif
}

static double nanos(Case *run, int pairs, Kernel *kernel) {
  struct timespec begun, ended;
  run(WARM_UP, kernel);
  clock_gettime(CLOCK_MONOTONIC, &begun);
  run(pairs, kernel);
  clock_gettime(CLOCK_MONOTONIC, &ended);
  return (ended.tv_sec - begun.tv_sec) * 1e9 + (ended.tv_nsec - begun.tv_nsec);
}

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* What each case adds to the kernel, in ns. A round has a short batch of each between two bare ones, so
 * that all meet the same state of the machine, and the median leaves out those that were interrupted. */
static void time_cases(Case *runs[TIMED], Kernel *kernel, double medians[TIMED]) {
  static double added[TIMED][ROUNDS];
  double before = nanos(c_bare, BATCH, kernel);
  for (int round = 0; round < ROUNDS; round++) {
    for (int at = 0; at < TIMED; at++) {
      const double timed = nanos(runs[at], BATCH, kernel), after = nanos(c_bare, BATCH, kernel);
      added[at][round] = (timed - (before + after) / 2) / BATCH, before = after;
    }
  }
  for (int at = 0; at < TIMED; at++) {
    qsort(added[at], ROUNDS, sizeof(double), by_size);
    medians[at] = added[at][ROUNDS / 2];
  }
}

static void print_times(void) {
  Kernel *kernels[] = {fills_l1, evicts_l1, branchy};
  Case *runs[TIMED] = {[0] = two_reads, [CASES] = gptl};
  double added[3][TIMED];
  for (int at = 1; at < CASES; at++) runs[at] = cases[at].run;
  for (int kernel = 0; kernel < 3; kernel++) time_cases(runs, kernels[kernel], added[kernel]);
  for (int at = 0; at < CASES; at++) {
    printf("%s", at ? cases[at].name : "two bare reads of the counter");
    for (int kernel = 0; kernel < 3; kernel++) printf("\t%.3f", added[kernel][at] / added[kernel][CASES]);
    printf("\n");
  }
  printf("GPTL, in ns\t%.1f\t%.1f\t%.1f\n", added[0][CASES], added[1][CASES], added[2][CASES]);
}

/* A ROCTx that does nothing, so that only our own time counts. The library looks for one in the process. */
static int has_pushed;
int roctxRangePushA(const char *name) { return has_pushed = name != NULL; }
int roctxRangePop(void) { return 0; }

/* A pair in an empty loop, over two reads of the counter. The environment may ask for a trace or ROCTx. */
static void print_empty_loops(void) {
  for (int at = 1; at < CASES; at++) {
    if (!cases[at].instructions) continue;
    double ratios[LONG_ROUNDS];
    for (int round = 0; round < LONG_ROUNDS; round++) {
      ratios[round] = nanos(cases[at].run, LONG_BATCH, nothing) / nanos(two_reads, LONG_BATCH, nothing);
    }
    qsort(ratios, LONG_ROUNDS, sizeof(double), by_size);
    printf("%s\t%.3f\t%d\n", cases[at].name, ratios[LONG_ROUNDS / 2], has_pushed);
  }
}

static void count_cases(void) {
  for (int at = 0; at < CASES; at++) {
    for (int batch = 0; batch < COUNTED_BATCHES; batch++) {
      /* As the addresses fall, a region's lookup may collide with another entry, which adds 9 instructions.
       * Under a new parent it falls elsewhere, so the least batch is one without that. */
      char parent[32];
      snprintf(parent, sizeof parent, "batch %d of case %d", batch, at);
      tp_region_begin(parent), cases[at].run(WARM_UP, nothing);
      counted(cases[at].run, COUNTED_PAIRS, nothing);
      counted(cases[at].run, SWEPT_PAIRS, sweep);
      tp_region_end(parent);
    }
    printf("%s\t%d\t%d\t%d\t%d\t%d\n", cases[at].name, COUNTED_BATCHES, COUNTED_PAIRS, SWEPT_PAIRS,
           cases[at].instructions, cases[at].misses);
  }
}

int main(int arguments, char **given) {
  if (arguments != 2) return 2;
  
  tp_init("none");
  c_setup(), cpp_setup(), fortran_setup();
  for (int at = 0; at < 2 * WORDS; at++) words[at] = 1;
  if (strcmp(given[1], "count") == 0) count_cases();
  else if (strcmp(given[1], "empty") == 0) print_empty_loops();
  else load_gptl(given[1]), print_times();
  /* A call that was refused has measured nothing. */
  return tp_last_status();
}
