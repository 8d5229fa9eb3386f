#include "fuse/mount.h"

#include "fuse/loop.h"
#include "fuse/operations.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

struct mount {
    struct filesystem filesystem;
    struct failures *failures;
    const char *point;
    dev_t device;
};

static struct fuse_session *session_new(const char *source, const struct mount_options *options,
                                        struct filesystem *filesystem)
{
    struct buffer name = {0};
    buffer_printf(&name, "fsname=%s", source);
    /* fusermount3 and the mount table each have their own way with these. */
    for (size_t i = 0; i < name.length; i++)
        name.data[i] = name.data[i] < ' ' || name.data[i] == '\\' || name.data[i] == '"' ? '_' : name.data[i];
    char *list = nullptr;
    struct fuse_args arguments = FUSE_ARGS_INIT(0, nullptr);
    /* Ours come last, so that they hold. */
    bool listed = fuse_opt_add_opt_escaped(&list, buffer_string(&name)) == 0 &&
                  (options->fuse_options[0] == '\0' || fuse_opt_add_opt(&list, options->fuse_options) == 0) &&
                  (!options->auto_unmount || fuse_opt_add_opt(&list, "auto_unmount") == 0) &&
                  (!options->debug || fuse_opt_add_opt(&list, "debug") == 0) &&
                  fuse_opt_add_opt(&list, "ro,noatime,default_permissions,subtype=tracemount") == 0 &&
                  fuse_opt_add_arg(&arguments, "tracemount") == 0 && fuse_opt_add_arg(&arguments, "-o") == 0 &&
                  fuse_opt_add_arg(&arguments, list) == 0;
    struct fuse_session *session =
        listed ? fuse_session_new(&arguments, &operations, sizeof operations, filesystem) : nullptr;
    fuse_opt_free_args(&arguments);
    free(list);
    buffer_free(&name);
    return session;
}

bool mount_accepts(const struct mount_options *options)
{
    struct mount_options quiet = {.fuse_options = options->fuse_options};
    struct fuse_session *session = session_new("trace", &quiet, nullptr);
    if (session != nullptr)
        fuse_session_destroy(session);
    return session != nullptr;
}

bool mount_try(const char *point, bool auto_unmount)
{
    struct fuse_session *session =
        session_new("trace", &(struct mount_options){.fuse_options = "", .auto_unmount = auto_unmount}, nullptr);
    bool mounted = session != nullptr && fuse_session_mount(session, point) == 0;
    if (mounted)
        fuse_session_unmount(session);
    if (session != nullptr)
        fuse_session_destroy(session);
    return mounted;
}

/* Asks for nothing that only the daemon could answer, since it does not listen yet. */
static dev_t device_of(const char *point)
{
    struct statx status;
    return statx(AT_FDCWD, point, AT_STATX_DONT_SYNC, 0, &status) == 0
               ? makedev(status.stx_dev_major, status.stx_dev_minor)
               : 0;
}

static void mount_free(struct mount *mount)
{
    if (mount->filesystem.session != nullptr)
        fuse_session_destroy(mount->filesystem.session);
    requests_free(mount->filesystem.requests);
    pages_free(mount->filesystem.pages);
    failures_free(mount->failures);
    free(mount);
}

int mount_open(struct tree *tree, const struct mount_options *options, struct mount **opened, struct error *err)
{
    struct trace *trace = tree_trace(tree);
    struct mount *mount = malloc(sizeof *mount);
    if (mount == nullptr)
        return error_no_memory(err);
    struct filesystem *filesystem = &mount->filesystem;
    mount->failures = failures_new();
    *filesystem = (struct filesystem){.tree = tree,
                                      .requests = requests_new(trace->workers, &trace->report, mount->failures),
                                      .pages = pages_new(tree),
                                      .owned = {.st_uid = options->has_uid ? options->uid : geteuid(),
                                                .st_gid = options->has_gid ? options->gid : getegid(),
                                                .st_nlink = 1},
                                      .umask = options->umask};
    if (mount->failures == nullptr || filesystem->requests == nullptr || filesystem->pages == nullptr) {
        mount_free(mount);
        return error_no_memory(err);
    }
    filesystem->session = session_new(trace->real_path, options, filesystem);
    if (filesystem->session != nullptr && fuse_session_mount(filesystem->session, options->point) == 0) {
        mount->point = options->point;
        trace->handles.own_mount = mount->device = device_of(options->point);
        *opened = mount;
        return 0;
    }
    mount_free(mount);
    return error_set(err, EIO,
                     "cannot mount on %s, for the reason above; 'tracemount SOURCE -- COMMAND' needs no fusermount3, "
                     "and --list, --cat and --extract need no mount",
                     options->point);
}

/* False once there is no parked request to watch, and no indexing to start. */
static bool tick(void *context)
{
    struct filesystem *filesystem = context;
    struct indexer *indexer = tree_indexer(filesystem->tree);
    requests_release_ending_callers(filesystem->requests);
    indexer_use_idle_time(indexer);
    /* In this order, since a cancelled indexing job clears `started` before it ends. */
    return !workers_are_idle(tree_trace(filesystem->tree)->workers) || !indexer->started;
}

int mount_serve(struct mount *mount, int stop, struct error *err)
{
    struct filesystem *filesystem = &mount->filesystem;
    return loop_run(filesystem->session, tree_trace(filesystem->tree)->workers, stop, tick, filesystem, err);
}

/* While a copy of the mount keeps the connection open, libfuse would unmount whatever is now at the mount point. So the
 * connection is ended first, by a broken pipe in its place, which libfuse takes for a mount that is gone. */
static void unmount_own(struct mount *mount)
{
    int ends[2];
    if (device_of(mount->point) != mount->device && pipe2(ends, O_CLOEXEC) == 0) {
        dup3(ends[1], fuse_session_fd(mount->filesystem.session), O_CLOEXEC);
        close(ends[0]);
        close(ends[1]);
    }
    fuse_session_unmount(mount->filesystem.session);
}

int mount_close(struct mount *mount)
{
    bool stopped = trace_stop(tree_trace(mount->filesystem.tree));
    unmount_own(mount);
    int worst = failures_worst(mount->failures);
    /* A stuck worker still has a request to answer. */
    if (stopped)
        mount_free(mount);
    return worst;
}
