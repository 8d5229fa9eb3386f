/* Random content, codec, layout, budgets and threads; then concurrent reads, each compared with the plain bytes. */
#include "../support.h"

#include <criterion/parameterized.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FILES = 3,
    READERS = 4,
    READS = 25,
    SEEDS = 24
};
static const size_t LONGEST_READ = 700 * KIB;

struct reader {
    pthread_t thread;
    struct tracemount *trace;
    const struct buffer *plain;
    uint64_t seed;
    int wrong;
};

static bool reads_right(struct reader *reader, uint8_t *bytes)
{
    uint64_t *seed = &reader->seed, file = random_below(seed, FILES);
    const struct buffer *plain = &reader->plain[file];
    char path[32];
    snprintf(path, sizeof path, "files/%" PRIu64, file);
    struct tracemount_stat status;
    if (random_below(seed, 3) == 0)
        return tracemount_stat(reader->trace, path, &status, nullptr) == 0 && status.size == plain->length &&
               !status.damaged;
    uint64_t offset = random_below(seed, plain->length + 2);
    for (uint64_t run = 1 + random_below(seed, 5); run > 0; run--) {
        size_t length = random_below(seed, LONGEST_READ), got;
        if (tracemount_read(reader->trace, path, offset, bytes, length, &got, nullptr) != 0 ||
            got != MIN(length, plain->length - MIN(plain->length, offset)) ||
            (got > 0 && memcmp(bytes, plain->data + offset, got) != 0))
            return false;
        offset += got;
    }
    return true;
}

static void *read_at_random(void *argument)
{
    struct reader *reader = argument;
    uint8_t *bytes = malloc(LONGEST_READ);
    for (int i = 0; i < READS; i++)
        reader->wrong += bytes == nullptr || !reads_right(reader, bytes);
    free(bytes);
    return nullptr;
}

static struct buffer write_random_file(uint64_t *seed, int number)
{
    static const size_t pieces[] = {997, 10240, 65280, MIB, 64 * MIB}, lengths[] = {100, 600 * KIB, 5 * MIB, 12 * MIB};
    enum form form;
    do
        form = random_below(seed, FORM_COUNT);
    while (form_suffix(form) == nullptr);
    size_t longest = lengths[random_below(seed, COUNT_OF(lengths))];
    bool is_slow = form == FORM_XZ || form == FORM_BZIP2;
    struct buffer plain = random_content(seed, random_below(seed, is_slow ? longest / 8 : longest));
    int level = (int)random_below(seed, 5);
    struct buffer packed = pack_pieces(&plain, form, level, pieces[random_below(seed, COUNT_OF(pieces))]);
    char path[32];
    snprintf(path, sizeof path, "trace/%d.%s", number, form_suffix(form));
    write_file(path, packed.data, packed.length);
    buffer_free(&packed);
    return plain;
}

ParameterizedTestParameters(property, concurrent_reads_match)
{
    static uint64_t seeds[SEEDS];
    const char *first = getenv("TRACEMOUNT_SEED");
    for (int i = 0; i < SEEDS; i++)
        seeds[i] = (first != nullptr ? strtoull(first, nullptr, 10) : 1) + (uint64_t)i;
    return cr_make_param_array(uint64_t, seeds, SEEDS);
}

ParameterizedTest(const uint64_t *first_seed, property, concurrent_reads_match, .init = scratch_enter,
                  .fini = scratch_leave)
{
    uint64_t seed = *first_seed * UINT64_C(0x9e3779b97f4a7c15);
    struct buffer plain[FILES];
    for (int number = 0; number < FILES; number++)
        plain[number] = write_random_file(&seed, number);
    /* The second time, with the index of the first. */
    for (int time = 0; time < 2; time++) {
        struct tracemount_options options = {.max_open = 1 + (unsigned)random_below(&seed, 3)};
        options.threads = 1 + (unsigned)random_below(&seed, 4);
        options.memory = MIB << random_below(&seed, 7);
        struct tracemount *trace = open_trace(options);
        struct reader readers[READERS];
        for (int i = 0; i < READERS; i++) {
            readers[i] = (struct reader){.trace = trace, .plain = plain, .seed = random_below(&seed, UINT32_MAX)};
            cr_assert_eq(pthread_create(&readers[i].thread, nullptr, read_at_random, &readers[i]), 0);
        }
        for (int i = 0; i < READERS; i++) {
            pthread_join(readers[i].thread, nullptr);
            cr_expect_eq(readers[i].wrong, 0, "TRACEMOUNT_SEED=%" PRIu64, *first_seed);
        }
        tracemount_close(trace);
    }
    for (int number = 0; number < FILES; number++)
        buffer_free(&plain[number]);
}
