/* Plays the profiler for AMD's real libroctx64, and prints what that library hands it. */
#include <stdint.h>
#include <stdio.h>

void roctxRegisterTracerCallback(int (*callback)(int domain, uint32_t operation, void *data));

static int trace(int domain, uint32_t operation, void *data) {
  (void)domain;
  if (operation == 1) dprintf(1, "roctx push %s\n", *(const char **)data);
  if (operation == 2) dprintf(1, "roctx pop\n");
  return 0;
}

__attribute__((constructor)) static void attach(void) { roctxRegisterTracerCallback(trace); }
