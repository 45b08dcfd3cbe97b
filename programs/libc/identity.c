/* Who and where a process is. */
#include "internal.h"

#include <pwd.h>
#include <sys/utsname.h>

static pid_t id(int index) {
    int ids[3] = {0};
    wardian_ids(ids);
    return ids[index];
}

pid_t getpid(void) { return id(0); }
pid_t getppid(void) { return id(1); }
pid_t getpgrp(void) { return id(2); }

uid_t getuid(void) { return USER_ID; }
uid_t geteuid(void) { return USER_ID; }
gid_t getgid(void) { return USER_ID; }
gid_t getegid(void) { return USER_ID; }

struct passwd *getpwuid(uid_t uid) {
    static struct passwd user = {"user", "x", USER_ID, USER_ID, "user", "/workspace", "/bin/bash"};
    return uid == USER_ID ? &user : NULL;
}

/* As the `uname` command has it. */
int uname(struct utsname *names) {
    *names = (struct utsname){"Linux", "wardian", "0.1.0-wardian", "#1", "wasm32"};
    return 0;
}
