/* What `embedded.c` holds. */
#include <stddef.h>

extern const char library_data[];
extern const size_t library_size;
/* The source of the module that imports from it. */
extern const char library_importer[];
