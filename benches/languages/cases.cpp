#include <string>

#include <timeprofile.hpp>

using timeprofile::Kind;

static timeprofile::TimeProfile profile{"c++"};
static std::string name;

extern "C" {

void cpp_setup() { name = "pressure solve"; }

void cpp_kind(int pairs, void (*kernel)()) {
  while (pairs--) profile.start(Kind::Compute), kernel(), profile.stop(Kind::Compute);
}

void cpp_scope(int pairs, void (*kernel)()) {
  while (pairs--) {
    const auto scope = profile.scope(Kind::Compute);
    kernel();
  }
}

void cpp_macro(int pairs, void (*kernel)()) {
  while (pairs--) {
    TP_REGION("pressure solve");
    kernel();
  }
}

void cpp_name(int pairs, void (*kernel)()) {
  while (pairs--) {
    const timeprofile::Region region{name};
    kernel();
  }
}
}
