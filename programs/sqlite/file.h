/* An open file of SQLite's. */
#include "posix.h"
#include "sqlite3.h"
#include "wardian.h"

struct wal_index;

struct file {
    sqlite3_file base;
    int descriptor;
    /* One of SQLITE_LOCK_NONE to SQLITE_LOCK_EXCLUSIVE. */
    int level;
    /* NULL until the write-ahead log is used. */
    struct wal_index *index;
};

int map_index(sqlite3_file *file, int region, int size, int may_extend, void volatile **out);
int lock_index(sqlite3_file *file, int first, int count, int flags);
void synchronize_index(sqlite3_file *file);
int unmap_index(sqlite3_file *file, int is_last);
