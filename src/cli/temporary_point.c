/* Where and how the command form mounts. Too much can forbid a mount to foresee it all (no_new_privs, a fusermount3
 * that is not setuid, a security policy, the folder's filesystem), so each way is tried with an empty one. */
#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int make_folder(const char *base, char **real, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tracemount-XXXXXX", base);
    if (mkdtemp(path) != nullptr && (*real = realpath(path, nullptr)) != nullptr)
        return 0;
    return error_system(err, "cannot make a folder in %s", base);
}

/* In a child, since fusermount3 stays for as long as its caller does. What it prints becomes the error. */
static int try_mount(const char *point, bool auto_unmount, struct error *err)
{
    int messages = memfd_create("messages", MFD_CLOEXEC), status;
    pid_t child = messages >= 0 ? fork() : -1;
    if (child == 0)
        _exit(dup2(messages, STDERR_FILENO) >= 0 && mount_try(point, auto_unmount) ? EXIT_DONE : EXIT_FAILED);
    int rc = child > 0 && waitpid(child, &status, 0) == child ? 0 : error_system(err, "cannot start a process");
    if (rc == 0 && status != 0) {
        char reason[256] = "";
        bool has_reason = pread(messages, reason, sizeof reason - 1, 0) > 0;
        reason[strcspn(reason, "\n")] = '\0';
        rc = error_set(err, EPERM, "%s", has_reason ? reason : "no reason was given");
    }
    if (messages >= 0)
        close(messages);
    return rc;
}

/* The trial has a folder of its own, which its fusermount3 may still be watching when the real mount is made. */
static int make_in(const char *base, bool auto_unmount, char **real, struct error *err)
{
    char *trial = nullptr;
    int rc = make_folder(base, &trial, err);
    if (trial == nullptr)
        return rc;
    rc = try_mount(trial, auto_unmount, err);
    temporary_point_remove(trial);
    free(trial);
    return rc != 0 ? rc : make_folder(base, real, err);
}

/* Ordinary filesystems come first. The error is that of the first place tried. */
static bool make_anywhere(bool auto_unmount, char **real, struct error *err)
{
    const char *bases[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    struct error later;
    for (size_t i = 0; i < 2 * COUNT_OF(bases); i++) {
        const char *base = bases[i % COUNT_OF(bases)];
        if (base == nullptr || *base == '\0' || mount_point_is_ordinary(base) != (i < COUNT_OF(bases)))
            continue;
        if (make_in(base, auto_unmount, real, err) == 0)
            return true;
        err = &later;
    }
    return false;
}

int temporary_point_make(char **real, bool *auto_unmount, struct error *err)
{
    struct error with_helper, in_namespace;
    if ((*auto_unmount = make_anywhere(true, real, &with_helper)))
        return 0;
    if (!namespace_enter())
        error_system(&in_namespace, "none can be made");
    else if (make_anywhere(false, real, &in_namespace))
        return 0;
    return error_set(err, EPERM,
                     "cannot mount through fusermount3 (%s), nor in a user namespace (%s); ask for the fuse3 package, "
                     "or use --list, --cat or --extract, which need no mount",
                     with_helper.text, in_namespace.text);
}

void temporary_point_remove(const char *point)
{
    struct error ignored;
    if (mount_table_trace_at(point) != 0)
        (void)unmount(point, true, &ignored);
    rmdir(point);
}
