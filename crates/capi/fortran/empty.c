/* The library's functions with nothing in them, for Fortran, which has no define to take calls out. */
#define TIMEPROFILE_DISABLE
#define TP_API
#include "timeprofile.h"

#if defined(__x86_64__) && defined(__linux__)
/* For C that was compiled without that define. */
__thread volatile tp_state tp_thread;
#endif
