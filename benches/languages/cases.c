#include <timeprofile.h>

static tp_profile *profile;
static tp_region *region;
static const char *volatile name = "pressure solve";

void c_setup(void) {
  profile = tp_profile_new("c");
  region = tp_region_new("pressure solve");
}

void c_bare(int pairs, void (*kernel)(void)) {
  while (pairs--) kernel();
}

void c_kind(int pairs, void (*kernel)(void)) {
  while (pairs--) tp_start(profile, TP_COMPUTE), kernel(), tp_stop(profile, TP_COMPUTE);
}

/* What the header makes of the same calls in code that is compiled for a shared library. */
void c_library(int pairs, void (*kernel)(void)) {
  while (pairs--) tp_start_at(profile, TP_COMPUTE, TP_PLACE), kernel(), tp_stop_at(profile, TP_COMPUTE, TP_PLACE);
}

void c_scope(int pairs, void (*kernel)(void)) {
  while (pairs--) {
    const tp_scope scope = tp_scope_open(profile, TP_COMPUTE);
    kernel(), tp_scope_close(scope);
  }
}

void c_handle(int pairs, void (*kernel)(void)) {
  while (pairs--) tp_begin(region), kernel(), tp_end(region);
}

void c_literal(int pairs, void (*kernel)(void)) {
  while (pairs--) tp_region_begin("pressure solve"), kernel(), tp_region_end("pressure solve");
}

void c_name(int pairs, void (*kernel)(void)) {
  while (pairs--) tp_region_begin(name), kernel(), tp_region_end(name);
}
