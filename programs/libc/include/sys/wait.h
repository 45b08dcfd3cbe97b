/* wasi-libc has no such header. */
#include "../posix.h"
