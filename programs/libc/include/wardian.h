/* The calls of the `wardian` module. Each gives 0, or a WASI error number. docs/programs.md describes them. */
#ifndef WARDIAN_H
#define WARDIAN_H

#include <stddef.h>
#include <stdint.h>
#include <wasi/api.h>

#define WARDIAN_CALL(name) __attribute__((import_module("wardian"), import_name(#name))) int wardian_##name

struct wardian_stat {
    __wasi_filestat_t wasi;
    uint32_t mode;
    uint32_t owner;
};

struct wardian_zone {
    int32_t offset;
    int32_t is_summer_time;
    char abbreviation[16];
};

enum { WARDIAN_SHARED, WARDIAN_EXCLUSIVE, WARDIAN_UNLOCKED };
enum { WARDIAN_TRY, WARDIAN_WAIT, WARDIAN_ASK };
enum { WARDIAN_DEFAULT, WARDIAN_IGNORE, WARDIAN_CATCH };

WARDIAN_CALL(open)(int directory, int follow, const char *path, size_t length, int oflags, uint64_t rights, int fdflags,
                   int mode, int *descriptor);
WARDIAN_CALL(mkdir)(int directory, const char *path, size_t length, int mode);
WARDIAN_CALL(mkfifo)(int directory, const char *path, size_t length, int mode);
WARDIAN_CALL(stat)(int directory, int follow, const char *path, size_t length, struct wardian_stat *status);
WARDIAN_CALL(chmod)(int directory, const char *path, size_t length, int mode);
WARDIAN_CALL(umask)(int mask, int *earlier);
WARDIAN_CALL(chdir)(int directory, const char *path, size_t length);
WARDIAN_CALL(getcwd)(char *buffer, size_t size, size_t *length);
WARDIAN_CALL(pipe)(int ends[2]);
WARDIAN_CALL(dup)(int descriptor, int lowest, int *copy);
WARDIAN_CALL(dup_to)(int descriptor, int copy);
WARDIAN_CALL(lock)(int descriptor, int kind, uint64_t start, uint64_t length, int action);
WARDIAN_CALL(flock)(int descriptor, int kind, int action);
WARDIAN_CALL(open_companion)(int descriptor, int *companion);
WARDIAN_CALL(spawn)(const char *request, size_t length, int *pid);
WARDIAN_CALL(exec)(const char *request, size_t length);
WARDIAN_CALL(wait)(int pid, int may_wait, int pid_and_status[2]);
WARDIAN_CALL(kill)(int pid, int signal);
WARDIAN_CALL(ids)(int pid_parent_and_group[3]);
WARDIAN_CALL(set_signal)(int signal, int action, volatile int *flag);
WARDIAN_CALL(take_signal)(int *signal);
WARDIAN_CALL(set_alarm)(uint64_t delay, uint64_t interval, uint64_t earlier[2]);
WARDIAN_CALL(local_time)(const char *zone, size_t length, int64_t seconds, struct wardian_zone *found);

#endif
