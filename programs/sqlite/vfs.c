/* SQLite's interface to the system. It locks the same bytes of a database as SQLite does on Linux. */
#include "file.h"

#include <string.h>

#define MAX_PATH 4095

#define PENDING_BYTE 0x40000000
#define RESERVED_BYTE (PENDING_BYTE + 1)
#define SHARED_FIRST (PENDING_BYTE + 2)
#define SHARED_SIZE 510

static int descriptor_of(sqlite3_file *base) { return ((struct file *)base)->descriptor; }

static int close_file(sqlite3_file *base) {
    unmap_index(base, 0);
    return close(descriptor_of(base)) == 0 ? SQLITE_OK : SQLITE_IOERR_CLOSE;
}

static int read_file(sqlite3_file *base, void *buffer, int length, sqlite3_int64 offset) {
    ssize_t count = pread(descriptor_of(base), buffer, length, offset);
    if (count < 0) return SQLITE_IOERR_READ;
    memset((char *)buffer + count, 0, length - count);
    return count == length ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_file(sqlite3_file *base, const void *data, int length, sqlite3_int64 offset) {
    ssize_t count = pwrite(descriptor_of(base), data, length, offset);
    return count == length ? SQLITE_OK : count >= 0 || errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size) {
    return ftruncate(descriptor_of(base), size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int sync_file(sqlite3_file *base, int flags) {
    return fsync(descriptor_of(base)) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

static int measure_file(sqlite3_file *base, sqlite3_int64 *size) {
    struct stat status;
    if (fstat(descriptor_of(base), &status) < 0) return SQLITE_IOERR_FSTAT;
    *size = status.st_size;
    return SQLITE_OK;
}

static int lock_bytes(struct file *file, int kind, uint64_t start, uint64_t length) {
    int error = wardian_lock(file->descriptor, kind, start, length, WARDIAN_TRY);
    return error == 0 ? SQLITE_OK : error == EAGAIN ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

/* A new reader passes through the pending byte, so a writer that holds that one sees the readers drain. */
static int lock_file(sqlite3_file *base, int level) {
    struct file *file = (struct file *)base;
    if (file->level >= level) return SQLITE_OK;
    int result;
    if (level == SQLITE_LOCK_SHARED) {
        result = lock_bytes(file, WARDIAN_SHARED, PENDING_BYTE, 1);
        if (result != SQLITE_OK) return result;
        result = lock_bytes(file, WARDIAN_SHARED, SHARED_FIRST, SHARED_SIZE);
        lock_bytes(file, WARDIAN_UNLOCKED, PENDING_BYTE, 1);
    } else if (level == SQLITE_LOCK_RESERVED) {
        result = lock_bytes(file, WARDIAN_EXCLUSIVE, RESERVED_BYTE, 1);
    } else {
        /* Straight from a shared lock, as when a log is closed or a journal rolled back, it holds no reader off. */
        if (file->level == SQLITE_LOCK_RESERVED) {
            result = lock_bytes(file, WARDIAN_EXCLUSIVE, PENDING_BYTE, 1);
            if (result != SQLITE_OK) return result;
            file->level = SQLITE_LOCK_PENDING;
        }
        result = lock_bytes(file, WARDIAN_EXCLUSIVE, SHARED_FIRST, SHARED_SIZE);
    }
    if (result == SQLITE_OK) file->level = level;
    return result;
}

static int unlock_file(sqlite3_file *base, int level) {
    struct file *file = (struct file *)base;
    if (file->level <= level) return SQLITE_OK;
    file->level = level;
    if (level == SQLITE_LOCK_NONE) return lock_bytes(file, WARDIAN_UNLOCKED, 0, 0);
    int result = lock_bytes(file, WARDIAN_SHARED, SHARED_FIRST, SHARED_SIZE);
    return result == SQLITE_OK ? lock_bytes(file, WARDIAN_UNLOCKED, PENDING_BYTE, 2) : result;
}

static int check_reserved(sqlite3_file *base, int *is_reserved) {
    struct file *file = (struct file *)base;
    int error = wardian_lock(file->descriptor, WARDIAN_SHARED, RESERVED_BYTE, 1, WARDIAN_ASK);
    *is_reserved = file->level > SQLITE_LOCK_SHARED || error == EAGAIN;
    return error == 0 || error == EAGAIN ? SQLITE_OK : SQLITE_IOERR_CHECKRESERVEDLOCK;
}

static int make_temporary_name(char *name, int size) {
    sqlite3_uint64 random;
    sqlite3_randomness(sizeof random, &random);
    sqlite3_snprintf(size, name, "/tmp/etilqs_%llx", random);
    return SQLITE_OK;
}

static int control_file(sqlite3_file *base, int operation, void *argument) {
    if (operation != SQLITE_FCNTL_TEMPFILENAME) return SQLITE_NOTFOUND;
    char *name = *(char **)argument = sqlite3_malloc(64);
    return name == NULL ? SQLITE_NOMEM : make_temporary_name(name, 64);
}

static int sector_size(sqlite3_file *base) { return 4096; }

static int characteristics(sqlite3_file *base) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE | SQLITE_IOCAP_SUBPAGE_READ; }

static const sqlite3_io_methods methods = {
    .iVersion = 2,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = sync_file,
    .xFileSize = measure_file,
    .xLock = lock_file,
    .xUnlock = unlock_file,
    .xCheckReservedLock = check_reserved,
    .xFileControl = control_file,
    .xSectorSize = sector_size,
    .xDeviceCharacteristics = characteristics,
    .xShmMap = map_index,
    .xShmLock = lock_index,
    .xShmBarrier = synchronize_index,
    .xShmUnmap = unmap_index,
};

static int open_temporary(void) {
    char name[64];
    make_temporary_name(name, sizeof name);
    int descriptor = open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (descriptor >= 0) unlink(name);
    return descriptor;
}

/* A journal or log is as private as its database. */
static mode_t mode_for(const char *name, int flags) {
    struct stat database;
    int is_beside = flags & (SQLITE_OPEN_WAL | SQLITE_OPEN_MAIN_JOURNAL);
    return is_beside && stat(sqlite3_filename_database(name), &database) == 0 ? database.st_mode & 0777 : 0644;
}

static int open_named(const char *name, int *flags) {
    int creation = (*flags & SQLITE_OPEN_CREATE ? O_CREAT : 0) | (*flags & SQLITE_OPEN_EXCLUSIVE ? O_EXCL : 0);
    if (!(*flags & SQLITE_OPEN_READWRITE)) return open(name, O_RDONLY);
    int descriptor = open(name, O_RDWR | creation, mode_for(name, *flags));
    if (descriptor >= 0 || (errno != EACCES && errno != EROFS) || *flags & SQLITE_OPEN_MAIN_JOURNAL) return descriptor;
    *flags = (*flags & ~(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)) | SQLITE_OPEN_READONLY;
    descriptor = open(name, O_RDONLY);
    /* A database that was closed cleanly has no log, and on a read-only mount cannot be given one. */
    return descriptor < 0 && errno == ENOENT && *flags & SQLITE_OPEN_WAL ? open_temporary() : descriptor;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *base, int flags, int *out_flags) {
    int descriptor = name == NULL ? open_temporary() : open_named(name, &flags);
    *(struct file *)base = (struct file){.base = {descriptor < 0 ? NULL : &methods}, .descriptor = descriptor};
    if (descriptor < 0) return errno == EACCES && flags & SQLITE_OPEN_MAIN_JOURNAL ? SQLITE_READONLY_DIRECTORY : SQLITE_CANTOPEN;
    if (name != NULL && flags & SQLITE_OPEN_DELETEONCLOSE) unlink(name);
    if (out_flags != NULL) *out_flags = flags;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *name, int syncs_directory) {
    return unlink(name) == 0 ? SQLITE_OK : errno == ENOENT ? SQLITE_IOERR_DELETE_NOENT : SQLITE_IOERR_DELETE;
}

static int check_access(sqlite3_vfs *vfs, const char *name, int kind, int *holds) {
    struct stat status;
    if (kind == SQLITE_ACCESS_EXISTS) *holds = stat(name, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > 0);
    else *holds = access(name, R_OK | W_OK) == 0;
    return SQLITE_OK;
}

/* Links are resolved, so that every name of a database finds the same journal. */
static int find_full_path(sqlite3_vfs *vfs, const char *name, int size, char *out) {
    char found[MAX_PATH + 1];
    const char *separator = "";
    if (realpath(name, found) != NULL) name = "";
    else if (*name == '/') *found = '\0';
    else if (getcwd(found, sizeof found) != NULL) separator = "/";
    else return SQLITE_CANTOPEN;
    return snprintf(out, size, "%s%s%s", found, separator, name) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

static int fill_random(sqlite3_vfs *vfs, int length, char *out) {
    return __wasi_random_get((uint8_t *)out, length) == 0 ? length : 0;
}

static int sleep_for(sqlite3_vfs *vfs, int microseconds) {
    usleep(microseconds);
    return microseconds;
}

/* In milliseconds since the first Julian day. */
static int current_time(sqlite3_vfs *vfs, sqlite3_int64 *out) {
    const sqlite3_int64 unix_epoch = 24405875 * (sqlite3_int64)8640000;
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME, &now) < 0) return SQLITE_ERROR;
    *out = unix_epoch + now.tv_sec * 1000 + now.tv_nsec / 1000000;
    return SQLITE_OK;
}

static int last_error(sqlite3_vfs *vfs, int size, char *out) { return errno; }

int sqlite3_os_init(void) {
    /* Under Linux's name, for `file:` URIs that ask for it. */
    static sqlite3_vfs vfs = {
        .iVersion = 2,
        .szOsFile = sizeof(struct file),
        .mxPathname = MAX_PATH,
        .zName = "unix",
        .xOpen = open_file,
        .xDelete = delete_file,
        .xAccess = check_access,
        .xFullPathname = find_full_path,
        .xRandomness = fill_random,
        .xSleep = sleep_for,
        .xGetLastError = last_error,
        .xCurrentTimeInt64 = current_time,
    };
    return sqlite3_vfs_register(&vfs, 1);
}

int sqlite3_os_end(void) { return SQLITE_OK; }
