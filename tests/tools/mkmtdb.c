/*
 * Writes experiment.mt and experiment.xml, of any size. Entry N is what `mkdata hpctrace N RECORDS` writes.
 *
 *   mkmtdb DIR RANKS THREADS RECORDS
 */
#include "experiment_xml.h"

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: mkmtdb DIR RANKS THREADS RECORDS");
    struct database db = database_arguments(argv + 1);
    write_experiment_xml(&db, "2.2");

    start_file(db.folder, "experiment.mt");
    put_big_endian((db.lines > db.threads ? HAS_RANKS : 0) | (db.threads > 1 ? HAS_THREADS : 0), 4);
    put_big_endian(db.lines, 4);
    uint64_t first = MEGATRACE_HEADER + MEGATRACE_ROW * db.lines;
    for (uint64_t line = 0; line < db.lines; line++)
        put_megatrace_row(line / db.threads, line % db.threads, first + line * (TRACE_HEADER + RECORD * db.records));
    for (uint64_t line = 0; line < db.lines; line++)
        put_hpctrace(line, db.records);
    put_big_endian(MEGATRACE_MARKER, 8);
    return finish_output();
}
