/* Signals. The kernel cannot interrupt a program's code, so handlers are called as a system call returns. */
#include "internal.h"

#define SIGNALS 32

volatile int has_signal;

static void (*handlers[SIGNALS])(int);

/* wasi-libc's headers take the addresses of these. */
void __SIG_IGN(int number) {}
void __SIG_ERR(int number) { abort(); }

static int tell_kernel(int number) {
    void (*handler)(int) = handlers[number];
    int action = handler == SIG_DFL ? WARDIAN_DEFAULT : handler == SIG_IGN ? WARDIAN_IGNORE : WARDIAN_CATCH;
    return wardian_set_signal(number, action, &has_signal);
}

void (*signal(int number, void (*handler)(int)))(int) {
    if (number <= 0 || number >= SIGNALS || number == SIGKILL || number == SIGSTOP) {
        errno = EINVAL;
        return SIG_ERR;
    }
    void (*earlier)(int) = handlers[number];
    handlers[number] = handler;
    /* An initialiser has no kernel to tell. */
    tell_kernel(number);
    return earlier;
}

void renew_signal_handlers(void) {
    for (int number = 1; number < SIGNALS; number++) {
        if (handlers[number] != SIG_DFL) tell_kernel(number);
    }
}

void take_signals(void) {
    int earlier_errno = errno;
    int number;
    has_signal = 0;
    while (wardian_take_signal(&number) == 0 && number != 0) {
        if (handlers[number] != SIG_DFL) handlers[number](number);
    }
    errno = earlier_errno;
}

int kill(pid_t pid, int number) { return checked(wardian_kill(pid, number)); }

int killpg(pid_t group, int number) { return kill(-group, number); }

int raise(int number) { return kill(getpid(), number); }

char *strsignal(int number) {
    static char *const names[SIGNALS] = {
        "Unknown signal 0", "Hangup", "Interrupt", "Quit", "Illegal instruction", "Trace/breakpoint trap", "Aborted",
        "Bus error", "Floating point exception", "Killed", "User defined signal 1", "Segmentation fault",
        "User defined signal 2", "Broken pipe", "Alarm clock", "Terminated", "Stack fault", "Child exited", "Continued",
        "Stopped (signal)", "Stopped", "Stopped (tty input)", "Stopped (tty output)", "Urgent I/O condition",
        "CPU time limit exceeded", "File size limit exceeded", "Virtual timer expired", "Profiling timer expired",
        "Window changed", "I/O possible", "Power failure", "Bad system call",
    };
    return number >= 0 && number < SIGNALS ? names[number] : "Unknown signal";
}

static uint64_t to_nanoseconds(struct timeval time) { return time.tv_sec * 1000000000 + time.tv_usec * 1000; }

static struct timeval to_timeval(uint64_t nanoseconds) {
    uint64_t microseconds = (nanoseconds + 999) / 1000;
    return (struct timeval){microseconds / 1000000, microseconds % 1000000};
}

int setitimer(int which, const struct itimerval *wanted, struct itimerval *earlier) {
    uint64_t was[2];
    if (which != ITIMER_REAL || wanted->it_value.tv_sec < 0) return checked(EINVAL);
    if (checked(wardian_set_alarm(to_nanoseconds(wanted->it_value), to_nanoseconds(wanted->it_interval), was)) < 0) return -1;
    if (earlier != NULL) *earlier = (struct itimerval){.it_value = to_timeval(was[0]), .it_interval = to_timeval(was[1])};
    return 0;
}

int getitimer(int which, struct itimerval *current) {
    return setitimer(which, &(struct itimerval){0}, current) < 0 ? -1 : setitimer(which, current, NULL);
}

unsigned alarm(unsigned seconds) {
    struct itimerval earlier = {0};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {seconds}}, &earlier);
    return earlier.it_value.tv_sec + (earlier.it_value.tv_usec > 0);
}

int pause(void) {
    struct timespec year = {365 * 86400};
    return checked(clock_nanosleep(CLOCK_MONOTONIC, 0, &year, NULL));
}

/* The calls that wait, and the one that a busy loop is likeliest to make. */
#define TAKING_SIGNALS(name, parameters, arguments) \
    __wasi_errno_t __real___wasi_##name parameters; \
    __wasi_errno_t __wrap___wasi_##name parameters { \
        __wasi_errno_t error = __real___wasi_##name arguments; \
        if (has_signal) take_signals(); \
        return error; \
    }

TAKING_SIGNALS(fd_read, (int descriptor, const void *spans, size_t count, size_t *out), (descriptor, spans, count, out))
TAKING_SIGNALS(fd_write, (int descriptor, const void *spans, size_t count, size_t *out), (descriptor, spans, count, out))
TAKING_SIGNALS(poll_oneoff, (const void *wanted, void *events, size_t count, size_t *out), (wanted, events, count, out))
TAKING_SIGNALS(clock_time_get, (int clock, uint64_t precision, uint64_t *out), (clock, precision, out))
