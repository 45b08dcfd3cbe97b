/* What POSIX has and wasi-libc's headers hide. This library defines all of it. */
#ifndef WARDIAN_POSIX_H
#define WARDIAN_POSIX_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

#define F_DUPFD 0
#define F_DUPFD_CLOEXEC 1030
#define F_GETLK 5
#define F_SETLK 6
#define F_SETLKW 7
#define F_RDLCK 0
#define F_WRLCK 1
#define F_UNLCK 2

#define LOCK_SH 1
#define LOCK_EX 2
#define LOCK_NB 4
#define LOCK_UN 8

#define WNOHANG 1
#define WUNTRACED 2
#define WEXITSTATUS(status) ((status) >> 8 & 0xff)
#define WTERMSIG(status) ((status) & 0x7f)
#define WSTOPSIG(status) WEXITSTATUS(status)
#define WIFEXITED(status) (WTERMSIG(status) == 0)
#define WIFSTOPPED(status) (((status) & 0xff) == 0x7f)
#define WIFSIGNALED(status) (!WIFEXITED(status) && !WIFSTOPPED(status))

#define ITIMER_REAL 0

struct itimerval {
    struct timeval it_interval;
    struct timeval it_value;
};

int chown(const char *path, uid_t owner, gid_t group);
int dup(int descriptor);
int dup2(int descriptor, int copy);
int fchdir(int descriptor);
int flock(int descriptor, int operation);
int mkfifo(const char *path, mode_t mode);
int pipe(int ends[2]);
mode_t umask(mode_t mask);

int execv(const char *path, char *const args[]);
int execve(const char *path, char *const args[], char *const env[]);
int pclose(FILE *stream);
FILE *popen(const char *command, const char *mode);
pid_t wait(int *status);
pid_t waitpid(pid_t pid, int *status, int options);

gid_t getegid(void);
uid_t geteuid(void);
gid_t getgid(void);
pid_t getpgrp(void);
pid_t getppid(void);
uid_t getuid(void);

unsigned alarm(unsigned seconds);
int getitimer(int which, struct itimerval *current);
int kill(pid_t pid, int signal);
int killpg(pid_t group, int signal);
int pause(void);
int setitimer(int which, const struct itimerval *wanted, struct itimerval *earlier);
void tzset(void);

/* Calls the handlers of the signals that have been caught. */
void take_signals(void);
/* Tells the kernel of the handlers that were set before this process began, by an initialiser. */
void renew_signal_handlers(void);

#endif
