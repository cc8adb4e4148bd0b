// A global's destructor is timed, though the program never calls tp_finalize.
#include <timeprofile.hpp>

struct Checkpoint {
  ~Checkpoint() { TP_REGION("destructor"); }
} checkpoint;

int main() {
  tp_init("json=globals.json");
  TP_FUNCTION();
}
