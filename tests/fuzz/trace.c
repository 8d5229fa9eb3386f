/* Fuzzes the codecs, the archives, the formats and the views. An input is a whole trace:
 *
 *     a byte of options, then for each file: SEPARATOR, its name, a newline, its bytes
 *
 * So the seeds decide which parser is fuzzed. */
#include "harness.h"

#include "base/text.h"
#include "io/directory.h"

#include <stdio.h>
#include <sys/stat.h>

enum option {
    SALVAGE = 1,
    REOPEN = 2,
    KEEP_INDEX = 4,
    TIGHT_BUDGETS = 8,
    NARROW = 16,
    FIRST_FILE_ONLY = 32,
    REPEAT_FIRST_FILE = 64, /* only files that are larger than a good input get a census */
    RANK_PATTERN = 128,
};

enum {
    MOST_FILES = 16,
    MOST_RECORDS = 2000
};
static const char SEPARATOR[] = "\n==> ";
static const size_t REPEATED_SIZE = 65 * KIB, MOST_READ = 2 * MIB;

static const uint8_t *find_separator(const uint8_t *from, const uint8_t *end)
{
    const uint8_t *found = memmem(from, (size_t)(end - from), SEPARATOR, strlen(SEPARATOR));
    return found != nullptr ? found : end;
}

/* Or hardly any change to a tar's header would get past its checksum. */
static void mend_tar_headers(FILE *file, const uint8_t *bytes, size_t length)
{
    enum {
        BLOCK = 512,
        SUM_AT = 148,
        SUM_LENGTH = 8,
        MAGIC_AT = 257
    };
    for (size_t at = 0; at + BLOCK <= length; at += BLOCK) {
        unsigned sum = 0;
        for (size_t i = 0; i < BLOCK; i++)
            sum += i >= SUM_AT && i < SUM_AT + SUM_LENGTH ? ' ' : bytes[at + i];
        if (memcmp(bytes + at + MAGIC_AT, "ustar", strlen("ustar")) == 0 &&
            fseek(file, (long)(at + SUM_AT), SEEK_SET) == 0)
            fprintf(file, "%06o%c ", sum, '\0');
    }
}

static bool write_part(const uint8_t *part, const uint8_t *end, size_t least_size, char path[PATH_MAX])
{
    const uint8_t *newline = memchr(part, '\n', (size_t)(end - part));
    if (newline == nullptr)
        return false;
    snprintf(path, PATH_MAX, "trace/%.*s", (int)MIN(newline - part, NAME_MAX), (const char *)part);
    if (strstr(path, "..") != nullptr)
        return false;
    char *slash = strrchr(path, '/');
    *slash = '\0';
    directory_make_all(path, 0700);
    *slash = '/';
    FILE *file = fopen(path, "we");
    if (file == nullptr)
        return false;
    size_t length = (size_t)(end - newline - 1), size = 0;
    do
        size += fwrite(newline + 1, 1, length, file);
    while (size > 0 && size < least_size && !ferror(file));
    if (text_ends_with(path, ".tar"))
        mend_tar_headers(file, newline + 1, length);
    require(fclose(file) == 0, "it can be written", path);
    return true;
}

static bool write_trace(const uint8_t *data, const uint8_t *end, unsigned options, char first[PATH_MAX])
{
    char other[PATH_MAX];
    int count = 0;
    for (const uint8_t *at = find_separator(data, end); at < end && count < MOST_FILES;) {
        const uint8_t *part = at + strlen(SEPARATOR);
        at = find_separator(part, end);
        count += count == 0 ? write_part(part, at, options & REPEAT_FIRST_FILE ? REPEATED_SIZE : 0, first)
                            : write_part(part, at, 0, other);
    }
    return count > 0;
}

static int take_record(void *context, const struct tracemount_record *record)
{
    require(strpbrk(tracemount_record_detail(record), "\t\n") == nullptr, "a record is one line", record->file);
    require(strlen(record->name) + strlen(record->category) < 64 * MIB, "names have an end", record->file);
    return ++*(int *)context == MOST_RECORDS;
}

static void read_file(struct tracemount *trace, const char *path)
{
    read_and_remember(trace, path, MOST_READ);
}

static void read_everything(struct tracemount *trace)
{
    static const struct tracemount_handlers handlers = {take_record, take_record, take_record, take_record,
                                                        take_record, take_record, take_record, take_record,
                                                        take_record, take_record};
    int records = 0;
    each_file(trace, read_file);
    tracemount_each_record(trace, nullptr, &handlers, &records, nullptr);
}

static struct tracemount_options options_for(unsigned bits)
{
    struct tracemount_options options = {.threads = 1, .salvage = bits & SALVAGE, .no_cache = !(bits & KEEP_INDEX)};
    options.rank_pattern = bits & RANK_PATTERN ? "node([0-9]+)" : nullptr;
    if (bits & TIGHT_BUDGETS) {
        options.memory = MIB;
        options.max_open = 1;
    }
    if (bits & NARROW) {
        options.ranks = "0,2-5";
        options.has_from = options.has_to = true;
        options.from = MILLISECOND / 100;
        options.to = 5 * MILLISECOND;
    }
    return options;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    enter_scratch();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char first[PATH_MAX];
    remove_folder("trace");
    remove_folder("cache");
    if (size == 0 || !write_trace(data + 1, data + size, data[0], first))
        return 0;
    const char *source = data[0] & FIRST_FILE_ONLY ? first : "trace";
    struct tracemount *trace = try_to_open(source, options_for(data[0]));
    if (trace == nullptr)
        return 0;
    read_everything(trace);
    tracemount_close(trace);
    if (data[0] & REOPEN) {
        trace = try_to_open(source, options_for(data[0]));
        require(trace != nullptr, "it opens again", source);
        each_file(trace, require_as_remembered);
        tracemount_close(trace);
    }
    forget_files();
    return 0;
}
