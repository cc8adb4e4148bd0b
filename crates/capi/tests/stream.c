/* A scope on a stream, against the stand-in for CUDA's driver. With an argument, the library has no CUDA. */
#include <timeprofile.h>

#include "check.h"

void standInLaunch(uint64_t microseconds), standInFinish(uint64_t ignored);
int cuInit(unsigned flags), cuDevicePrimaryCtxRetain(void **context, int device), cuCtxSetCurrent(void *context);

int main(int arguments, char **words) {
  tp_profile *gpu = tp_profile_new("gpu");
  tp_figures figures;
  void *context;
  (void)words;
  CHECK(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxSetCurrent(context) == 0);
  for (int launch = 0; launch < 3; launch++) {
    const tp_guard outer = tp_scope_on(gpu, TP_COMPUTE, NULL), inner = tp_scope_on(gpu, TP_COMPUTE, NULL);
    standInLaunch(2000);
    CHECK(tp_scope_on_close(inner) == TP_OK && tp_scope_on_close(outer) == TP_OK);
  }
  standInFinish(0);
  CHECK(tp_stats(gpu, TP_COMPUTE, &figures) == TP_OK && figures.count == 3);
  CHECK(tp_last_status() == (arguments > 1 ? TP_NOT_BUILT_IN : TP_OK));
  CHECK((int)(figures.device_time * 1e6 + 0.5) == (arguments > 1 ? 0 : 6000));
  return tp_profile_free(gpu);
}
