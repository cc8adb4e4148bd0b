/* A solver that runs until it is killed, or for the seconds that it is given. */
#include <stdlib.h>
#include <timeprofile.h>
#include <unistd.h>

int main(int arguments, char **words) {
  const int seconds = arguments > 1 ? atoi(words[1]) : 3600;
  tp_init("json=run.json");
  for (int step = 0; step < 10 * seconds; step++) {
    tp_region_begin("step");
    usleep(100000);
    tp_region_end("step");
  }
  return tp_finalize();
}
