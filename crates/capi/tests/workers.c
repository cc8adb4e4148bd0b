/* For ThreadSanitizer: threads that share names and a profile, and read each other's figures. */
#include <pthread.h>
#include <timeprofile.h>

static void *work(void *profile) {
  tp_figures figures;
  for (int turn = 0; turn < 50; turn++) {
    char name[32];
    snprintf(name, sizeof name, "the region with the number %d", turn);
    tp_start((tp_profile *)profile, turn % TP_CONSTANT);
    tp_region_begin(name), tp_region_end(name);
    tp_begin(tp_region_new(name)), tp_end(tp_region_new(name));
    tp_stop((tp_profile *)profile, turn % TP_CONSTANT);
    tp_region_stats(name, &figures), tp_stats((tp_profile *)profile, TP_TOTAL, &figures);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[4];
  tp_init("json=workers.json,every=0.001");
  tp_profile *cg = tp_profile_new("cg");
  for (int at = 0; at < 4; at++) pthread_create(&threads[at], NULL, work, cg);
  for (int at = 0; at < 4; at++) pthread_join(threads[at], NULL);
  return 0;
}
