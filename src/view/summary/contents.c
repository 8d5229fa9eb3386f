/* summary/overview.txt of a source with no views: what is there, from the names alone. */
#include "base/human_format.h"
#include "base/text.h"
#include "format/places.h"
#include "view/summary/writers.h"

static uint64_t count_ranks(const struct ranks *ranks)
{
    uint64_t count = 0;
    const struct rank *before = nullptr;
    ARRAY_EACH(rank, &ranks->all) {
        if (rank_is_numbered(rank)) {
            count += before == nullptr || before->rank != rank->rank;
            before = rank;
        }
    }
    return count;
}

static void list_runs(const struct places *places, struct buffer *out)
{
    buffer_append_string(out, "There are no ranks and no views, because this folder holds several runs.\n"
                              "For those, choose one with --trace PATH:\n");
    ARRAY_EACH(place, &places->all) {
        buffer_append_string(out, "  ");
        text_escape_string(out, place->path);
        buffer_append_string(out, "\n");
    }
}

int contents_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct trace *trace = tables->analysis->filter->trace;
    struct buffer *out = &writer->text;
    int rc = trace_find_ranks(trace, err);
    if (rc != 0)
        return rc;
    uint64_t files = 0, compressed = 0, ranks = count_ranks(&trace->ranks);
    CATALOG_EACH(number, &trace->catalog) {
        files += catalog_entry(&trace->catalog, number)->file != nullptr;
        compressed += catalog_entry(&trace->catalog, number)->compressed;
    }
    buffer_printf(out, "%s source: %s (%s compressed), %s\n\n", trace->format->name, format_count(files, "file").text,
                  format_count(compressed, nullptr).text, format_count(ranks, "rank").text);
    if (trace->holds_several_runs)
        list_runs(trace->places, out);
    else
        buffer_append_string(out, "There are no views, because tracemount does not know these files' records.\n");
    if (ranks == 0 && files > 0 && trace->format->takes_rank_pattern && !trace->holds_several_runs)
        buffer_append_string(out, "If the files' paths hold their ranks, --rank-pattern can say where.\n");
    buffer_printf(out, "\nNext: tracemount SOURCE mnt, then read the files, decompressed, in mnt/files%s.\n",
                  ranks > 0 ? "\nor by rank in mnt/ranks" : "");
    return 0;
}
