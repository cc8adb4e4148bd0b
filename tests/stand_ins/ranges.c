/* Stands in for ROCTx or CrayPat, and prints each call. Every push answers -1. */
#include <stdint.h>
#include <stdio.h>

#define SAY(...) (dprintf(1, __VA_ARGS__), -1)

#ifdef ROCTX
int roctxRangePushA(const char *message) { return SAY("roctx push %s\n", message); }
int roctxRangePop(void) { return SAY("roctx pop\n"); }
int roctxProfilerPause(uint64_t thread) { return SAY("roctx pause %d\n", (int)thread); }
int roctxProfilerResume(uint64_t thread) { return SAY("roctx resume %d\n", (int)thread); }
#else
int PAT_region_begin(int id, const char *label) { return SAY("pat begin %d %s\n", id, label); }
int PAT_region_end(int id) { return SAY("pat end %d\n", id); }
int PAT_record(int state) { return SAY("pat record %d\n", state); }
#endif
