/*
 * Writes trace.db, profile.db and meta.db of version 4.0; with a last argument of 1, the interim 1.0 and its XML.
 * Profile N + 1 has the samples of `mkdata hpctrace N RECORDS`. The table lists the lines backwards, and they have
 * gaps.
 *
 *   mktracedb DIR RANKS THREADS RECORDS [1]
 */
#include "experiment_xml.h"

enum {
    NODE = 1,
    RANK,
    THREAD,
    KINDS = 8,
    GAP = 4,
    TUPLE_LENGTH = 3
};

/* meta.db, in file order. */
enum {
    NAME = 16,
    FUNCTION = 40,
    CONTEXT = 40,
    FUNCTIONS = 1 + PHASES + KERNELS,
    KIND_SECTION = 144,
    KIND_POINTERS = KIND_SECTION + 16,
    KIND_NAMES = KIND_POINTERS + 8 * KINDS,
    ENTRY_NAME = KIND_NAMES + NAME * KINDS,
    FUNCTION_NAMES = ENTRY_NAME + NAME,
    FUNCTION_TABLE = FUNCTION_NAMES + NAME * FUNCTIONS,
    TREE_SECTION = FUNCTION_TABLE + FUNCTION * FUNCTIONS,
    ENTRY_POINT = TREE_SECTION + 16,
    CONTEXTS = ENTRY_POINT + 32,
    TREE_END = CONTEXTS + CONTEXT * FUNCTIONS
};

static void put_word(uint64_t value)
{
    put_number(value, 8, LITTLE);
}

static void put_zeros(size_t count)
{
    static const char zeros[KIND_SECTION];
    put_bytes(zeros, count);
}

static void start_version_4(const struct database *db, const char *name, const char *tag)
{
    start_file(db->folder, name);
    put_string("HPCTOOLKIT");
    put_string(tag);
    put_number(4, 2, LITTLE);
}

static void put_section(uint64_t start, uint64_t end)
{
    put_word(end - start);
    put_word(start);
}

static void put_table_head(uint64_t table, uint64_t count, uint64_t stride)
{
    put_word(table);
    put_word(count | stride << 32);
}

static void put_lines(const struct database *db, enum byte_order order)
{
    for (uint64_t line = 0; line < db->lines; line++) {
        put_samples(line, db->records, order);
        put_zeros(GAP);
    }
}

static void put_extent(const struct database *db, uint64_t data, uint64_t line, enum byte_order order)
{
    uint64_t start = data + line * (RECORD * db->records + GAP);
    put_number(start, 8, order);
    put_number(start + RECORD * db->records, 8, order);
}

static uint64_t logical_id(const struct database *db, uint64_t line, unsigned kind)
{
    if (kind == NODE)
        return 0;
    return kind == RANK ? line / db->threads : line % db->threads;
}

static void write_traces(const struct database *db)
{
    uint64_t data = 64 + 24 * db->lines;
    start_version_4(db, "trace.db", "trce");
    put_section(32, data);
    put_table_head(64, db->lines, 24);
    put_word(FIRST_TIME);
    put_word(latest_time(db));
    for (uint64_t line = db->lines; line-- > 0;) {
        put_word(line + 1);
        put_extent(db, data, line, LITTLE);
    }
    put_lines(db, LITTLE);
    put_string("trace.db");
}

static void write_profiles(const struct database *db)
{
    uint64_t tuples = 64 + 48 * (db->lines + 1);
    uint64_t tuple_size = 8 + 16 * TUPLE_LENGTH;
    start_version_4(db, "profile.db", "prof");
    put_section(48, tuples);
    put_section(tuples, tuples + tuple_size * db->lines);
    put_table_head(64, db->lines + 1, 48);
    put_zeros(48);
    for (uint64_t line = 0; line < db->lines; line++) {
        put_zeros(32);
        put_word(tuples + tuple_size * line);
        put_zeros(8);
    }
    for (uint64_t line = 0; line < db->lines; line++) {
        put_word(TUPLE_LENGTH);
        for (unsigned kind = NODE; kind <= THREAD; kind++) {
            put_word(kind | logical_id(db, line, kind) << 32);
            put_word(0xa8c01a67);
        }
    }
    put_string("_prof.db");
}

static void put_name(const char *text)
{
    put_string(text);
    put_zeros(NAME - strlen(text));
}

/* Functions and their contexts are both numbered main, phases, kernels. */
static void put_context(unsigned function, unsigned id, unsigned first_child, unsigned children)
{
    static const unsigned char a_called_function[] = {1, 1, 0, 1};
    put_word(CONTEXT * children);
    put_word(children > 0 ? CONTEXTS + CONTEXT * first_child : 0);
    put_number(id, 4, LITTLE);
    put_bytes(a_called_function, sizeof a_called_function);
    put_zeros(8);
    put_word(FUNCTION_TABLE + FUNCTION * function);
}

static void put_functions(void)
{
    char name[NAME];
    put_name("main");
    for (unsigned i = 0; i < PHASES + KERNELS; i++) {
        (void)snprintf(name, sizeof name, i < PHASES ? "phase_%u" : "kernel_%02u", i < PHASES ? i : i - PHASES);
        put_name(name);
    }
    for (unsigned function = 0; function < FUNCTIONS; function++) {
        put_word(FUNCTION_NAMES + NAME * function);
        put_zeros(FUNCTION - 8);
    }
}

static void put_tree(void)
{
    put_word(ENTRY_POINT);
    put_word(1 | 32 << 16);
    put_section(CONTEXTS, CONTEXTS + CONTEXT);
    put_word(2 | 1ULL << 32);
    put_word(ENTRY_NAME);
    put_context(0, 4, 1, PHASES);
    for (unsigned phase = 0; phase < PHASES; phase++)
        put_context(1 + phase, 6 + 2 * phase, 1 + PHASES + phase * KERNELS_PER_PHASE, KERNELS_PER_PHASE);
    for (unsigned kernel = 0; kernel < KERNELS; kernel++)
        put_context(1 + PHASES + kernel, kernel_id(kernel), 0, 0);
}

static void write_meta(const struct database *db)
{
    static const char *const kinds[KINDS] = {"SUMMARY",   "NODE",       "RANK",      "THREAD",
                                             "GPUDEVICE", "GPUCONTEXT", "GPUSTREAM", "CORE"};
    start_version_4(db, "meta.db", "meta");
    put_section(0, 0);
    put_section(KIND_SECTION, ENTRY_NAME);
    put_section(0, 0);
    put_section(TREE_SECTION, TREE_END);
    put_zeros(KIND_SECTION - 80);
    put_table_head(KIND_POINTERS, KINDS, 0);
    for (unsigned kind = 0; kind < KINDS; kind++)
        put_word(KIND_NAMES + NAME * kind);
    for (unsigned kind = 0; kind < KINDS; kind++)
        put_name(kinds[kind]);
    put_name("main thread");
    put_functions();
    put_tree();
    put_string("_meta.db");
}

/* Returns where the table ends. */
static uint64_t start_version_1(const struct database *db, const char *name, const char *magic, uint64_t rows,
                                uint64_t stride)
{
    start_file(db->folder, name);
    put_string(magic);
    put_big_endian(0x0100, 2);
    put_big_endian(rows, 4);
    put_big_endian(1, 2);
    put_big_endian(rows * stride, 8);
    put_big_endian(40, 8);
    return 40 + rows * stride;
}

static void write_interim(const struct database *db)
{
    uint64_t data = start_version_1(db, "trace.db", "HPCPROF-tracedb_", db->lines, 22);
    for (uint64_t line = db->lines; line-- > 0;) {
        put_big_endian((line + 1) << 16, 6);
        put_extent(db, data, line, BIG);
    }
    put_lines(db, BIG);

    uint64_t summary = start_version_1(db, "profile.db", "HPCPROF-profdb__", db->lines + 1, 52);
    for (uint64_t profile = 0; profile <= db->lines; profile++) {
        put_big_endian(profile == 0 ? summary : summary + 20 + (profile - 1) * (2 + 18 * TUPLE_LENGTH), 8);
        put_zeros(44);
    }
    put_big_endian(1, 2);
    put_zeros(18);
    for (uint64_t line = 0; line < db->lines; line++) {
        put_big_endian(TUPLE_LENGTH, 2);
        for (unsigned kind = NODE; kind <= THREAD; kind++) {
            put_big_endian(0x4000 | kind, 2);
            put_big_endian(0xa8c01a67, 8);
            put_big_endian(logical_id(db, line, kind), 8);
        }
    }
    write_experiment_xml(db, "4.0");
}

int main(int argc, char **argv)
{
    if (argc != 5 && (argc != 6 || strcmp(argv[5], "1") != 0))
        errx(2, "usage: mktracedb DIR RANKS THREADS RECORDS [1]");
    struct database db = database_arguments(argv + 1);
    if (argc == 6) {
        write_interim(&db);
    } else {
        write_traces(&db);
        write_profiles(&db);
        write_meta(&db);
    }
    return finish_output();
}
