/* A fibre that goes on in a new thread after each interval must find that thread's timers. */
#include <pthread.h>
#include <timeprofile.h>
#include <ucontext.h>

#include "check.h"

enum { MOVES = 8 };
static ucontext_t fibre, carrier;
static tp_profile *profile;

static void time_and_yield(void) {
  for (;;) {
    for (int call = 0; call < 3; call++) {
      CHECK(tp_start(profile, TP_IO) == TP_OK && tp_is_running(profile, TP_IO) && tp_stop(profile, TP_IO) == TP_OK);
    }
    swapcontext(&fibre, &carrier);
  }
}

/* Each thread outlives the next, so that no two have their storage at one address. */
static void *carry(void *moves_left) {
  pthread_t next;
  swapcontext(&carrier, &fibre);
  if (--*(int *)moves_left > 0) pthread_create(&next, NULL, carry, moves_left), pthread_join(next, NULL);
  return NULL;
}

int main(void) {
  static char stack[1 << 18];
  int moves_left = MOVES;
  tp_figures figures;
  profile = tp_profile_new("fibre");
  getcontext(&fibre);
  fibre.uc_stack.ss_sp = stack;
  fibre.uc_stack.ss_size = sizeof stack;
  makecontext(&fibre, time_and_yield, 0);
  carry(&moves_left);
  CHECK(tp_stats(profile, TP_IO, &figures) == TP_OK && figures.count == 3 * MOVES);
  return 0;
}
