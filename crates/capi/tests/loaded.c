/* Loads the library with dlopen, after another thread has begun. Each thread must have timers of its own. */
#include <dlfcn.h>
#include <pthread.h>

#include <timeprofile.h>

static void *library;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static tp_profile *profile;

#define CALL(function, ...) ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

static void *time_pairs(void *unused) {
  pthread_mutex_lock(&loading), pthread_mutex_unlock(&loading);
  for (int pair = 0; pair < 1000; pair++) {
    if (CALL(tp_start_at, profile, TP_IO, 0) || CALL(tp_stop_at, profile, TP_IO, 0)) exit(1);
  }
  return unused;
}

int main(int arguments, char **given) {
  pthread_t early, late;
  tp_figures figures;
  pthread_mutex_lock(&loading);
  if (arguments != 2 || pthread_create(&early, NULL, time_pairs, NULL)) return 1;
  if (!(library = dlopen(given[1], RTLD_NOW))) return fprintf(stderr, "%s\n", dlerror()), 1;
  profile = CALL(tp_profile_new_at, tp_text_of("loaded"), NULL, 0, 0);
  /* It runs on this thread all the while. */
  CALL(tp_start_at, profile, TP_IO, 0);
  pthread_mutex_unlock(&loading);
  if (pthread_create(&late, NULL, time_pairs, NULL) || pthread_join(early, NULL) || pthread_join(late, NULL)) return 1;
  if (CALL(tp_stop_at, profile, TP_IO, 0) || CALL(tp_stats_at, profile, TP_IO, &figures, 0)) return 1;
  return figures.count != 2001;
}
