/* Translates WASI's error numbers to Linux's, and words them as glibc does. */
#include <errno.h>
#include <string.h>

#define ERRORS \
    E2BIG, EACCES, EADDRINUSE, EADDRNOTAVAIL, EAFNOSUPPORT, EAGAIN, EALREADY, EBADF, EBADMSG, EBUSY, ECANCELED, \
    ECHILD, ECONNABORTED, ECONNREFUSED, ECONNRESET, EDEADLK, EDESTADDRREQ, EDOM, EDQUOT, EEXIST, EFAULT, EFBIG, \
    EHOSTUNREACH, EIDRM, EILSEQ, EINPROGRESS, EINTR, EINVAL, EIO, EISCONN, EISDIR, ELOOP, EMFILE, EMLINK, \
    EMSGSIZE, EMULTIHOP, ENAMETOOLONG, ENETDOWN, ENETRESET, ENETUNREACH, ENFILE, ENOBUFS, ENODEV, ENOENT, \
    ENOEXEC, ENOLCK, ENOLINK, ENOMEM, ENOMSG, ENOPROTOOPT, ENOSPC, ENOSYS, ENOTCONN, ENOTDIR, ENOTEMPTY, \
    ENOTRECOVERABLE, ENOTSOCK, ENOTSUP, ENOTTY, ENXIO, EOVERFLOW, EOWNERDEAD, EPERM, EPIPE, EPROTO, \
    EPROTONOSUPPORT, EPROTOTYPE, ERANGE, EROFS, ESPIPE, ESRCH, ESTALE, ETIMEDOUT, ETXTBSY, EXDEV

static const int in_wasi[] = {0, ERRORS};

#pragma clang diagnostic ignored "-Wmacro-redefined"
#include <generic-musl/bits/errno.h>

static const int in_linux[] = {0, ERRORS};

#define COUNT (sizeof in_wasi / sizeof *in_wasi)

int *linux_errno(void) {
    static int translated;
    translated = EIO;
    for (size_t index = 0; index < COUNT; index++) {
        if (in_wasi[index] == errno) translated = in_linux[index];
    }
    return &translated;
}

char *linux_strerror(int number) {
    switch (number) {
    case EBUSY: return "Device or resource busy";
    case ECHILD: return "No child processes";
    case EDOM: return "Numerical argument out of domain";
    case EIO: return "Input/output error";
    case ELOOP: return "Too many levels of symbolic links";
    case EMFILE: return "Too many open files";
    case ENAMETOOLONG: return "File name too long";
    case ENOMEM: return "Cannot allocate memory";
    case ENOTSUP: return "Operation not supported";
    case ENOTTY: return "Inappropriate ioctl for device";
    case EOVERFLOW: return "Value too large for defined data type";
    case ERANGE: return "Numerical result out of range";
    case ESPIPE: return "Illegal seek";
    case ETIMEDOUT: return "Connection timed out";
    case EXDEV: return "Invalid cross-device link";
    }
    for (size_t index = 0; index < COUNT; index++) {
        if (in_linux[index] == number) return strerror(in_wasi[index]);
    }
    return "Unknown error";
}
