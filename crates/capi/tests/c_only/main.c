#include <timeprofile.h>

void solve(void);

int main(void) {
  tp_init("json=c_only.json");
  solve();
  return tp_finalize();
}
