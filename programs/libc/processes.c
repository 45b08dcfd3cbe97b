/* Starts other programs, and waits for them. There is no fork. */
#include "internal.h"

#define MAX_STREAMS 16

extern char **environ;

/* A request for the kernel: fields that each start with a letter and end with NUL. */
struct request {
    FILE *stream;
    char *text;
    size_t length;
};

static int begin_request(struct request *request, const char *path, char *const args[], char *const env[]) {
    request->stream = open_memstream(&request->text, &request->length);
    if (request->stream == NULL) return -1;
    fprintf(request->stream, "p%s%ci%c", path, 0, 0);
    for (; *args != NULL; args++) fprintf(request->stream, "a%s%c", *args, 0);
    for (; env != NULL && *env != NULL; env++) fprintf(request->stream, "e%s%c", *env, 0);
    for (int descriptor = 0; descriptor < private_descriptors_end(); descriptor++) {
        if (is_private(descriptor)) fprintf(request->stream, "c%d%c", descriptor, 0);
    }
    return 0;
}

int execve(const char *path, char *const args[], char *const env[]) {
    struct request request;
    if (begin_request(&request, path, args, env) < 0 || fclose(request.stream) != 0) return -1;
    int error = wardian_exec(request.text, request.length);
    free(request.text);
    return checked(error);
}

int execv(const char *path, char *const args[]) { return execve(path, args, environ); }

/* Starts a shell on `command`. Unless `ours` is negative, the shell gets it as the descriptor `theirs`. */
static pid_t start_shell(const char *command, int theirs, int ours) {
    struct request request;
    char *const args[] = {"sh", "-c", (char *)command, NULL};
    if (begin_request(&request, "/bin/sh", args, environ) < 0) return -1;
    if (ours >= 0) fprintf(request.stream, "f%d=%d%c", theirs, ours, 0);
    if (fclose(request.stream) != 0) return -1;
    int pid;
    int error = wardian_spawn(request.text, request.length, &pid);
    free(request.text);
    return checked(error) < 0 ? -1 : pid;
}

pid_t waitpid(pid_t pid, int *status, int options) {
    int found[2];
    if (checked(wardian_wait(pid, !(options & WNOHANG), found)) < 0) return -1;
    if (status != NULL && found[0] != 0) *status = found[1];
    return found[0];
}

pid_t wait(int *status) { return waitpid(-1, status, 0); }

static int status_of(pid_t pid) {
    int status;
    while (waitpid(pid, &status, 0) < 0) {
        if (errno != EINTR) return -1;
    }
    return status;
}

int system(const char *command) {
    if (command == NULL) return 1;
    pid_t pid = start_shell(command, 0, -1);
    return pid < 0 ? -1 : status_of(pid);
}

static struct {
    FILE *stream;
    pid_t pid;
} opened[MAX_STREAMS];

static int slot_of(FILE *stream) {
    for (int slot = 0; slot < MAX_STREAMS; slot++) {
        if (opened[slot].stream == stream) return slot;
    }
    return checked(stream == NULL ? EMFILE : ECHILD);
}

FILE *popen(const char *command, const char *mode) {
    int ends[2];
    int slot = slot_of(NULL);
    if (slot < 0 || pipe(ends) < 0) return NULL;
    set_private(ends[0], 1);
    set_private(ends[1], 1);
    int theirs = *mode == 'r' ? STDOUT_FILENO : STDIN_FILENO;
    opened[slot].pid = start_shell(command, theirs, ends[theirs]);
    close(ends[theirs]);
    opened[slot].stream = opened[slot].pid < 0 ? NULL : fdopen(ends[!theirs], mode);
    if (opened[slot].stream == NULL) close(ends[!theirs]);
    return opened[slot].stream;
}

int pclose(FILE *stream) {
    int slot = slot_of(stream);
    if (slot < 0) return -1;
    opened[slot].stream = NULL;
    fclose(stream);
    return status_of(opened[slot].pid);
}
