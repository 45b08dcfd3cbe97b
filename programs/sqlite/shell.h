/* Comes before SQLite's shell.c, which would otherwise leave out pipes and `.shell` for WASI. */
#include "posix.h"

#include <dirent.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <utime.h>

#undef __wasi__
