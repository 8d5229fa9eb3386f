/* One table serves the long options, their -o forms and --help. */
#include "cli/cli.h"
#include "cli/spelling.h"
#include "cli/values.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ANY_NUMBER = INT_MAX,
    FIRST_LONG_CODE = 256
};

struct mode {
    int (*run)(struct invocation *invocation);
    const char *operands;
    int least, most;
};

struct setting {
    const char *name, *argument, *help;
    value_parser *parse;
    size_t field;
    struct mode mode;
    char letter;
};

static const char *parse_mount_options(char *text, void *field);
static int mode_help(struct invocation *invocation);

static int mode_version(struct invocation *invocation)
{
    (void)invocation;
    printf("tracemount %s\n", tracemount_version());
    return EXIT_DONE;
}

#define FIELD(member) .field = offsetof(struct invocation, member)

static const struct mode OVERVIEW = {mode_overview, "SOURCE", 1, 1};
static const struct mode MOUNT = {mode_mount, "SOURCE MOUNTPOINT", 2, 2};
static const struct mode COMMAND = {mode_command, "SOURCE -- COMMAND...", 2, ANY_NUMBER};

static const struct setting settings[] = {
    {"unmount", nullptr, "unmount, and wait until the index is saved", .letter = 'u',
     .mode = {mode_unmount, "MOUNTPOINT", 1, 1}},
    {"status", nullptr, "show a mount's counters, and its damaged or changed files",
     .mode = {mode_status, "MOUNTPOINT", 1, 1}},
    {"list", nullptr, "list a folder of the tree, with no mount", .mode = {mode_list, "SOURCE [PATH]", 1, 2}},
    {"cat", nullptr, "write files of the tree to standard output", .mode = {mode_cat, "SOURCE PATH...", 2, ANY_NUMBER}},
    {"extract", nullptr, "copy a file or folder of the tree to DEST, overwriting nothing",
     .mode = {mode_extract, "SOURCE PATH DEST", 3, 3}},
    {"report", nullptr, "write an HTML report of the run to FILE", .mode = {mode_report, "FILE SOURCE", 2, 2}},
    {"index", nullptr, "build the index ahead of time", .mode = {mode_index, "SOURCE", 1, 1}},
    {"verify", nullptr, "decode everything, and list what is damaged", .mode = {mode_verify, "SOURCE", 1, 1}},
    {"compare", nullptr, "show what changed between two runs", .mode = {mode_compare, "BEFORE AFTER", 2, 2}},
    {"tsv", nullptr, "with --compare: all rows, as a table for scripts", parse_flag, FIELD(prints_tsv)},
    {"fail-if", "LIST", "with --compare: status 4 on a change such as 'step_s>5%'", parse_thresholds,
     FIELD(thresholds)},
    {"trace", "PATH", "which of several traces in SOURCE: its folder or main file", parse_text, FIELD(choice)},
    {"shard", "I/N", "with --index or --extract: share I, from 0, of N; or auto", parse_shard, FIELD(shard)},
    {"max-open", "N", "source files open at once (default: at most 256)", parse_count, FIELD(trace.max_open)},
    {"memory", "SIZE", "memory for decoding (default: 256M)", parse_memory, FIELD(trace.memory)},
    {"threads", "N", "CPUs to use (default: all allowed, at most 16)", parse_threads, FIELD(trace.threads)},
    {"cache-dir", "DIR", "where indexes are kept (default: ~/.cache/tracemount)", parse_text, FIELD(trace.cache_dir)},
    {"cache-limit", "SIZE", "size of all indexes together (default: 1G)", parse_size, FIELD(trace.cache_limit)},
    {"no-cache", nullptr, "read and write no index", parse_flag, FIELD(trace.no_cache)},
    {"spill-dir", "DIR", "where temporary data goes (default: $TMPDIR or /var/tmp)", parse_text,
     FIELD(trace.spill_dir)},
    {"salvage", nullptr, "end damaged files cleanly at their last whole record", parse_flag, FIELD(trace.salvage)},
    {"rank-pattern", "REGEX", "find each file's rank in its path, as in 'worker([0-9]+)'", parse_pattern,
     FIELD(trace.rank_pattern)},
    {"comm-pattern", "REGEX", "count kernels and functions of such names as communication", parse_name_pattern,
     FIELD(communication_pattern)},
    {"step-pattern", "REGEX", "take the calls and ranges of such names for the steps", parse_name_pattern,
     FIELD(step_pattern)},
    {"ranks", "LIST", "narrow the views to these ranks, as 0-3,8", parse_ranks, FIELD(trace.ranks)},
    {"from", "S", "narrow the views to start S seconds into the run", parse_from, FIELD(trace)},
    {"to", "S", "and to end S seconds into the run", parse_to, FIELD(trace)},
    {"step", "N", "narrow the views to this step, or to several, as 3-5", parse_steps, FIELD(steps)},
    {"align-clocks", nullptr, "correct clock offsets in text/, merged/ and parquet/", parse_flag, FIELD(aligns_clocks)},
    {"foreground", nullptr, "stay in the foreground, and log to standard error", parse_flag, FIELD(foreground),
     .letter = 'f'},
    {"debug", nullptr, "the same, and show each FUSE request", parse_flag, FIELD(mount.debug), .letter = 'd'},
    {"options", "LIST", "mount options, umask=MASK, or any option above as max_open=N", parse_mount_options,
     .letter = 'o'},
    {"quiet", nullptr, "no warnings and no progress bar", parse_flag, FIELD(quiet), .letter = 'q'},
    {"help", nullptr, "show this help", .letter = 'h', .mode = {mode_help, nullptr, 0, ANY_NUMBER}},
    {"version", nullptr, "show the version", .letter = 'V', .mode = {mode_version, nullptr, 0, ANY_NUMBER}},
};

static int mode_help(struct invocation *invocation)
{
    (void)invocation;
    printf("Shows a compressed or merged parallel trace as a tree of plain per-process files.\n"
           "With SOURCE alone, prints an overview of the run: who is slow, where, and when.\n"
           "SOURCE is a folder, a file, or a tar or zip archive.\n\n"
           "Usage: tracemount [OPTIONS] %s\n       tracemount [OPTIONS] %s\n       tracemount [OPTIONS] %s\n",
           OVERVIEW.operands, MOUNT.operands, COMMAND.operands);
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings); setting++)
        if (setting->mode.operands != nullptr)
            printf("       tracemount [OPTIONS] --%s %s\n", setting->name, setting->mode.operands);
    printf("\n");
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings); setting++) {
        char letter[] = {'-', setting->letter, ',', '\0'};
        int width = printf("  %3s --%s %s", setting->letter != '\0' ? letter : "", setting->name,
                           setting->argument != nullptr ? setting->argument : "");
        printf("%*s%s\n", MAX(28 - width, 1), "", setting->help);
    }
    printf(
        "\nA MOUNTPOINT that is not empty is refused, unless -o nonempty is given.\n"
        "COMMAND gets the mount's path in place of {} and in $TRACEMOUNT_DIR; {{}} gives it a literal {}.\n"
        "Its mount is made in a user namespace if fusermount3 is absent or fails, and in /tmp if $TMPDIR is refused.\n"
        "The views are text/, summary/, merged/ and parquet/. The index is a cache that speeds up the next use.\n"
        "Exit status: 0 done, 1 failed, 2 wrong usage, 3 damaged data was met, 4 a condition of --fail-if holds.\n");
    return EXIT_DONE;
}

static bool apply(const struct setting *setting, char *text, struct invocation *invocation)
{
    const char *expected = (text != nullptr) != (setting->argument != nullptr)
                               ? (text != nullptr ? "no value" : "a value")
                               : setting->parse(text, (char *)invocation + setting->field);
    if (expected != nullptr && expected[0] != '\0')
        say("--%s takes %s, not '%s'", setting->name, expected, text != nullptr ? text : "");
    return expected == nullptr;
}

static bool apply_mount_option(char *option, struct invocation *invocation)
{
    char *value = strchr(option, '='), name[32];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(option, "="), option);
    for (char *underscore = name; (underscore = strchr(underscore, '_')) != nullptr;)
        *underscore = '-';
    struct spelling spelling = spelling_of(option, strcspn(option, "="));
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings); setting++) {
        if (setting->parse == nullptr || setting->parse == parse_mount_options)
            continue;
        if (strcmp(setting->name, name) == 0)
            return apply(setting, value != nullptr ? value + 1 : nullptr, invocation);
        spelling_consider(&spelling, setting->name);
    }
    return mount_options_apply(option, &spelling, invocation);
}

/* Splits in place at commas. A backslash protects one, and so does a digit after it, as in ranks=0-3,8. */
static const char *parse_mount_options(char *text, void *field)
{
    for (bool more = true; more;) {
        char *option = text, *kept = text;
        for (; *text != '\0' && (*text != ',' || isdigit((unsigned char)text[1])); *kept++ = *text++)
            text += text[0] == '\\' && (text[1] == ',' || text[1] == '\\');
        more = *text++ == ',';
        *kept = '\0';
        if (!apply_mount_option(option, field))
            return "";
    }
    return nullptr;
}

static bool usage_error(void)
{
    say("try 'tracemount --help'");
    return false;
}

static int code_of(const struct setting *setting)
{
    return setting->letter != '\0' ? setting->letter : FIRST_LONG_CODE + (int)(setting - settings);
}

/* After getopt_long() has refused an option, and said so. */
static void suggest_option(char **argv)
{
    /* It has moved past a long option, but not past one that was typed with a single dash. */
    const char *word = optopt == 0 ? argv[optind - 1] : argv[optind];
    if (word == nullptr || word[0] != '-' || (optopt != 0 && (word[1] == '-' || strchr(word, optopt) == nullptr)))
        return;
    word += strspn(word, "-");
    struct spelling spelling = spelling_of(word, strcspn(word, "="));
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings); setting++)
        spelling_consider(&spelling, setting->name);
    if (spelling.nearest != nullptr)
        say("did you mean --%s?", spelling.nearest);
}

/* Sets *chosen to the mode that was named, if any. */
static bool parse_settings(int argc, char **argv, struct invocation *invocation, const struct setting **chosen)
{
    struct option options[COUNT_OF(settings) + 1] = {0};
    char letters[2 * COUNT_OF(settings) + 1] = "", *letter = letters;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        options[i] = (struct option){settings[i].name, settings[i].argument != nullptr, nullptr, code_of(&settings[i])};
        if (settings[i].letter != '\0')
            letter += sprintf(letter, "%c%s", settings[i].letter, settings[i].argument != nullptr ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, letters, options, nullptr)) != -1;) {
        if (code == '?')
            suggest_option(argv);
        const struct setting *setting = settings;
        while (setting < settings + COUNT_OF(settings) && code_of(setting) != code)
            setting++;
        if (setting == settings + COUNT_OF(settings) ||
            (setting->parse != nullptr && !apply(setting, setting->argument != nullptr ? optarg : nullptr, invocation)))
            return false;
        if (setting->parse == nullptr && *chosen != nullptr && *chosen != setting &&
            setting->mode.operands != nullptr) {
            say("--%s and --%s cannot be used together", (*chosen)->name, setting->name);
            return false;
        }
        *chosen = setting->parse == nullptr ? setting : *chosen;
    }
    return true;
}

/* Then SOURCE alone is a slip, and a script must not take an overview's success for a mount's. */
static bool asks_for_mount(const struct invocation *invocation)
{
    return invocation->foreground || invocation->mount.debug || invocation->fuse_options.length > 0 ||
           invocation->may_hide_files;
}

bool options_parse(int argc, char **argv, struct invocation *invocation)
{
    static char program[] = "tracemount";
    argv[0] = program; /* for getopt's own messages */
    const struct setting *chosen = nullptr;
    bool lacks_command = strcmp(argv[argc - 1], "--") == 0;
    int after_dashes = 0;
    for (int i = argc - 1; i > 0; i--)
        after_dashes = strcmp(argv[i], "--") == 0 ? argc - i - 1 : after_dashes;
    if (!parse_settings(argc, argv, invocation, &chosen))
        return usage_error();
    if (invocation->trace.has_from && invocation->trace.has_to && invocation->trace.from > invocation->trace.to) {
        say("--from is later than --to");
        return usage_error();
    }
    const struct mode *mode = chosen != nullptr                                                     ? &chosen->mode
                              : after_dashes > 0 && argc - optind == after_dashes + 1               ? &COMMAND
                              : argc - optind == 1 && !asks_for_mount(invocation) && !lacks_command ? &OVERVIEW
                                                                                                    : &MOUNT;
    if (invocation->shard.count > 0 && mode->run != mode_index && mode->run != mode_extract) {
        say("--shard goes with --index or --extract");
        return usage_error();
    }
    if ((invocation->prints_tsv || invocation->thresholds.count > 0) && mode->run != mode_compare &&
        mode->operands != nullptr) {
        say("%s goes with --compare", invocation->prints_tsv ? "--tsv" : "--fail-if");
        return usage_error();
    }
    if (mode->run == mode_status || mode->run == mode_unmount)
        warn_of_narrowing(invocation, "on a mount that is already made");
    invocation->mode = mode->run;
    invocation->operands = argv + optind;
    invocation->operand_count = argc - optind;
    invocation->mount.fuse_options = buffer_string(&invocation->fuse_options);
    invocation->foreground |= invocation->mount.debug;
    if (invocation->operand_count >= mode->least && invocation->operand_count <= mode->most)
        return true;
    say("usage: tracemount [OPTIONS] %s%s%s%s", chosen != nullptr ? "--" : "", chosen != nullptr ? chosen->name : "",
        chosen != nullptr ? " " : "", mode->operands);
    return usage_error();
}
