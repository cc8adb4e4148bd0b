/* The library's functions with nothing in them, for Fortran, which has no define to take calls out. */
#define TIMEPROFILE_DISABLE
#define TP_API
#include "timeprofile.h"
