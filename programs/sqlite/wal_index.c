/* The index of a write-ahead log, which SQLite expects to be memory that all connections share.
 *
 * Programs share no memory. So each connection has a copy of the index, and the true one is in the database's companion: a
 * nameless file of the kernel's. At each lock and barrier, which are all that SQLite relies on for order, a connection writes
 * the words that it has changed and then reads the rest. */
#include "file.h"

#include <string.h>

struct region {
    /* What SQLite reads and writes. */
    uint32_t *words;
    /* What those were when they last agreed with the companion. */
    uint32_t *agreed;
};

struct wal_index {
    int companion;
    int region_size;
    int region_count;
    struct region *regions;
};

static int write_changes(struct wal_index *index, int number) {
    struct region region = index->regions[number];
    if (memcmp(region.words, region.agreed, index->region_size) == 0) return SQLITE_OK;
    int count = index->region_size / 4;
    for (int start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && region.words[end] != region.agreed[end];) end++;
        ssize_t length = (end - start) * 4;
        if (length == 0) continue;
        off_t offset = (off_t)number * index->region_size + start * 4;
        if (pwrite(index->companion, region.words + start, length, offset) != length) return SQLITE_IOERR_SHMMAP;
        memcpy(region.agreed + start, region.words + start, length);
    }
    return SQLITE_OK;
}

static int read_region(struct wal_index *index, int number) {
    struct region region = index->regions[number];
    off_t offset = (off_t)number * index->region_size;
    if (pread(index->companion, region.agreed, index->region_size, offset) != index->region_size) return SQLITE_IOERR_SHMMAP;
    memcpy(region.words, region.agreed, index->region_size);
    return SQLITE_OK;
}

/* The header is in the first region, and tells of the others. So it is written last and read first. */
static int exchange(struct wal_index *index) {
    int result = SQLITE_OK;
    for (int number = index->region_count - 1; number >= 0 && result == SQLITE_OK; number--) {
        result = write_changes(index, number);
    }
    for (int number = 0; number < index->region_count && result == SQLITE_OK; number++) {
        result = read_region(index, number);
    }
    return result;
}

static int open_index(struct file *file, int region_size) {
    struct wal_index index = {.region_size = region_size};
    if (wardian_open_companion(file->descriptor, &index.companion) != 0) return SQLITE_IOERR_SHMOPEN;
    fcntl(index.companion, F_SETFD, FD_CLOEXEC);
    file->index = sqlite3_malloc(sizeof index);
    if (file->index == NULL) {
        close(index.companion);
        return SQLITE_NOMEM;
    }
    *file->index = index;
    return SQLITE_OK;
}

static int add_region(struct wal_index *index) {
    struct region *regions = sqlite3_realloc(index->regions, (index->region_count + 1) * sizeof *regions);
    if (regions == NULL) return SQLITE_NOMEM;
    index->regions = regions;
    uint32_t *both = sqlite3_malloc(2 * index->region_size);
    if (both == NULL) return SQLITE_NOMEM;
    regions[index->region_count] = (struct region){both, both + index->region_size / 4};
    int result = read_region(index, index->region_count);
    if (result == SQLITE_OK) index->region_count++;
    else sqlite3_free(both);
    return result;
}

int map_index(sqlite3_file *base, int region, int size, int may_extend, void volatile **out) {
    struct file *file = (struct file *)base;
    *out = NULL;
    int result = file->index == NULL ? open_index(file, size) : SQLITE_OK;
    if (result != SQLITE_OK) return result;
    struct wal_index *index = file->index;
    if (region >= index->region_count) {
        struct stat status;
        off_t needed = (off_t)(region + 1) * size;
        if (fstat(index->companion, &status) < 0) return SQLITE_IOERR_SHMSIZE;
        if (status.st_size < needed && !may_extend) return SQLITE_OK;
        if (__wasi_fd_allocate(index->companion, 0, needed) != 0) return SQLITE_IOERR_SHMSIZE;
    }
    while (region >= index->region_count && result == SQLITE_OK) result = add_region(index);
    if (result == SQLITE_OK) *out = index->regions[region].words;
    return result;
}

int lock_index(sqlite3_file *base, int first, int count, int flags) {
    struct wal_index *index = ((struct file *)base)->index;
    if (index == NULL) return SQLITE_IOERR_SHMLOCK;
    if (flags & SQLITE_SHM_UNLOCK) {
        int result = exchange(index);
        return wardian_lock(index->companion, WARDIAN_UNLOCKED, first, count, WARDIAN_TRY) == 0 ? result : SQLITE_IOERR_SHMLOCK;
    }
    int kind = flags & SQLITE_SHM_EXCLUSIVE ? WARDIAN_EXCLUSIVE : WARDIAN_SHARED;
    int error = wardian_lock(index->companion, kind, first, count, WARDIAN_TRY);
    return error == 0 ? exchange(index) : error == EAGAIN ? SQLITE_BUSY : SQLITE_IOERR_SHMLOCK;
}

/* SQLite takes no error from a barrier. The next lock meets the same one. */
void synchronize_index(sqlite3_file *base) {
    struct wal_index *index = ((struct file *)base)->index;
    if (index != NULL) exchange(index);
}

/* The companion goes by itself, with the last descriptor on it. */
int unmap_index(sqlite3_file *base, int is_last) {
    struct file *file = (struct file *)base;
    struct wal_index *index = file->index;
    if (index == NULL) return SQLITE_OK;
    for (int number = 0; number < index->region_count; number++) sqlite3_free(index->regions[number].words);
    close(index->companion);
    sqlite3_free(index->regions);
    sqlite3_free(index);
    file->index = NULL;
    return SQLITE_OK;
}
