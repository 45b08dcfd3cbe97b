/* The C library takes any name for a locale, and then formats as in "C". Linux refuses one that is not installed. */
#include <locale.h>
#include <string.h>

char *__real_setlocale(int category, const char *name);

char *__wrap_setlocale(int category, const char *name) {
    /* The last test passes "C.UTF-8", and the list of every category's locale that an earlier call gave. */
    int is_known = name == NULL || *name == '\0' || strcmp(name, "POSIX") == 0 || (*name == 'C' && strchr(".;", name[1]) != NULL);
    char *found = is_known ? __real_setlocale(category, name) : NULL;
    /* The library keeps UTF-8 for one category alone, and lists them all. Linux has one name when all were set. */
    return found != NULL && name != NULL && strchr(name, ';') == NULL && strncmp(found, "C.UTF-8;", 8) == 0 ? "C.UTF-8" : found;
}
