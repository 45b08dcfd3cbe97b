/* Comes before the few files of CPython that use what our C library adds to WASI. */
#include "posix.h"

#include <sys/times.h>

#define HAVE_ALARM 1
#define HAVE_CHMOD 1
#define HAVE_CHOWN 1
#define HAVE_DUP 1
#define HAVE_DUP2 1
#define HAVE_EXECV 1
#define HAVE_FCHDIR 1
#define HAVE_FCHMOD 1
#define HAVE_FCHMODAT 1
#define HAVE_FLOCK 1
#define HAVE_GETEGID 1
#define HAVE_GETEUID 1
#define HAVE_GETGID 1
#define HAVE_GETITIMER 1
#define HAVE_GETPGRP 1
#define HAVE_GETPPID 1
#define HAVE_GETUID 1
#define HAVE_KILL 1
#define HAVE_KILLPG 1
#define HAVE_MKFIFO 1
#define HAVE_PAUSE 1
#define HAVE_PIPE 1
#define HAVE_SETITIMER 1
#define HAVE_SYSTEM 1
#define HAVE_SYS_WAIT_H 1
#define HAVE_UMASK 1
#define HAVE_WAIT 1
#define HAVE_WAITPID 1
#define HAVE_WORKING_TZSET 1

/* `os.strerror` takes Linux's numbers. */
char *linux_strerror(int number);
#include <string.h>
#define strerror linux_strerror

/* The `fcntl` module has no device to control. */
#include <sys/ioctl.h>
