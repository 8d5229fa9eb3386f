/* tracemount SOURCE -- COMMAND...
 *
 *     front -- guard -+- daemon
 *                     +- COMMAND
 *
 * The front is the process that was started. Any one of them can be killed outright, so each leaves its cleaning up to
 * another: the guard ends COMMAND's descendants if the front dies, the front does if the guard dies, and the daemon
 * unmounts when the guard's pipe closes. */
#include "cli/cli.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128
};

struct supervision {
    struct invocation *invocation;
    int signals;
    sigset_t original_mask;
};

static int exit_status_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? EXIT_SIGNALLED + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

/* Passes signals on to `child` until it ends, or until one of the pipes is readable. True if it ended. */
static bool supervise(const struct supervision *supervision, pid_t child, int pipe_a, int pipe_b, int *wait_status)
{
    struct pollfd watched[] = {{supervision->signals, POLLIN, 0}, {pipe_a, POLLIN, 0}, {pipe_b, POLLIN, 0}};
    for (pid_t ended; (ended = waitpid(-1, wait_status, WNOHANG)) != child;) {
        if (ended > 0)
            continue; /* an orphan that was left to us */
        struct signalfd_siginfo caught;
        if (poll(watched, COUNT_OF(watched), -1) > 0 && (watched[1].revents != 0 || watched[2].revents != 0))
            return false;
        /* What the terminal sends reaches the whole group by itself. */
        if (watched[0].revents != 0 && read(supervision->signals, &caught, sizeof caught) == sizeof caught &&
            caught.ssi_signo != SIGCHLD && caught.ssi_code != SI_KERNEL)
            kill(child, (int)caught.ssi_signo);
    }
    return true;
}

static char *with_folder(const char *argument, const char *folder)
{
    struct buffer text = {0};
    while (*argument != '\0') {
        if (strncmp(argument, "{{}}", strlen("{{}}")) == 0) {
            buffer_append_string(&text, "{}");
            argument += strlen("{{}}");
        } else if (strncmp(argument, "{}", strlen("{}")) == 0) {
            buffer_append_string(&text, folder);
            argument += strlen("{}");
        } else {
            buffer_append(&text, argument++, 1);
        }
    }
    buffer_append(&text, "", 1);
    if (text.failed)
        buffer_free(&text);
    return (char *)text.data;
}

static _Noreturn void become_command(const struct supervision *supervision, pid_t guard)
{
    const char *folder = supervision->invocation->mount.point;
    char **command = supervision->invocation->operands + 1;
    bool ready =
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == guard && setenv("TRACEMOUNT_DIR", folder, 1) == 0;
    for (char **argument = command; ready && *argument != nullptr; argument++)
        ready = (*argument = with_folder(*argument, folder)) != nullptr;
    sigprocmask(SIG_SETMASK, &supervision->original_mask, nullptr);
    if (ready && command[0] != nullptr)
        execvp(command[0], command);
    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    say("cannot run %s: %m", ready ? command[0] : "the command");
    _exit(status);
}

/* With the mount ready. `daemon_alive` becomes readable when the daemon is gone. */
static int run_command(const struct supervision *supervision, pid_t daemon, int daemon_alive, int front_alive)
{
    pid_t guard = getpid(), command = fork();
    if (command == 0)
        become_command(supervision, guard);
    if (command < 0) {
        say("cannot start the command: %m");
        return EXIT_FAILED;
    }
    int wait_status;
    bool ended = supervise(supervision, command, daemon_alive, front_alive, &wait_status);
    if (!ended && poll(&(struct pollfd){daemon_alive, POLLIN, 0}, 1, 0) > 0)
        say("the mount has ended, so the command is ended too");
    if (!ended || WIFSIGNALED(wait_status))
        processes_end_descendants(daemon);
    return ended ? exit_status_of(wait_status) : EXIT_FAILED;
}

/* fusermount3 stays to watch the daemon, and ends just after it. */
static void reap_briefly(void)
{
    struct timespec pause = timespec_of(MILLISECOND / 4);
    for (int64_t start = monotonic_now();
         waitpid(-1, nullptr, WNOHANG) >= 0 && monotonic_now() - start < 100 * MILLISECOND;)
        nanosleep(&pause, nullptr);
}

static int guard(const struct supervision *supervision, int front_alive)
{
    struct invocation *invocation = supervision->invocation;
    int keep_mounted[2], daemon_alive[2];
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t daemon = pipe2(keep_mounted, O_CLOEXEC) == 0 && pipe2(daemon_alive, O_CLOEXEC) == 0 ? fork() : -1;
    if (daemon < 0) {
        say("cannot start the daemon: %m");
        return EXIT_FAILED;
    }
    if (daemon == 0) {
        close(keep_mounted[1]);
        close(daemon_alive[0]);
        return serve_for_command(invocation, daemon_alive[1], keep_mounted[0]);
    }
    close(keep_mounted[0]);
    close(daemon_alive[1]);
    /* Until the mount is ready there is no command to pass a signal to, so one ends the wait. */
    struct pollfd waits[] = {{daemon_alive[0], POLLIN, 0}, {front_alive, POLLIN, 0}, {supervision->signals, POLLIN, 0}};
    char byte;
    struct signalfd_siginfo caught = {0};
    int status = EXIT_FAILED, wait_status = W_EXITCODE(EXIT_FAILED, 0);
    poll(waits, COUNT_OF(waits), -1);
    if (waits[0].revents == 0)
        kill(daemon, SIGKILL);
    else if (read(daemon_alive[0], &byte, 1) == 1)
        status = run_command(supervision, daemon, daemon_alive[0], front_alive);
    else
        status = EXIT_DONE; /* nothing was mounted, and the daemon's own status says why */
    if (waits[0].revents == 0 && waits[2].revents != 0 && read(supervision->signals, &caught, sizeof caught) > 0)
        status = EXIT_SIGNALLED + (int)caught.ssi_signo;
    close(keep_mounted[1]);
    waitpid(daemon, &wait_status, 0);
    temporary_point_remove(invocation->mount.point);
    reap_briefly();
    return status != EXIT_DONE ? status : WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : EXIT_FAILED;
}

static int front(const struct supervision *supervision)
{
    int front_alive[2], wait_status;
    pid_t child = supervision->signals >= 0 && pipe2(front_alive, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        close(front_alive[1]);
        return guard(supervision, front_alive[0]);
    }
    if (child < 0) {
        say("cannot start the daemon: %m");
        wait_status = W_EXITCODE(EXIT_FAILED, 0);
    } else if (supervise(supervision, child, -1, -1, &wait_status) && WIFSIGNALED(wait_status)) {
        processes_end_descendants(0);
    }
    return exit_status_of(wait_status);
}

/* Gives the exit status for a signal that came while there was no process to pass it to, or EXIT_DONE. */
static int take_early_signal(int signals)
{
    struct signalfd_siginfo caught;
    while (poll(&(struct pollfd){signals, POLLIN, 0}, 1, 0) > 0 && read(signals, &caught, sizeof caught) > 0)
        if (caught.ssi_signo != SIGCHLD)
            return EXIT_SIGNALLED + (int)caught.ssi_signo;
    return EXIT_DONE;
}

int mode_command(struct invocation *invocation)
{
    static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGCHLD, 0};
    struct supervision supervision = {.invocation = invocation};
    struct error err;
    char *folder;
    /* From here on a signal waits, so that it leaves no folder behind. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, nullptr, &supervision.original_mask);
    supervision.signals = signals_watch(passed_on);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (fuse_device_check(&err) != 0 || temporary_point_make(&folder, &invocation->mount.auto_unmount, &err) != 0)
        return fail(&err);
    invocation->mount.point = folder;
    int status = take_early_signal(supervision.signals);
    status = status != EXIT_DONE ? status : front(&supervision);
    temporary_point_remove(folder);
    free(folder);
    return status;
}
