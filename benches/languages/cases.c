#include <timeprofile.h>

static tp_profile *profile;
static tp_region *region;
static const char *volatile name = "pressure solve";

void c_setup(int ignored) {
  (void)ignored;
  profile = tp_profile_new("c");
  region = tp_region_new("pressure solve");
}

void c_kind(int pairs) {
  while (pairs--) tp_start(profile, TP_COMPUTE), tp_stop(profile, TP_COMPUTE);
}

void c_scope(int pairs) {
  while (pairs--) tp_scope_close(tp_scope_open(profile, TP_COMPUTE));
}

void c_handle(int pairs) {
  while (pairs--) tp_begin(region), tp_end(region);
}

void c_literal(int pairs) {
  while (pairs--) tp_region_begin("pressure solve"), tp_region_end("pressure solve");
}

void c_name(int pairs) {
  while (pairs--) tp_region_begin(name), tp_region_end(name);
}
