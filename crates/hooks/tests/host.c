/* An OpenMP program that ends as its arguments say, or that a host loads as a plug-in. */
#include <errno.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Gives 3, unless the team is of another runtime than the one that numbers the threads. */
__attribute__((noinline)) int count(void) {
  int sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum += 1 + omp_get_thread_num();
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 4; i++) sum += 0;
  return sum;
}

#ifdef IN_CONSTRUCTOR
/* It runs under the dynamic loader's lock, which its workers must not need. */
__attribute__((constructor)) static void on_load(void) {
  if (count() != 3) abort();
}
#endif

int main(int argc, char **argv) {
  const char *action = argc > 1 ? argv[1] : "";
  if (!strcmp(action, "nothing")) return 0;
  if (!strcmp(action, "fork_first") && fork() == 0) return count() - 3;
  errno = EDOM;
  if (count() != 3) return 1;
  if (!strcmp(action, "errno")) return errno != EDOM;
  if (!strcmp(action, "exit")) exit(42);
  if (!strcmp(action, "signal")) raise(SIGTERM);
  if (!strcmp(action, "system")) return system(argv[2]) != 0;
  if (!strcmp(action, "fork") && fork() == 0) return 0;
  wait(NULL);
  return 0;
}
