#include <timeprofile.h>

void in_rust(void), in_fortran(void);

void in_c(void) {
  const tp_scope comms = tp_scope_open_current(NULL, TP_COMMS);
  tp_region_begin("c");
  in_fortran();
  tp_region_end("c");
  tp_scope_close(comms);
}

#ifdef WITH_MAIN
int main(void) {
  tp_init("json=mixed.json");
  in_rust();
  return tp_finalize();
}
#endif
