/* Pipes, copies of descriptors, their flags, and locks. */
#include "internal.h"

#include <stdarg.h>

/* The most that the `descriptors` limit can be. */
#define MAX_DESCRIPTORS 65536

static unsigned char private_bits[MAX_DESCRIPTORS / 8];
static int private_end;

int is_private(int descriptor) {
    return descriptor >= 0 && descriptor < private_end && private_bits[descriptor / 8] >> descriptor % 8 & 1;
}

void set_private(int descriptor, int is_private) {
    if (descriptor < 0 || descriptor >= MAX_DESCRIPTORS) return;
    private_bits[descriptor / 8] &= ~(1 << descriptor % 8);
    private_bits[descriptor / 8] |= (is_private != 0) << descriptor % 8;
    if (descriptor >= private_end) private_end = descriptor + 1;
}

int private_descriptors_end(void) { return private_end; }

int pipe(int ends[2]) {
    if (checked(wardian_pipe(ends)) < 0) return -1;
    set_private(ends[0], 0);
    set_private(ends[1], 0);
    return 0;
}

static int copy_from(int descriptor, int lowest, int is_private) {
    int copy;
    if (checked(wardian_dup(descriptor, lowest, &copy)) < 0) return -1;
    set_private(copy, is_private);
    return copy;
}

int dup(int descriptor) { return copy_from(descriptor, 0, 0); }

int dup2(int descriptor, int copy) {
    if (checked(wardian_dup_to(descriptor, copy)) < 0) return -1;
    if (copy != descriptor) set_private(copy, 0);
    return copy;
}

int flock(int descriptor, int operation) {
    int kind = operation & LOCK_UN ? WARDIAN_UNLOCKED : operation & LOCK_EX ? WARDIAN_EXCLUSIVE : WARDIAN_SHARED;
    return checked(wardian_flock(descriptor, kind, operation & LOCK_NB ? WARDIAN_TRY : WARDIAN_WAIT));
}

static int lock_range(int descriptor, int command, struct flock *lock) {
    struct stat status;
    if (fstat(descriptor, &status) < 0) return -1;
    off_t origin = lock->l_whence == SEEK_END ? status.st_size : lock->l_whence == SEEK_CUR ? lseek(descriptor, 0, SEEK_CUR) : 0;
    off_t start = origin + lock->l_start + (lock->l_len < 0 ? lock->l_len : 0);
    if (start < 0) return checked(EINVAL);
    int action = command == F_SETLK ? WARDIAN_TRY : command == F_SETLKW ? WARDIAN_WAIT : WARDIAN_ASK;
    int error = wardian_lock(descriptor, lock->l_type, start, llabs(lock->l_len), action);
    if (command != F_GETLK || (error != 0 && error != EAGAIN)) return checked(error);
    lock->l_type = error == 0 ? F_UNLCK : F_WRLCK;
    lock->l_pid = -1;
    return 0;
}

int __real_fcntl(int descriptor, int command, ...);

int __wrap_fcntl(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    /* An int and a pointer are passed alike. */
    int argument = command == F_GETFD || command == F_GETFL ? 0 : va_arg(rest, int);
    va_end(rest);
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return copy_from(descriptor, argument, command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return __real_fcntl(descriptor, F_GETFL) < 0 ? -1 : is_private(descriptor) * FD_CLOEXEC;
    case F_SETFD:
        if (__real_fcntl(descriptor, F_GETFL) < 0) return -1;
        set_private(descriptor, argument & FD_CLOEXEC);
        return 0;
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
        return lock_range(descriptor, command, (struct flock *)argument);
    default:
        return __real_fcntl(descriptor, command, argument);
    }
}
