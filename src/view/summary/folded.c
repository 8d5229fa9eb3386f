/* summary/stacks.folded: each call path, and its exclusive nanoseconds. */
#include "analysis/run/call_paths.h"
#include "base/text.h"
#include "view/summary/writers.h"

/* A semicolon would end the frame, and a last word of digits would pass for a count. */
static void append_frame(struct buffer *path, const struct symbol *symbol)
{
    const char *name = symbol->escaped_name;
    size_t length = symbol->name_length, last_word = length;
    while (last_word > 0 && (text_is_digit(name[last_word - 1]) || name[last_word - 1] == '.'))
        last_word--;
    for (size_t i = 0; i < length; i++) {
        if (name[i] == ';')
            buffer_append_string(path, "\\x3b");
        else
            buffer_append(path, name[i] == ' ' && i + 1 == last_word ? "_" : &name[i], 1);
    }
    buffer_append_string(path, length == 0 ? "_" : "");
}

int folded_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &CALL_PATH_TABLE);
    struct buffer path = {0};
    size_t path_lengths[MAX_PATH_DEPTH + 1] = {}; /* by depth */
    int rc = 0;
    for (const struct call_path_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;) {
        path.length = path_lengths[row->depth - 1];
        buffer_append(&path, ";", row->depth > 1);
        append_frame(&path, symbols_get(reader.storage.symbols, row->name));
        path_lengths[row->depth] = path.length;
        if (path.failed) {
            rc = error_no_memory(err);
        } else if (row->time > 0) {
            buffer_append(&writer->text, path.data, path.length);
            buffer_printf(&writer->text, " %" PRIu64, row->time);
            rc = text_writer_end_line(writer, err);
        }
    }
    buffer_free(&path);
    return table_reader_close(&reader, rc, err);
}
