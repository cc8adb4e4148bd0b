#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  ((condition) ? (void)0 \
               : (fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", __FILE__, __LINE__, #condition, tp_last_error()), _Exit(1)))

/* Whether the last error has these words, after this file and a line. */
static inline int says_at(const char *file, int line, const char *words) {
  char place[1024];
  snprintf(place, sizeof place, "%s:%d: ", file, line);
  return strstr(tp_last_error(), place) == tp_last_error() && strstr(tp_last_error(), words);
}

/* Compilers differ on the line of a call that has several, so each use has one. */
#define REFUSED(call, status, words) CHECK((call) == (status) && says_at(__FILE__, __LINE__, words))
#define NOT_MADE(call, status, words) \
  CHECK(!(call) && tp_last_status() == (status) && says_at(__FILE__, __LINE__, words))
