/* An I/O error while an archive's headers are read must fail the listing, and never be recorded as damage. */
#include "../support.h"
#include "source/archive/headers.h"

#include <archive.h>
#include <archive_entry.h>

struct failing_blob {
    struct blob blob;
    struct constant content;
    size_t read_count, failing_read;
};

static int measure_content(struct blob *blob, struct blob_size *size, struct error *err)
{
    return blob_measure(&CONTAINER_OF(blob, struct failing_blob, blob)->content.blob, size, err);
}

static int read_or_fail(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    struct failing_blob *self = CONTAINER_OF(blob, struct failing_blob, blob);
    return self->read_count++ == self->failing_read ? error_set(err, EIO, "injected")
                                                    : blob_read(&self->content.blob, offset, bytes, length, got, err);
}

static struct buffer write_archive(enum packing format, size_t member_count)
{
    struct buffer bytes = {};
    struct archive *writer = archive_write_new();
    (format == PACKING_TAR ? archive_write_set_format_ustar : archive_write_set_format_zip)(writer);
    archive_write_set_bytes_in_last_block(writer, 1);
    cr_assert_eq(archive_write_open_memory(writer, buffer_room(&bytes, 64 * KIB), 64 * KIB, &bytes.length), ARCHIVE_OK);
    for (size_t i = 0; i < member_count; i++) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, (char[]){(char)('a' + i), '\0'});
        archive_entry_set_filetype(entry, AE_IFREG);
        archive_entry_set_size(entry, 1);
        cr_assert_eq(archive_write_header(writer, entry), ARCHIVE_OK);
        cr_assert_eq(archive_write_data(writer, "x", 1), 1);
        archive_entry_free(entry);
    }
    cr_assert_eq(archive_write_free(writer), ARCHIVE_OK);
    return bytes;
}

/* Fails each read in turn, until a listing ends before the failing one. */
static void check_every_read(enum packing format, size_t member_count, size_t trailing_length)
{
    static const struct blob_type type = {.measure = measure_content, .read = read_or_fail};
    struct buffer bytes = write_archive(format, member_count);
    for (size_t i = 0; i < trailing_length; i++)
        buffer_append(&bytes, "s", 1);
    struct failing_blob source = {.blob = {&type}};
    constant_init(&source.content, bytes.data, bytes.length);
    for (bool has_failed = true; has_failed; source.failing_read++) {
        struct member_table table = {};
        struct error err;
        source.read_count = 0;
        int rc = headers_read(format, "archive", &source.blob, nullptr, &table, &err);
        has_failed = source.read_count > source.failing_read;
        cr_expect_eq(rc, has_failed ? EIO : 0, "failing read %zu: code %d", source.failing_read, rc);
        cr_expect(has_failed || (table.damage == nullptr && table.members.count == member_count));
        member_table_free(&table);
    }
    cr_expect_gt(source.failing_read, 1);
    buffer_free(&bytes);
}

Test(archive_read_errors, tar_with_trailing_bytes)
{
    check_every_read(PACKING_TAR, 2, 1024);
}

Test(archive_read_errors, zip)
{
    check_every_read(PACKING_ZIP, 2, 0);
}

Test(archive_read_errors, empty_zip)
{
    check_every_read(PACKING_ZIP, 0, 0);
}
