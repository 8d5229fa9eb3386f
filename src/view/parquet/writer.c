/* Field ids are those of parquet.thrift. */
#include "view/parquet/writer.h"

#include "base/bytes.h"
#include "view/parquet/thrift.h"

#include <xxhash.h>

/* A page and a row group each end at the first of two limits. They do not follow --memory, so that no file does. */
constexpr size_t MAX_PAGE_ROWS = 4096;
constexpr size_t MAX_PAGE_TEXT_SIZE = 256 * KIB;
constexpr size_t MAX_GROUP_ROWS = 30 * MAX_PAGE_ROWS;
constexpr size_t MAX_GROUP_SIZE = 2 * MIB;

/* With a power of two, the cells of one row would compete for one set of the CPU's cache. */
constexpr size_t COLUMN_STRIDE = MAX_PAGE_ROWS + 8;

static const char MAGIC[] = {'P', 'A', 'R', '1'};
static const char CREATOR[] = "tracemount version " TRACEMOUNT_VERSION;

struct parquet_writer {
    struct raw_block_writer file;
    struct raw_block_writer group_metadata; /* the footer's RowGroup structs, which grow with the file */
    struct block_list group_metadata_blocks;
    struct buffer metadata;
    struct page_encoder encoder;
    int64_t *cells; /* of the current page, by column */
    size_t page_row_count, page_text_size, group_count;
    uint64_t row_count; /* in finished groups */
    size_t column_count;
    struct column_chunk chunks[];
};

struct parquet_writer *parquet_writer_new(const struct parquet_column *columns, size_t column_count,
                                          struct block_store *store, struct block_list *blocks)
{
    struct parquet_writer *writer = calloc(1, sizeof *writer + column_count * sizeof *writer->chunks);
    if (writer == nullptr || (writer->cells = malloc(column_count * COLUMN_STRIDE * sizeof(int64_t))) == nullptr) {
        free(writer);
        return nullptr;
    }
    writer->file = (struct raw_block_writer){store, .blocks = blocks};
    writer->group_metadata = (struct raw_block_writer){store, .blocks = &writer->group_metadata_blocks};
    writer->column_count = column_count;
    for (size_t i = 0; i < column_count; i++)
        writer->chunks[i].column = &columns[i];
    return writer;
}

void parquet_writer_free(struct parquet_writer *writer)
{
    if (writer == nullptr)
        return;
    for (size_t i = 0; i < writer->column_count; i++)
        column_chunk_free(&writer->chunks[i]);
    block_list_free(writer->file.store, &writer->group_metadata_blocks);
    buffer_free(&writer->file.pending);
    buffer_free(&writer->group_metadata.pending);
    buffer_free(&writer->metadata);
    buffer_free(&writer->encoder.page);
    page_compressor_free(&writer->encoder.compressor);
    free(writer->cells);
    free(writer);
}

uint64_t parquet_writer_get_fingerprint(void)
{
    return XXH3_64bits_withSeed(CREATOR, sizeof CREATOR, page_compressor_get_fingerprint());
}

static int move_buffer(struct raw_block_writer *destination, struct buffer *source, struct error *err)
{
    int rc = source->failed ? error_no_memory(err) : raw_blocks_append(destination, source->data, source->length, err);
    source->length = 0;
    return rc;
}

static int begin_file(struct parquet_writer *writer, struct error *err)
{
    return writer->file.size == 0 ? raw_blocks_append(&writer->file, MAGIC, sizeof MAGIC, err) : 0;
}

static int flush_group(struct parquet_writer *writer, struct error *err)
{
    uint64_t row_count = writer->chunks[0].row_count, uncompressed_size = 0;
    struct thrift_struct group = {.out = &writer->metadata};
    thrift_begin_list(&group, 1, THRIFT_STRUCT, writer->column_count);
    int rc = begin_file(writer, err);
    for (struct column_chunk *chunk = writer->chunks; rc == 0 && chunk < writer->chunks + writer->column_count;
         chunk++) {
        if (!column_chunk_finish(chunk, &writer->encoder, writer->file.size, &writer->metadata))
            return error_no_memory(err);
        if ((rc = move_buffer(&writer->file, &chunk->dictionary_page, err)) == 0)
            rc = move_buffer(&writer->file, &chunk->data_pages, err);
        uncompressed_size += chunk->uncompressed_size;
        column_chunk_free(chunk);
    }
    thrift_add_i64(&group, 2, uncompressed_size);
    thrift_add_i64(&group, 3, row_count);
    thrift_end_struct(&group);
    writer->row_count += row_count;
    writer->group_count++;
    return rc != 0 ? rc : move_buffer(&writer->group_metadata, &writer->metadata, err);
}

static int flush_page(struct parquet_writer *writer, struct error *err)
{
    size_t group_size = 0;
    for (size_t i = 0; i < writer->column_count; i++) {
        struct column_chunk *chunk = &writer->chunks[i];
        if (!column_chunk_add_page(chunk, &writer->encoder, writer->cells + i * COLUMN_STRIDE, writer->page_row_count))
            return error_no_memory(err);
        group_size += chunk->data_pages.length + dictionary_get_size(&chunk->dictionary);
    }
    writer->page_row_count = writer->page_text_size = 0;
    return writer->chunks[0].row_count >= MAX_GROUP_ROWS || group_size >= MAX_GROUP_SIZE ? flush_group(writer, err) : 0;
}

int64_t parquet_writer_add_text(struct parquet_writer *writer, size_t column, const void *text, size_t length)
{
    struct buffer *texts = &writer->chunks[column].texts;
    uint8_t *destination = buffer_room(texts, sizeof(uint32_t) + length);
    if (destination != nullptr) {
        store_le32(destination, (uint32_t)length);
        memcpy(destination + sizeof(uint32_t), text, length);
        texts->length += sizeof(uint32_t) + length;
    }
    writer->page_text_size += sizeof(uint32_t) + length;
    return 0;
}

int parquet_writer_add_row(struct parquet_writer *writer, const int64_t *cells, struct error *err)
{
    int64_t *row = writer->cells + writer->page_row_count++;
    for (size_t i = 0, count = writer->column_count; i < count; i++)
        row[i * COLUMN_STRIDE] = cells[i];
    return writer->page_row_count == MAX_PAGE_ROWS || writer->page_text_size >= MAX_PAGE_TEXT_SIZE
               ? flush_page(writer, err)
               : 0;
}

static void add_schema(const struct parquet_writer *writer, struct thrift_struct *footer)
{
    thrift_begin_list(footer, 2, THRIFT_STRUCT, writer->column_count + 1);
    struct thrift_struct root = {.out = footer->out};
    thrift_add_binary(&root, 4, "schema", strlen("schema"));
    thrift_add_i32(&root, 5, writer->column_count);
    thrift_end_struct(&root);
    for (size_t i = 0; i < writer->column_count; i++)
        parquet_column_describe(writer->chunks[i].column, footer->out);
}

/* Without these, readers ignore the statistics. */
static void add_column_orders(const struct parquet_writer *writer, struct thrift_struct *footer)
{
    thrift_begin_list(footer, 7, THRIFT_STRUCT, writer->column_count);
    for (size_t i = 0; i < writer->column_count; i++) {
        struct thrift_struct order = {.out = footer->out}, type_order = thrift_begin_struct(&order, 1);
        thrift_end_struct(&type_order);
        thrift_end_struct(&order);
    }
}

static int copy_group_metadata(struct parquet_writer *writer, struct error *err)
{
    uint8_t bytes[16 * KIB];
    int rc = raw_blocks_flush(&writer->group_metadata, err);
    for (uint64_t offset = 0; rc == 0 && offset < writer->group_metadata.size; offset += sizeof bytes) {
        size_t got = 0;
        rc =
            raw_blocks_read(writer->file.store, &writer->group_metadata_blocks, offset, bytes, sizeof bytes, &got, err);
        rc = rc != 0 ? rc : raw_blocks_append(&writer->file, bytes, got, err);
    }
    return rc;
}

static int write_footer(struct parquet_writer *writer, struct error *err)
{
    uint64_t start = writer->file.size;
    struct thrift_struct footer = {.out = &writer->metadata};
    thrift_add_i32(&footer, 1, 2); /* version */
    add_schema(writer, &footer);
    thrift_add_i64(&footer, 3, writer->row_count);
    thrift_begin_list(&footer, 4, THRIFT_STRUCT, writer->group_count);
    int rc = move_buffer(&writer->file, &writer->metadata, err);
    if (rc != 0 || (rc = copy_group_metadata(writer, err)) != 0)
        return rc;
    thrift_add_binary(&footer, 6, CREATOR, strlen(CREATOR));
    add_column_orders(writer, &footer);
    thrift_end_struct(&footer);
    uint8_t footer_size[sizeof(uint32_t)];
    store_le32(footer_size, (uint32_t)(writer->file.size + writer->metadata.length - start));
    buffer_append(&writer->metadata, footer_size, sizeof footer_size);
    buffer_append(&writer->metadata, MAGIC, sizeof MAGIC);
    return move_buffer(&writer->file, &writer->metadata, err);
}

int parquet_writer_finish(struct parquet_writer *writer, uint64_t *file_size, struct error *err)
{
    int rc = writer->page_row_count > 0 ? flush_page(writer, err) : 0;
    if (rc == 0)
        rc = writer->chunks[0].row_count > 0 ? flush_group(writer, err) : begin_file(writer, err);
    if (rc != 0 || (rc = write_footer(writer, err)) != 0)
        return rc;
    *file_size = writer->file.size;
    return raw_blocks_flush(&writer->file, err);
}
