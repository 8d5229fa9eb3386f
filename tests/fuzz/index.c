/* Fuzzes the index file of the trace in TRACEMOUNT_FUZZ_TRACE. An index holds the inode numbers and times of its
 * files, so an input is a list of edits to a fresh one, after a byte that picks one of two kinds:
 *
 *     damage    anywhere. Every file must still read the same.
 *     forgery   in the slots and heads, whose checksums are then made to match. Nothing may crash or hang.
 *
 * Saved decoder states are not forged: those with a matching checksum are trusted, as only its owner writes an index.
 */
#include "harness.h"

#include "index/index_file.h"
#include "io/fully.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    MOST_EDITS = 16 /* more would leave nothing that is used */
};

struct edit {
    uint8_t slot, mask;
    uint16_t at;
};

static const struct tracemount_options OPTIONS = {.threads = 1};
static const char *source;
static char *index_path;
static uint8_t sound[MIB], edited[MIB];
static size_t index_size;
static struct index_page sound_page;
static uint64_t slots_at;

static void read_file(struct tracemount *trace, const char *path)
{
    read_and_remember(trace, path, 16 * MIB);
}

static void load_index(void)
{
    glob_t found;
    require(glob("cache/*", 0, nullptr, &found) == 0, "it gets an index", source);
    index_path = strdup(found.gl_pathv[0]);
    globfree(&found);
    struct index_file file;
    index_file_open(&file, AT_FDCWD, index_path);
    require(file.fences.count == 1, "its index has one page", source);
    index_file_read_page(&file, 0, &sound_page);
    slots_at = file.slots_at;
    index_size = (size_t)lseek(file.fd, 0, SEEK_END);
    require(index_size <= sizeof sound && read_fully(file.fd, 0, sound, index_size), "it can be read", index_path);
    index_file_close(&file);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *named = getenv("TRACEMOUNT_FUZZ_TRACE");
    source = named != nullptr ? realpath(named, nullptr) : nullptr;
    enter_scratch();
    struct tracemount *trace = source != nullptr ? try_to_open(source, OPTIONS) : nullptr;
    require(trace != nullptr, "it names a trace", "TRACEMOUNT_FUZZ_TRACE");
    each_file(trace, read_file);
    tracemount_close(trace);
    load_index();
    return 0;
}

static void forge(struct edit edit, uint8_t *bytes, struct index_page *page)
{
    size_t number = edit.slot % page->count;
    const struct index_slot *slot = &sound_page.slots[number];
    size_t at = edit.at % (sizeof *slot + slot->head_length);
    if (at < sizeof *slot)
        ((uint8_t *)&page->slots[number])[at] ^= edit.mask;
    else
        bytes[slot->at + at - sizeof *slot] ^= edit.mask;
}

static void seal_head(const struct index_slot *slot, uint8_t *bytes)
{
    uint64_t checksum;
    if (slot->head_length < sizeof checksum || slot->at > slots_at || slot->head_length > slots_at - slot->at)
        return;
    size_t length = slot->head_length - sizeof checksum;
    checksum = XXH3_64bits_withSeed(bytes + slot->at, length, slot->name);
    memcpy(bytes + slot->at + length, &checksum, sizeof checksum);
}

static void write_index(const uint8_t *edits, size_t size, bool forged)
{
    struct index_page page = sound_page;
    memcpy(edited, sound, index_size);
    struct edit edit;
    for (size_t at = 0; at + sizeof edit <= size; at += sizeof edit) {
        memcpy(&edit, edits + at, sizeof edit);
        if (forged)
            forge(edit, edited, &page);
        else
            edited[((size_t)edit.slot << 16 | edit.at) % index_size] ^= edit.mask;
    }
    for (size_t i = 0; forged && i < page.count; i++)
        seal_head(&page.slots[i], edited);
    int fd = open(index_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct index_file file = {fd, .slots_at = slots_at};
    require(write_fully(fd, 0, edited, index_size) &&
                (!forged || (index_file_append_slots(&file, page.slots, page.count) && index_file_finish(&file))),
            "it can be written", index_path);
    free(file.fences.items);
    close(fd);
}

static void read_end_and_middle(struct tracemount *trace, const char *path)
{
    struct tracemount_stat status;
    uint8_t piece[200];
    size_t got;
    if (tracemount_stat(trace, path, &status, nullptr) != 0)
        return;
    tracemount_read(trace, path, status.size - MIN(status.size, sizeof piece / 2), piece, sizeof piece, &got, nullptr);
    tracemount_read(trace, path, status.size / 2, piece, sizeof piece, &got, nullptr);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || size > 1 + MOST_EDITS * sizeof(struct edit))
        return 0;
    bool forged = data[0] != 0;
    write_index(data + 1, size - 1, forged);
    struct tracemount *trace = try_to_open(source, OPTIONS);
    require(trace != nullptr || forged, "it opens with a damaged index", source);
    if (trace != nullptr)
        each_file(trace, forged ? read_end_and_middle : require_as_remembered);
    tracemount_close(trace);
    return 0;
}
