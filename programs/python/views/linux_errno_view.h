/* Comes before the files of CPython that show error numbers to scripts. They see Linux's, where WASI has its own. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <string.h>

#include <generic-musl/bits/errno.h>

/* Points at a translated copy, so what is written there is lost. */
int *linux_errno(void);
char *linux_strerror(int number);

#undef errno
#define errno (*linux_errno())
#define strerror linux_strerror
