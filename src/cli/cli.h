/* The command line, shared by the files of this folder. */
#pragma once

#include "analysis/compare/thresholds.h"
#include "fuse/mount.h"

enum exit_status {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE,
    EXIT_DAMAGED,
    EXIT_THRESHOLD_EXCEEDED
};

struct invocation {
    int (*mode)(struct invocation *invocation); /* gives the exit status */
    char **operands;
    int operand_count;
    struct tracemount_options trace;
    const char *choice; /* --trace */
    const char *communication_pattern, *step_pattern;
    struct step_range steps;
    struct mount_options mount;
    struct buffer fuse_options;
    struct shard shard;
    struct thresholds thresholds; /* --fail-if */
    bool prints_tsv;
    bool foreground, quiet, aligns_clocks;
    bool may_hide_files;                    /* that are in the mount point */
    bool lists_damage;                      /* on standard output, so it is not logged too */
    atomic_bool has_salvage_hint;           /* a message about damage carried it, whether or not that was logged */
    bool wants_named_files;                 /* and no more, so that it does not matter if others are missing */
    atomic_bool has_failed, has_met_damage; /* on something that the rest of the work could go on after */
};

/* options.c: false after printing what is wrong. */
bool options_parse(int argc, char **argv, struct invocation *invocation);

/* mount_options.c: takes one word of -o that is no long option. False after printing what is wrong.
 * `spelling` has considered the long options. */
struct spelling;
bool mount_options_apply(const char *option, struct spelling *spelling, struct invocation *invocation);

/* messages.c: one escaped line, to standard error until messages_to_syslog(). */
[[gnu::format(printf, 1, 2)]] void say(const char *format, ...);
void messages_to_syslog(void);
void messages_set_prefix(const char *prefix); /* of each later line; call it while no other thread runs */
[[nodiscard]] int
fail(const struct error *err); /* gives the exit status; says it, unless it is damage, which the trace has logged */

/* Warns, at most once, that those of --ranks, --from, --to and --step that were given have no effect `where`. */
void warn_of_narrowing(const struct invocation *invocation, const char *where);

/* Opens the first operand, with its warnings going to say(). */
[[nodiscard]] int open_source_tree(struct invocation *invocation, struct trace_purpose purpose, struct tree **tree,
                                   struct error *err);

/* batch.c: runs `work` on the first operand with no mount. A signal cancels it, and ends the program once the index
 * is saved. */
int run_batch(struct invocation *invocation, struct trace_purpose purpose,
              int (*work)(struct invocation *, struct tree *, struct error *));

/* After one file of several: says what failed, and gives 0 unless the rest is bound to fail too. */
[[nodiscard]] int batch_carry_on(struct invocation *invocation, struct tree *tree, int rc, const struct error *err);

/* Warns if the file or folder that was asked for is one that --ranks, --from and --to leave whole. */
void batch_check_narrowing(const struct invocation *invocation, const struct tree *tree, uint64_t node);

/* browse.c: with no pass for the size. After damage the good bytes are written. `destination` is for messages. */
[[nodiscard]] int copy_file(struct tree *tree, uint64_t node, int fd, const char *destination, _Atomic uint64_t *copied,
                            struct error *err);
constexpr int OUTPUT_FAILED = ECOMM;

/* extract.c: fails if `path` lies in the source. */
[[nodiscard]] int check_outside_source(const struct tree *tree, const char *path, struct error *err);

/* overview.c: finds a file of summary/ and renders it, with a progress bar. */
[[nodiscard]] int prepare_summary(struct invocation *invocation, struct tree *tree, const char *path, uint64_t *node,
                                  struct error *err);

/* progress.c: a bar on standard error, if that is a terminal. */
struct progress_count {
    uint64_t done, total; /* in bytes; the total is 0 while unknown */
};

bool progress_start(const struct invocation *invocation, struct progress_count (*count)(void *), void *context);
struct listing_watcher progress_of_listing(struct invocation *invocation);
void progress_stop(void);
void progress_erase(void);         /* stops, and leaves no line behind */
const char *progress_eraser(void); /* what to print before a message */

/* analysis_meter.c: how far the analysis has got, for such a bar. Weighing finds the total. */
struct analysis_meter {
    struct tree *tree;
    _Atomic uint64_t weight;
};

[[nodiscard]] int analysis_meter_weigh(struct analysis_meter *meter, struct error *err);
bool analysis_meter_is_moving(const struct analysis_meter *meter); /* it has begun, and some ranks are left */
struct progress_count analysis_meter_count(void *context);         /* of a meter */

/* compare.c: appends the --compare command to the error if the second operand, a refused mount point, is a trace. */
void suggest_comparison(const struct invocation *invocation, struct error *err);

/* mount_point.c: gives the real path, which the caller frees, of a place that can be mounted on or made. */
[[nodiscard]] int mount_point_check(const struct invocation *invocation, char **real, struct error *err);

bool mount_point_is_ordinary(const char *path); /* on a local filesystem that every fusermount3 takes */
[[nodiscard]] int fuse_device_check(struct error *err);

/* temporary_point.c: makes a folder on which a mount is known to work, and gives its real path, which the caller frees.
 * Where fusermount3 cannot mount, this process enters a namespace for that, and *auto_unmount is false. */
[[nodiscard]] int temporary_point_make(char **real, bool *auto_unmount, struct error *err);
void temporary_point_remove(const char *point); /* and any mount that is left on it */

/* namespace.c: gives this process mounts of its own, and the right to make them. Its ids stay as they are.
 * False with errno set. */
bool namespace_enter(void);

/* processes.c */
bool has_fusermount(void);
bool process_read(long pid, char *state, long *parent);
void processes_end_descendants(pid_t spared); /* of a subreaper */

/* daemon.c: writes a byte to `ready` once mounted, and serves until `stop` is readable. Gives the exit status. */
int serve_for_command(struct invocation *invocation, int ready, int stop);

/* signals.c: blocks those of the signals, listed up to a 0, that are not being ignored, and gives a signalfd for them.
 * The workers' threads block all signals, so this must only come before any other thread starts. */
int signals_watch(const int *numbers);

/* mount_table.c */
dev_t mount_table_trace_at(const char *real_path); /* its device, or 0 if no trace is mounted there */
bool mount_table_has(dev_t trace);

/* control.c */
#define SIGNAL_UNMOUNTED SIGRTMIN /* from -u to a daemon, which may be ignoring SIGTERM */
[[nodiscard]] int unmount(const char *point, bool lazily, struct error *err);

/* The modes. */
int mode_overview(struct invocation *invocation);
int mode_report(struct invocation *invocation);
int mode_mount(struct invocation *invocation);
int mode_unmount(struct invocation *invocation);
int mode_status(struct invocation *invocation);
int mode_index(struct invocation *invocation);
int mode_command(struct invocation *invocation);
int mode_list(struct invocation *invocation);
int mode_cat(struct invocation *invocation);
int mode_extract(struct invocation *invocation);
int mode_verify(struct invocation *invocation);
int mode_compare(struct invocation *invocation);
