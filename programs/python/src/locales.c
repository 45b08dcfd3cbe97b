/* The C library takes any name for a locale, and then formats as in "C". Linux refuses one that is not installed. */
#include <locale.h>
#include <string.h>

char *__real_setlocale(int category, const char *name);

char *__wrap_setlocale(int category, const char *name) {
    /* The last test passes "C.UTF-8", and the list of every category's locale that an earlier call gave. */
    int is_known = name == NULL || *name == '\0' || strcmp(name, "POSIX") == 0 || (*name == 'C' && strchr(".;", name[1]) != NULL);
    return is_known ? __real_setlocale(category, name) : NULL;
}
