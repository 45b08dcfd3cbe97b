/* What the parts of this library share. */
#include "posix.h"
#include "wardian.h"

#include <string.h>

/* The sandbox's one user, and its group. */
#define USER_ID 1000

/* Set by the kernel when a caught signal waits. */
extern volatile int has_signal;

/* The result of a call, as POSIX gives it. */
static inline int checked(int error) {
    if (has_signal) take_signals();
    if (error == 0) return 0;
    errno = error;
    return -1;
}

/* Whether a descriptor is closed in the programs that this one starts. */
int is_private(int descriptor);
void set_private(int descriptor, int is_private);
int private_descriptors_end(void);
