/* Stands in for the CUDA driver. Its device has a clock that only work advances, and finishes
 * queued work only when it is synchronized. It aborts on what would harm a real program. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_CONTEXT = 201, NOT_READY = 600, LAUNCH_FAILED = 719, RELAXED = 2 };

static char context;
static _Thread_local void *current, *pushed_over;
static _Thread_local int capture_mode;
static _Atomic uint64_t queued_us, finished_us;
static _Atomic int events, retained, is_capturing, is_failing, is_stuck, stuck_calls, process;

#define UNUSED __attribute__((unused))
#define REQUIRE(condition) \
  if (!(condition)) dprintf(2, "stand-in: %s needs %s\n", __func__, #condition), abort()

/* For the tests. */
void standInLaunch(uint64_t microseconds) { queued_us += microseconds; }
void standInFinish(UNUSED uint64_t ignored) { finished_us = queued_us; }
void standInCapture(uint64_t on) { is_capturing = on; }
void standInFail(uint64_t on) { is_failing = on; }
void standInStick(uint64_t on) { is_stuck = on; }
void standInAwaitStuckCall(UNUSED uint64_t ignored) { while (!stuck_calls) usleep(100); }
void standInExpectEvents(uint64_t most) { REQUIRE((uint64_t)events <= most); }
void standInExpectNoContext(UNUSED uint64_t ignored) { REQUIRE(current == NULL); }
void standInExpectReleased(UNUSED uint64_t ignored) { REQUIRE(retained == 0 && events == 0); }

int cuInit(UNUSED unsigned flags) { process = getpid(); return SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, SUCCESS; }
int cuDeviceGetAttribute(int *value, UNUSED int attribute, UNUSED int device) { return *value = 0, SUCCESS; }
int cuDevicePrimaryCtxRetain(void **out, UNUSED int device) { retained++; return *out = &context, SUCCESS; }
int cuDevicePrimaryCtxRelease_v2(UNUSED int device) { retained--; return SUCCESS; }
int cuCtxSetCurrent(void *new) { return current = new, SUCCESS; }
int cuCtxPushCurrent_v2(void *new) { return pushed_over = current, current = new, SUCCESS; }
int cuCtxPopCurrent_v2(void **out) { return *out = current, current = pushed_over, SUCCESS; }
int cuStreamGetCtx(UNUSED void *stream, void **out) { return *out = current, current ? SUCCESS : INVALID_CONTEXT; }
int cuStreamIsCapturing(UNUSED void *stream, int *status) { return *status = is_capturing, SUCCESS; }
int cuProfilerStart(void) { return current ? dprintf(1, "cuda start\n"), SUCCESS : INVALID_CONTEXT; }
int cuProfilerStop(void) { return dprintf(1, "cuda stop\n"), SUCCESS; }

int cuCtxGetCurrent(void **out) {
  REQUIRE(process == getpid());
  return *out = current, SUCCESS;
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
  int before = capture_mode;
  return capture_mode = *mode, *mode = before, SUCCESS;
}

int cuEventCreate(uint64_t **event, unsigned flags) {
  REQUIRE(current && flags == 0);
  events++;
  return *event = malloc(sizeof **event), SUCCESS;
}

int cuEventDestroy_v2(uint64_t *event) {
  REQUIRE(retained > 0);
  events--;
  return free(event), SUCCESS;
}

int cuEventRecord(uint64_t *event, UNUSED void *stream) {
  REQUIRE(current && !is_capturing);
  return *event = queued_us, is_failing ? LAUNCH_FAILED : SUCCESS;
}

int cuEventElapsedTime(float *milliseconds, uint64_t *start, uint64_t *end) {
  REQUIRE(retained > 0 && (!is_capturing || capture_mode == RELAXED));
  for (; is_stuck; usleep(100)) stuck_calls++;
  if (is_failing) return LAUNCH_FAILED;
  if (*end > finished_us) return NOT_READY;
  return *milliseconds = (*end - *start) / 1000.0, SUCCESS;
}
