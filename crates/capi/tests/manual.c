/* The manual's example, for the sanitizers. With an argument it lasts long enough for a snapshot. */
#include <timeprofile.h>
#include <unistd.h>

int main(int arguments, char **words) {
  tp_init("table,json=run.json");
  tp_profile *cg = tp_profile_new("cg");
  tp_start(cg, TP_COMPUTE);
  tp_region_begin("smooth");
  while (arguments > 1 && access("run.json", F_OK)) sleep(1);
  tp_region_end("smooth");
  tp_stop(cg, TP_COMPUTE);
  tp_profile_free(cg);
  return (void)words, tp_finalize();
}
