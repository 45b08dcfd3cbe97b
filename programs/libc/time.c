/* Sleeping, the time that a process has used, and local time. */
#include "internal.h"

#include <sys/resource.h>
#include <sys/times.h>

/* wasi-libc's would report a signal as ENOTSUP. A clock's first field is its number. */
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    __wasi_subscription_t wait = {.u.tag = __WASI_EVENTTYPE_CLOCK};
    wait.u.u.clock.id = *(const __wasi_clockid_t *)clock;
    wait.u.u.clock.timeout = time->tv_sec * 1000000000 + time->tv_nsec;
    wait.u.u.clock.flags = flags & TIMER_ABSTIME ? __WASI_SUBCLOCKFLAGS_SUBSCRIPTION_CLOCK_ABSTIME : 0;
    __wasi_event_t event;
    size_t count;
    if (left != NULL) *left = (struct timespec){0};
    return __wasi_poll_oneoff(&wait, &event, 1, &count);
}

/* In nanoseconds since it was first asked for. The kernel does not tell computing from waiting. */
clock_t clock(void) {
    static uint64_t start;
    uint64_t now = 0;
    (void)__wasi_clock_time_get(__WASI_CLOCKID_MONOTONIC, 1, &now);
    if (start == 0) start = now;
    return now - start;
}

int getrusage(int who, struct rusage *usage) {
    clock_t used = who == RUSAGE_SELF ? clock() : 0;
    *usage = (struct rusage){.ru_utime = {used / 1000000000, used % 1000000000 / 1000}};
    return 0;
}

clock_t times(struct tms *used) {
    *used = (struct tms){.tms_utime = clock() / (1000000000 / sysconf(_SC_CLK_TCK))};
    return used->tms_utime;
}

/* `TZ` is read at each use. */
void tzset(void) {}

static struct wardian_zone zone_at(time_t time) {
    struct wardian_zone zone = {0, 0, "UTC"};
    const char *name = getenv("TZ");
    if (name != NULL && strcmp(name, "UTC") != 0) wardian_local_time(name, strlen(name), time, &zone);
    return zone;
}

/* A `struct tm` points at its zone's name, so each name is kept for good. */
static const char *lasting(const char *abbreviation) {
    static struct kept {
        struct kept *next;
        char text[16];
    } *first;
    for (struct kept *kept = first; kept != NULL; kept = kept->next) {
        if (strcmp(kept->text, abbreviation) == 0) return kept->text;
    }
    struct kept *kept = malloc(sizeof *kept);
    if (kept == NULL) return "";
    kept->next = first;
    first = kept;
    return strcpy(kept->text, abbreviation);
}

struct tm *localtime_r(const time_t *time, struct tm *fields) {
    struct wardian_zone zone = zone_at(*time);
    time_t shifted = *time + zone.offset;
    if (gmtime_r(&shifted, fields) == NULL) return NULL;
    fields->tm_isdst = zone.is_summer_time;
    fields->tm_gmtoff = zone.offset;
    fields->tm_zone = lasting(zone.abbreviation);
    return fields;
}

struct tm *localtime(const time_t *time) {
    static struct tm fields;
    return localtime_r(time, &fields);
}

time_t mktime(struct tm *fields) {
    const time_t day = 86400;
    struct tm copy = *fields;
    time_t shown = timegm(&copy);
    struct wardian_zone before = zone_at(shown - day), after = zone_at(shown + day);
    /* Near a change, the earlier offset stands unless only the later one fits, or the caller has named it. */
    int fits_before = zone_at(shown - before.offset).offset == before.offset;
    int fits_after = zone_at(shown - after.offset).offset == after.offset;
    int is_named = fields->tm_isdst >= 0 && (fields->tm_isdst > 0) == after.is_summer_time;
    time_t time = shown - (fits_after && (!fits_before || is_named) ? after.offset : before.offset);
    return localtime_r(&time, fields) == NULL ? -1 : time;
}
