#include <string>

#include <timeprofile.hpp>

using timeprofile::Kind;

static timeprofile::TimeProfile profile{"c++"};
static std::string name;

extern "C" {

void cpp_setup(int) { name = "pressure solve"; }

void cpp_kind(int pairs) {
  while (pairs--) profile.start(Kind::Compute), profile.stop(Kind::Compute);
}

void cpp_scope(int pairs) {
  while (pairs--) const auto scope = profile.scope(Kind::Compute);
}

void cpp_macro(int pairs) {
  while (pairs--) {
    TP_REGION("pressure solve");
  }
}

void cpp_name(int pairs) {
  while (pairs--) const timeprofile::Region region{name};
}
}
