#include "source/archive/headers.h"

#include "base/bytes.h"
#include "codec/zip.h"
#include "io/task.h"
#include "source/archive/names.h"
#include "source/archive/reader.h"

#include <archive_entry.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TAR_BLOCK = 512,
    TAR_END_MARK = 2 * TAR_BLOCK,
    ZIP_END_RECORD_LENGTH = 22, /* without the comment */
    USUAL_ZIP_HEADER = 512,
    LONGEST_ZIP_HEADER = ZIP_HEADER_LENGTH + 2 * UINT16_MAX
};

struct pass {
    enum packing format;
    const char *name;
    struct member_table *table;
    uint64_t members_end;
    bool has_damaged_member; /* rather than only what follows the last */
    struct header_reader reader;
    char cause[64]; /* of the present member's refusal */
    uint8_t scratch[LONGEST_ZIP_HEADER];
};

static int note_damage(struct pass *pass, uint64_t offset, const char *cause, struct error *err)
{
    error_damage(err, pass->name, offset, "%s", cause);
    return member_table_note_damage(pass->table, err->text, err);
}

/* Gives 0 if libarchive failed over the data. */
static int note_failure(struct pass *pass, struct error *err)
{
    struct header_reader *reader = &pass->reader;
    if (reader->failure != 0) {
        *err = reader->error;
        return reader->failure;
    }
    if (archive_errno(reader->library) == ENOMEM)
        return error_set(err, ENOMEM, "%s: out of memory for its headers", pass->name);
    struct blob_size size;
    if (pass->members_end > 0 && blob_size_at_hand(reader->blob, &size) && reader->offset >= size.good &&
        size.good < header_reader_position(reader) + TAR_BLOCK)
        return note_damage(pass, size.good, CUT_PHRASE "a member, so others may be missing", err);
    char cause[256];
    const char *text = archive_error_string(reader->library);
    snprintf(cause, sizeof cause, "invalid %s header (%s)", pass->format == PACKING_TAR ? "tar" : "zip",
             text != nullptr ? text : "it cannot be read");
    return note_damage(pass, pass->members_end, cause, err);
}

static enum member_kind kind_of(struct archive_entry *entry)
{
    if (archive_entry_hardlink(entry) != nullptr)
        return MEMBER_HARD_LINK;
    mode_t type = archive_entry_filetype(entry);
    return type == AE_IFREG   ? MEMBER_PLAIN
           : type == AE_IFDIR ? MEMBER_FOLDER
           : type == AE_IFLNK ? MEMBER_SYMBOLIC_LINK
                              : MEMBER_SPECIAL;
}

/* In nanoseconds since 1970, clamped to the range of the type. */
static int64_t get_modified_time(struct archive_entry *entry)
{
    int64_t time;
    bool overflows = ckd_mul(&time, MAX(archive_entry_mtime(entry), 0), SECOND) ||
                     ckd_add(&time, time, archive_entry_mtime_nsec(entry));
    return overflows ? INT64_MAX : time;
}

static struct member describe(const struct pass *pass, struct archive_entry *entry)
{
    const char *target = archive_entry_hardlink(entry);
    target = target != nullptr ? target : archive_entry_symlink(entry);
    uint64_t size = (uint64_t)MAX(archive_entry_size(entry), 0);
    return (struct member){.path = archive_entry_pathname(entry),
                           .text = target != nullptr && strlen(target) < PATH_MAX ? target : nullptr,
                           .start = header_reader_position(&pass->reader),
                           .length = size,
                           .size = size,
                           .modified = get_modified_time(entry),
                           .kind = kind_of(entry)};
}

static void refuse(struct member *member, const char *cause)
{
    member->kind = MEMBER_REFUSED;
    member->text = cause;
}

/* libarchive tells neither where a member's header began, nor its method or checksum. It ends where the data starts. */
static int find_zip_header(struct pass *pass, uint64_t data, size_t longest, struct zip_header *header,
                           struct error *err)
{
    size_t length = MIN(data, longest);
    const uint8_t *end = pass->scratch + length;
    int rc = blob_read_exactly(pass->reader.blob, pass->name, data - length, pass->scratch, length, err);
    for (size_t back = ZIP_HEADER_LENGTH; rc == 0 && back <= length; back++)
        if (*(end - back) == ZIP_MAGIC[0] && zip_parse_header(end - back, header) && header->length == back)
            return 0;
    return rc != 0 ? rc : error_damage(err, pass->name, data, "invalid zip header");
}

/* Without the central directory, a size that follows the data is known only by going through it. */
static int count_data(struct pass *pass, struct member *member)
{
    const void *bytes;
    size_t length;
    la_int64_t offset;
    int status;
    for (member->size = 0;
         (status = archive_read_data_block(pass->reader.library, &bytes, &length, &offset)) == ARCHIVE_OK;)
        member->size += length;
    return status;
}

static int pass_zip_file(struct pass *pass, struct archive_entry *entry, struct member *member, int *status,
                         struct error *err)
{
    struct zip_header header;
    int rc = find_zip_header(pass, member->start, USUAL_ZIP_HEADER, &header, err);
    if (rc == ERROR_DAMAGE)
        rc = find_zip_header(pass, member->start, LONGEST_ZIP_HEADER, &header, err);
    if (rc != 0)
        return rc;
    member->kind = header.method == ZIP_STORED ? MEMBER_STORED : MEMBER_DEFLATED;
    if (header.is_encrypted) {
        refuse(member, "it is encrypted");
    } else if (header.method != ZIP_STORED && header.method != ZIP_DEFLATED) {
        snprintf(pass->cause, sizeof pass->cause, "its zip method (%u) is neither stored nor deflated", header.method);
        refuse(member, pass->cause);
    }
    bool is_readable = member->kind != MEMBER_REFUSED;
    *status = is_readable && !archive_entry_size_is_set(entry) ? count_data(pass, member)
                                                               : archive_read_data_skip(pass->reader.library);
    member->start -= header.length;
    member->length = INT64_MAX - member->start;
    member->size = *status >= ARCHIVE_WARN || !is_readable ? member->size : UINT64_MAX;
    return 0;
}

/* libarchive does not tell a compressed size either, but it gives a zip's members in the order of their places. */
static void end_last_zip_member(struct member_table *table, uint64_t next)
{
    struct member *last = table->members.count > 0 ? &table->members.items[table->members.count - 1] : nullptr;
    if (last != nullptr && next > last->start)
        last->length = next - last->start;
}

static bool is_out_of_name_order(const struct member_table *table, const struct member *member)
{
    const struct member *previous =
        table->members.count > 0 ? &table->members.items[table->members.count - 1] : nullptr;
    return previous != nullptr && member->kind == MEMBER_PLAIN && strcmp(member->path, previous->path) < 0;
}

/* Goes past its data too, and sets *status to how that went. */
static int take_member(struct pass *pass, struct archive_entry *entry, int *status, struct error *err)
{
    struct member member = describe(pass, entry);
    if (member.path == nullptr)
        return note_damage(pass, member.start, "a member's name is not in the character set that it states", err);
    int rc = names_check_limits(pass->name, member.path, err);
    if (rc != 0)
        return rc;
    if (member.kind == MEMBER_PLAIN && pass->format == PACKING_ZIP) {
        rc = pass_zip_file(pass, entry, &member, status, err);
    } else {
        if (member.kind == MEMBER_PLAIN && archive_entry_sparse_count(entry) > 0)
            refuse(&member, "it is stored as a sparse file");
        *status = archive_read_data_skip(pass->reader.library);
    }
    if (pass->format == PACKING_ZIP)
        end_last_zip_member(pass->table, member.start);
    /* Small files say what the trace is, so they are read at once, and the way back to them may be long. */
    if (pass->reader.stream != nullptr && member.length <= MIB)
        stream_keep(pass->reader.stream, member.start, member.length);
    if (pass->reader.stream != nullptr && is_out_of_name_order(pass->table, &member))
        stream_note_unordered_slice(pass->reader.stream, member.start, member.length);
    pass->members_end = header_reader_position(&pass->reader);
    return rc == ERROR_DAMAGE ? member_table_note_damage(pass->table, err->text, err)
           : rc != 0          ? rc
                              : member_table_add(pass->table, member, err);
}

/* As tar does, it looks for the next header after one that is damaged. */
static int take_members(struct pass *pass, struct error *err)
{
    int rc = 0;
    for (int status = ARCHIVE_OK; rc == 0 && status != ARCHIVE_FATAL && (rc = task_may_wait(err)) == 0;) {
        struct archive_entry *entry;
        if ((status = archive_read_next_header(pass->reader.library, &entry)) == ARCHIVE_EOF)
            break;
        if (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
            rc = take_member(pass, entry, &status, err);
            pass->has_damaged_member = pass->table->damage != nullptr;
        }
        if (rc == 0 && status < ARCHIVE_OK && status != ARCHIVE_WARN)
            rc = note_failure(pass, err);
    }
    return rc;
}

/* Bytes that are missing or damaged are not zeros. */
static int check_zeros(struct pass *pass, uint64_t offset, size_t length, bool *are_zeros, struct error *err)
{
    static const uint8_t ZEROS[TAR_END_MARK];
    int rc = blob_read_exactly(pass->reader.blob, pass->name, offset, pass->scratch, length, err);
    *are_zeros = rc == 0 && memcmp(pass->scratch, ZEROS, length) == 0;
    return rc == ERROR_DAMAGE ? 0 : rc;
}

/* Bytes after the end mark, such as a signature, are no damage. Had the zeros taken a header's place, the real end mark
 * would follow. */
static int accept_trailing_bytes(struct pass *pass, struct error *err)
{
    struct blob_size size;
    bool has_end_mark, ends_in_zeros;
    int rc = check_zeros(pass, pass->members_end, TAR_END_MARK, &has_end_mark, err);
    if (rc != 0 || !has_end_mark || (rc = blob_measure(pass->reader.blob, &size, err)) != 0)
        return rc;
    rc = check_zeros(pass, size.good - TAR_BLOCK, TAR_BLOCK, &ends_in_zeros, err);
    if (rc == 0 && !ends_in_zeros)
        pass->table->damage = nullptr;
    return rc;
}

static int read_tar(struct pass *pass, struct error *err)
{
    /* A block of zeros that was lost, rather than written as the end, must not hide what follows. */
    if (header_reader_open(&pass->reader, archive_read_support_format_tar, "read_concatenated_archives") != ARCHIVE_OK)
        return note_failure(pass, err);
    int rc = take_members(pass, err);
    if (rc == 0 && pass->table->damage != nullptr && !pass->has_damaged_member)
        return accept_trailing_bytes(pass, err);
    if (rc == 0 && header_reader_position(&pass->reader) < pass->members_end + TAR_BLOCK)
        return note_damage(pass, pass->members_end, "the tar has no end mark, so members may be missing", err);
    return rc;
}

/* libarchive looks for the end record only in the last 16 KiB, and takes any signature in the comment for it. So the
 * comment is hidden from it: sets the reader's end_offset, if there is a record. */
static int find_zip_end_record(struct pass *pass, struct error *err)
{
    static const char SIGNATURE[] = "PK\5\6", LOCATOR_SIGNATURE[] = "PK\6\7";
    constexpr size_t ZIP64_LOCATOR_LENGTH = 20;
    constexpr size_t ZIP64_END_RECORD_LENGTH = 56;
    static_assert(sizeof pass->scratch >= ZIP_END_RECORD_LENGTH + UINT16_MAX);
    struct blob_size size;
    int rc = blob_measure(pass->reader.blob, &size, err);
    if (rc != 0)
        return rc;
    size_t tail_length = MIN(size.good, ZIP_END_RECORD_LENGTH + UINT16_MAX);
    uint64_t tail_offset = size.good - tail_length;
    rc = blob_read_exactly(pass->reader.blob, pass->name, tail_offset, pass->scratch, tail_length, err);
    for (size_t end = tail_length; rc == 0 && end >= ZIP_END_RECORD_LENGTH; end--) {
        const uint8_t *record = pass->scratch + end - ZIP_END_RECORD_LENGTH;
        if (memcmp(record, SIGNATURE, strlen(SIGNATURE)) != 0)
            continue;
        uint64_t directory_end = (uint64_t)load_le32(record + 16) + load_le32(record + 12);
        size_t comment_length = load_le16(record + 20);
        bool follows_locator =
            (size_t)(record - pass->scratch) >= ZIP64_LOCATOR_LENGTH &&
            memcmp(record - ZIP64_LOCATOR_LENGTH, LOCATOR_SIGNATURE, strlen(LOCATOR_SIGNATURE)) == 0 &&
            load_le64(record - ZIP64_LOCATOR_LENGTH + 8) + ZIP64_END_RECORD_LENGTH + ZIP64_LOCATOR_LENGTH +
                    ZIP_END_RECORD_LENGTH ==
                tail_offset + end;
        if (end + comment_length == tail_length || follows_locator ||
            directory_end + ZIP_END_RECORD_LENGTH == tail_offset + end) {
            pass->reader.end_offset = tail_offset + end;
            break;
        }
    }
    return rc == ERROR_DAMAGE ? 0 : rc;
}

static int read_zip(struct pass *pass, struct error *err)
{
    struct header_reader *reader = &pass->reader;
    int rc = find_zip_end_record(pass, err);
    /* An empty zip starts with its end record, which libarchive does not take for a central directory. */
    if (rc != 0 || reader->end_offset == ZIP_END_RECORD_LENGTH)
        return rc;
    if (header_reader_open(reader, archive_read_support_format_zip_seekable, nullptr) == ARCHIVE_OK)
        return take_members(pass, err);
    header_reader_close(reader);
    if (header_reader_open(reader, archive_read_support_format_zip_streamable, nullptr) != ARCHIVE_OK)
        return note_failure(pass, err);
    rc = take_members(pass, err);
    return rc != 0 ? rc
                   : note_damage(pass, pass->members_end, "the zip has no central directory, so members may be missing",
                                 err);
}

/* A checksum that fails does not say where. One that is missing, after a cut, says nothing against what is there. */
static int judge_whole(struct pass *pass, struct error *err)
{
    struct member_table *table = pass->table;
    struct blob_size size;
    int rc = blob_measure(pass->reader.blob, &size, err);
    if (rc != 0)
        return rc;
    table->size = table->sound = size.good;
    uint8_t byte;
    size_t got;
    if (!size.damaged || (rc = blob_read(pass->reader.blob, size.good, &byte, 1, &got, err)) != ERROR_DAMAGE)
        return rc;
    if (strstr(err->text, ": " CUT_PHRASE) == nullptr)
        table->sound = table->checks_frames ? stream_last_frame(pass->reader.stream) : 0;
    table->damage = nullptr;
    return member_table_note_damage(table, err->text, err);
}

int headers_read(enum packing format, const char *name, struct blob *blob, struct stream *stream,
                 struct member_table *table, struct error *err)
{
    struct pass *pass = calloc(1, sizeof *pass);
    if (pass == nullptr)
        return error_no_memory(err);
    pass->format = format;
    pass->name = name;
    pass->table = table;
    pass->reader.blob = blob;
    pass->reader.stream = stream;
    /* A name that libarchive cannot convert keeps its bytes in a tar, but is lost in a zip. One that it can convert
     * has its accents joined to their letters, which may make two names one. */
    pass->reader.locale = format == PACKING_TAR ? "C" : "C.UTF-8";
    int rc = format == PACKING_TAR ? read_tar(pass, err) : read_zip(pass, err);
    header_reader_close(&pass->reader);
    if (rc == 0 && pass->reader.failure != 0)
        rc = note_failure(pass, err);
    rc = rc != 0 ? rc : judge_whole(pass, err);
    free(pass);
    return rc;
}
