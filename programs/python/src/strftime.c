/* The C library gives up on a whole format for one conversion that it lacks. This adds those that Linux has. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

size_t __real_strftime(char *out, size_t size, const char *format, const struct tm *time);

/* `spec` is `%`, any flags, width and modifier, and a letter. One that is unknown stands for itself. */
static void convert(char *out, size_t size, const char *spec, const struct tm *time) {
    char letter = spec[strlen(spec) - 1], plain[40] = " %", *end = plain + 2;
    if ((letter == 'k' || letter == 'l') && strchr("-0_", spec[1]) == NULL) *end++ = '_';
    for (const char *at = spec + 1; at[1] != '\0'; at++) {
        if (strchr("^#", *at) == NULL) *end++ = *at;
    }
    *end = letter == 'k' ? 'H' : letter == 'l' ? 'I' : letter == 'P' ? 'p' : letter;
    /* The leading space tells an empty result from a failure. */
    char text[256];
    snprintf(out, size, "%s", __real_strftime(text, sizeof text, plain, time) > 0 ? text + 1 : spec);
    int is_swapped = strchr(spec, '#') != NULL;
    int is_lower = letter == 'P' || (is_swapped && strchr("pZ", letter) != NULL);
    for (char *at = out; *at != '\0' && (is_lower || is_swapped || strchr(spec, '^') != NULL); at++) {
        *at = is_lower ? tolower(*at) : toupper(*at);
    }
}

size_t __wrap_strftime(char *out, size_t size, const char *format, const struct tm *time) {
    size_t used = 0;
    while (*format != '\0') {
        size_t length = *format == '%' ? 1 + strspn(format + 1, "-_^#0123456789EO") : 0;
        char spec[32] = "", piece[256] = {*format};
        if (length > 0 && length < sizeof spec - 1 && format[length] != '\0') {
            convert(piece, sizeof piece, memcpy(spec, format, length + 1), time);
            format += length;
        }
        format++;
        if (used + strlen(piece) >= size) return 0;
        used = stpcpy(out + used, piece) - out;
    }
    if (size > 0) out[used] = '\0';
    return used;
}
