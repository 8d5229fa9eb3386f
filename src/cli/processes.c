/* Other processes: finding programs, and ending descendants. */
#include "cli/cli.h"
#include "io/directory.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool process_read(long pid, char *state, long *parent)
{
    char path[64], line[512] = "";
    snprintf(path, sizeof path, "/proc/%ld/stat", pid);
    FILE *file = fopen(path, "re");
    if (file == nullptr)
        return false;
    const char *name_end = fgets(line, sizeof line, file) != nullptr ? strrchr(line, ')') : nullptr;
    fclose(file);
    if (name_end == nullptr || strlen(name_end) < 4)
        return false;
    *state = name_end[2];
    *parent = strtol(name_end + 3, nullptr, 10);
    return true;
}

struct cull {
    pid_t spared;
    bool found;
};

static int kill_if_child(void *context, const char *name, unsigned char type, struct error *err)
{
    (void)type, (void)err;
    struct cull *cull = context;
    long pid = strtol(name, nullptr, 10), parent;
    char state;
    if (pid > 0 && pid != cull->spared && process_read(pid, &state, &parent) && parent == getpid() &&
        kill((pid_t)pid, SIGKILL) == 0)
        cull->found |= waitpid((pid_t)pid, nullptr, 0) == pid;
    return 0;
}

void processes_end_descendants(pid_t spared)
{
    struct error ignored;
    for (struct cull cull = {.spared = spared, .found = true}; cull.found;) {
        cull.found = false;
        (void)directory_each(AT_FDCWD, "/proc", kill_if_child, &cull, &ignored);
    }
}

bool has_fusermount(void)
{
    const char *folders = getenv("PATH");
    for (folders = folders != nullptr ? folders : "/bin:/usr/bin"; *folders != '\0'; folders += *folders == ':') {
        char path[PATH_MAX];
        int length = (int)strcspn(folders, ":");
        struct stat status;
        snprintf(path, sizeof path, "%.*s/fusermount3", length, folders);
        /* One that a user installed is not setuid, and can mount nothing. */
        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && (geteuid() == 0 || (status.st_mode & S_ISUID) != 0))
            return true;
        folders += length;
    }
    return false;
}
