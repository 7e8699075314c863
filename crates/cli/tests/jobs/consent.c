/* Acts like the macOS consent for Documents. Each use of a path there blocks its thread until the
 * folder $CONSENT holds `allowed` or `denied`. It makes `asked` there while it waits. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int refused(const char *path) {
    if (!path || !strstr(path, "/Documents/")) return 0;
    int answers = openat(AT_FDCWD, getenv("CONSENT"), O_DIRECTORY | O_CLOEXEC), denied;
    while (!(denied = !faccessat(answers, "denied", F_OK, 0)) && faccessat(answers, "allowed", F_OK, 0)) {
        mkdirat(answers, "asked", 0700);
        usleep(10000);
    }
    close(answers);
    errno = EPERM;
    return denied;
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

DIR *opendir(const char *path) { return refused(path) ? NULL : REAL(opendir)(path); }

int mkdir(const char *path, mode_t mode) { return refused(path) ? -1 : REAL(mkdir)(path, mode); }

char *realpath(const char *path, char *resolved) {
    refused(path);
    return REAL(realpath)(path, resolved);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *found) {
    refused(path);
    return REAL(statx)(folder, path, flags, mask, found);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return refused(path) ? -1 : REAL(open64)(path, flags, mode);
}
