/* tracemount SOURCE MOUNTPOINT */
#include "analysis/analysis.h"
#include "cli/cli.h"
#include "io/directory.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int close_if_inherited(void *context, const char *name, unsigned char type, struct error *err)
{
    (void)context, (void)type, (void)err;
    int fd = (int)strtol(name, nullptr, 10);
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
        close(fd);
    return 0;
}

/* A pipe that stayed open would keep its reader waiting for as long as the mount lasts. Ours are all close-on-exec. */
static void close_inherited(void)
{
    struct error ignored;
    (void)directory_each(AT_FDCWD, "/proc/self/fd", close_if_inherited, nullptr, &ignored);
}

static void silence(int last_stream)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0)
        return;
    for (int fd = STDIN_FILENO; fd <= last_stream; fd++)
        dup2(null, fd);
    close(null);
}

/* Lets the parent go on. Unless it runs a command it then exits, and so may whoever reads our messages. */
static void detach(int ready, bool keeps_messages)
{
    if (!keeps_messages) {
        messages_to_syslog();
        setsid();
        silence(STDERR_FILENO);
    }
    if (chdir("/") != 0 || write(ready, "", 1) != 1)
        say("cannot detach: %m");
}

/* Gives what becomes readable when the mount is to end. A command's mount outlives the signals sent to its job. */
static int watch_for_end(int command_ended)
{
    signal(SIGNAL_UNMOUNTED, SIG_DFL);
    if (command_ended < 0)
        return signals_watch((int[]){SIGHUP, SIGINT, SIGTERM, SIGNAL_UNMOUNTED, 0});
    int either = epoll_create1(EPOLL_CLOEXEC), unmounted = signals_watch((int[]){SIGNAL_UNMOUNTED, 0});
    struct epoll_event readable = {.events = EPOLLIN};
    epoll_ctl(either, EPOLL_CTL_ADD, unmounted, &readable);
    return epoll_ctl(either, EPOLL_CTL_ADD, command_ended, &readable) == 0 ? either : command_ended;
}

/* A mount could report a step that the trace lacks only as EIO. Any other failure is left to the views' readers. */
static int check_steps(const struct invocation *invocation, struct views *views, struct error *err)
{
    bool is_invalid = invocation->steps.is_set && views_have_events(views) &&
                      analysis_prepare(views_get_analysis(views), err) == EINVAL;
    return is_invalid ? EINVAL : 0;
}

/* `ready` is the pipe to a waiting parent, or -1. With no `stop`, a signal ends the mount. */
static int serve(struct invocation *invocation, int ready, int stop)
{
    const char *point = invocation->mount.point;
    bool for_command = stop >= 0;
    struct error err, logged;
    struct tree *tree;
    struct mount *mount;
    if (open_source_tree(invocation, (struct trace_purpose){.mount_point = point}, &tree, &err) != 0)
        return fail(&err);
    signal(SIGPIPE, SIG_IGN);
    int rc = check_steps(invocation, tree_views(tree), &err);
    stop = watch_for_end(stop);
    if (rc == 0)
        rc = directory_make_all(point, 0777) ? mount_open(tree, &invocation->mount, &mount, &err)
                                             : error_system(&err, "cannot create the mount point %s", point);
    int worst = 0;
    if (rc == 0) {
        if (ready >= 0)
            detach(ready, for_command);
        rc = mount_serve(mount, stop, &err);
        worst = mount_close(mount);
    }
    if (invocation->trace.salvage && report_damage_count(&tree_trace(tree)->report) > 0)
        worst = ERROR_DAMAGE;
    int status = rc != 0                     ? fail(&err)
                 : worst == ERROR_DAMAGE     ? EXIT_DAMAGED
                 : worst != 0 && for_command ? EXIT_FAILED
                                             : EXIT_DONE;
    (void)tree_close(tree, &logged);
    return status;
}

int serve_for_command(struct invocation *invocation, int ready, int stop)
{
    /* Out of the job's process group, so that it outlives a signal to all of that, and unmounts. */
    setsid();
    silence(STDOUT_FILENO);
    close_inherited();
    int status = serve(invocation, ready, stop);
    temporary_point_remove(invocation->mount.point);
    return status;
}

/* Forks before any thread exists, and waits until the mount is usable. */
static int serve_in_background(struct invocation *invocation)
{
    int ready[2];
    pid_t child = pipe2(ready, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        say("cannot start the daemon: %m");
        return EXIT_FAILED;
    }
    if (child == 0) {
        close(ready[0]);
        close_inherited();
        return serve(invocation, ready[1], -1);
    }
    close(ready[1]);
    char byte;
    int status = W_EXITCODE(EXIT_FAILED, 0);
    if (TEMP_FAILURE_RETRY(read(ready[0], &byte, 1)) == 1)
        return EXIT_DONE;
    if (waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        say("the daemon was ended by signal %d before it could mount", WTERMSIG(status));
    return WIFEXITED(status) && WEXITSTATUS(status) == EXIT_DAMAGED ? EXIT_DAMAGED : EXIT_FAILED;
}

int mode_mount(struct invocation *invocation)
{
    struct error err;
    char *point;
    int rc = mount_point_check(invocation, &point, &err);
    if (rc == ENOTEMPTY || rc == ENOTDIR)
        suggest_comparison(invocation, &err);
    if (rc != 0)
        return fail(&err);
    invocation->mount.point = point;
    int status = invocation->foreground ? serve(invocation, -1, -1) : serve_in_background(invocation);
    free(point);
    return status;
}
