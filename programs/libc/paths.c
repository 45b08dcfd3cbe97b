/* Paths, modes and the working directory.
 *
 * wasi-libc looks each path up among preopened directories, and keeps a working directory of its own. These definitions take the
 * place of that: a path goes to the kernel as it is. Those named __wrap_ take the place of a function that shares its
 * object file with others. */
#include "internal.h"

#include <stdarg.h>

void __wasilibc_populate_preopens(void) {}

int __wasilibc_find_relpath(const char *path, const char **prefix, char **relative, size_t size) {
    *prefix = "";
    *relative = (char *)path;
    return AT_FDCWD;
}

/* To the kernel, an empty path means the descriptor itself. */
#define REQUIRE_NAME(path) if (*(path) == '\0') return checked(ENOENT)

static int start_of(int directory, const char *path) { return *path == '/' ? AT_FDCWD : directory; }

static int open_in(int directory, const char *path, int flags, mode_t mode) {
    uint64_t rights = (flags & O_RDONLY ? __WASI_RIGHTS_FD_READ : 0) | (flags & O_WRONLY ? __WASI_RIGHTS_FD_WRITE : 0);
    int follow = !(flags & O_NOFOLLOW);
    int descriptor;
    int error = wardian_open(start_of(directory, path), follow, path, strlen(path), flags >> 12 & 0xfff, rights,
                             flags & 0xfff, mode, &descriptor);
    if (checked(error) < 0) return -1;
    /* O_CLOEXEC is 0 here, so nothing tells who wants it. The programs that use this library always do. */
    set_private(descriptor, 1);
    return descriptor;
}

int __wasilibc_nocwd_openat_nomode(int directory, const char *path, int flags) {
    return open_in(directory, path, flags, 0666);
}

int __wrap_openat(int directory, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open_in(directory, path, flags, mode);
}

int __wrap_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open_in(AT_FDCWD, path, flags, mode);
}

int __wrap_mkdirat(int directory, const char *path, mode_t mode) {
    return checked(wardian_mkdir(start_of(directory, path), path, strlen(path), mode));
}

int __wrap_mkdir(const char *path, mode_t mode) { return __wrap_mkdirat(AT_FDCWD, path, mode); }

int mkfifo(const char *path, mode_t mode) { return checked(wardian_mkfifo(AT_FDCWD, path, strlen(path), mode)); }

static struct timespec to_timespec(uint64_t nanoseconds) {
    return (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static int stat_in(int directory, const char *path, int follow, struct stat *status) {
    struct wardian_stat found;
    if (checked(wardian_stat(directory, follow, path, strlen(path), &found)) < 0) return -1;
    *status = (struct stat){
        .st_dev = found.wasi.dev,
        .st_ino = found.wasi.ino,
        .st_nlink = found.wasi.nlink,
        .st_mode = found.mode,
        .st_uid = found.owner,
        .st_gid = found.owner,
        .st_size = found.wasi.size,
        .st_blksize = 4096,
        .st_blocks = (found.wasi.size + 4095) / 4096 * 8,
        .st_atim = to_timespec(found.wasi.atim),
        .st_mtim = to_timespec(found.wasi.mtim),
        .st_ctim = to_timespec(found.wasi.ctim),
    };
    return 0;
}

int fstat(int descriptor, struct stat *status) { return stat_in(descriptor, "", 0, status); }

int __wasilibc_nocwd_fstatat(int directory, const char *path, struct stat *status, int flags) {
    REQUIRE_NAME(path);
    return stat_in(directory, path, !(flags & AT_SYMLINK_NOFOLLOW), status);
}

int __wasilibc_nocwd_faccessat(int directory, const char *path, int wanted, int flags) {
    struct stat status;
    if (__wasilibc_nocwd_fstatat(directory, path, &status, flags) < 0) return -1;
    int allowed = status.st_uid == USER_ID ? status.st_mode >> 6 : status.st_mode;
    return checked(wanted & ~allowed & 7 ? EACCES : 0);
}

int __wrap_fchmodat(int directory, const char *path, mode_t mode, int flags) {
    struct stat status;
    if (fstatat(directory, path, &status, flags) < 0) return -1;
    if (S_ISLNK(status.st_mode)) return checked(ENOTSUP);
    return checked(wardian_chmod(start_of(directory, path), path, strlen(path), mode));
}

int __wrap_chmod(const char *path, mode_t mode) { return __wrap_fchmodat(AT_FDCWD, path, mode, 0); }

int __wrap_fchmod(int descriptor, mode_t mode) { return checked(wardian_chmod(descriptor, "", 0, mode)); }

/* With one user, a file can only be given to the owner that it has. */
int chown(const char *path, uid_t owner, gid_t group) {
    struct stat status;
    if (stat(path, &status) < 0) return -1;
    int is_same = (owner == (uid_t)-1 || owner == status.st_uid) && (group == (gid_t)-1 || group == status.st_gid);
    return checked(is_same ? 0 : EPERM);
}

mode_t umask(mode_t mask) {
    int earlier = 022;
    wardian_umask(mask, &earlier);
    return earlier;
}

int chdir(const char *path) { return checked(wardian_chdir(AT_FDCWD, path, strlen(path))); }

int fchdir(int descriptor) { return checked(wardian_chdir(descriptor, ".", 1)); }

char *getcwd(char *buffer, size_t size) {
    char path[4096];
    size_t length;
    if (checked(wardian_getcwd(path, sizeof path - 1, &length)) < 0) return NULL;
    path[length] = '\0';
    if (buffer == NULL) return strdup(path);
    return checked(length < size ? 0 : ERANGE) < 0 ? NULL : strcpy(buffer, path);
}
