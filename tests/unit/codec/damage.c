/* A file of two pieces in each form, cut at every length and with every bit flipped. */
#include "../support.h"

#include <criterion/parameterized.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PIECE = 48,
    LONGEST_PACKED = 256
};
static const char TEXT[] = "3e8\n*1\nE1\n3e9\n*1\nE2\n3ea\n*1\nS2L40T5C0\n3eb\n*1\nL22\n"
                           "3ec\n*1\nE2\n3ed\n*1\nL2\n3ee\n*1\nL1\n";

struct outcome {
    int code;
    size_t length;
    uint8_t bytes[sizeof TEXT];
};

static struct buffer pack_start(enum form form, size_t length)
{
    if (form_suffix(form) == nullptr)
        cr_skip_test("not built in");
    return pack_pieces(&(struct buffer){.data = (uint8_t *)TEXT, .length = length}, form, 1, PIECE);
}

static void write_variant(enum form form, size_t number, const uint8_t *bytes, size_t length)
{
    char path[64];
    snprintf(path, sizeof path, "trace/%zu.%s", number, form_suffix(form));
    write_file(path, bytes, length);
}

static void expect_offset_in_file(struct tracemount *trace, const char *path, uint64_t good_bytes)
{
    struct tracemount_error error;
    uint8_t byte;
    size_t got;
    const char *offset = tracemount_read(trace, path, good_bytes, &byte, 1, &got, &error) == TRACEMOUNT_DAMAGED
                             ? strstr(error.text, "byte ")
                             : nullptr;
    if (offset == nullptr || strtoull(offset + strlen("byte "), nullptr, 10) > LONGEST_PACKED)
        cr_expect_fail("%s: no offset in the file is named", path);
}

static struct outcome read_variant(struct tracemount *trace, size_t number)
{
    char path[64];
    snprintf(path, sizeof path, "files/%zu", number);
    static struct buffer all;
    struct outcome outcome = {.code = read_whole(trace, path, &all)};
    if (outcome.code == TRACEMOUNT_DAMAGED)
        expect_offset_in_file(trace, path, all.length);
    outcome.length = MIN(all.length, sizeof outcome.bytes);
    memcpy(outcome.bytes, all.data, outcome.length);
    return outcome;
}

static bool is_start_of_text(const struct outcome *outcome, size_t length)
{
    return outcome->length == length && memcmp(outcome->bytes, TEXT, length) == 0;
}

/* Reads each variant twice, then twice more with the index, and expects the same each time. */
static struct outcome *read_variants(size_t count)
{
    struct outcome *outcomes = calloc(count + 1, sizeof *outcomes);
    for (int opening = 0; opening < 2; opening++) {
        struct tracemount *trace = open_trace((struct tracemount_options){0});
        for (size_t read = 0; read < 2 * count; read++) {
            struct outcome now = read_variant(trace, read / 2), *first = &outcomes[read / 2];
            if (opening == 0 && read % 2 == 0)
                *first = now;
            if (now.code != first->code || now.length != first->length ||
                memcmp(now.bytes, first->bytes, now.length) != 0)
                cr_expect_fail("variant %zu, opening %d: code %d after %zu bytes, but at first %d after %zu", read / 2,
                               opening, now.code, now.length, first->code, first->length);
        }
        tracemount_close(trace);
    }
    return outcomes;
}

static struct criterion_test_params every_form(void)
{
    static enum form forms[FORM_COUNT];
    for (int form = 0; form < FORM_COUNT; form++)
        forms[form] = form;
    return cr_make_param_array(enum form, forms, FORM_COUNT);
}

TestSuite(damage, .init = scratch_enter, .fini = scratch_leave, .timeout = 100);

ParameterizedTestParameters(damage, a_cut_is_noticed_unless_it_leaves_a_valid_file)
{
    return every_form();
}

ParameterizedTest(const enum form *form, damage, a_cut_is_noticed_unless_it_leaves_a_valid_file)
{
    struct buffer packed = pack_start(*form, strlen(TEXT));
    /* Finished zlib, cut after a flush, is what OTF writes. */
    struct buffer first_piece = pack_start(*form == FORM_ZLIB ? FORM_OTF : *form, PIECE);
    for (size_t length = 0; length <= packed.length; length++)
        write_variant(*form, length, packed.data, length);
    struct outcome *outcomes = read_variants(packed.length + 1);
    for (size_t length = 0; length <= packed.length; length++) {
        const struct outcome *outcome = &outcomes[length];
        if (length == packed.length || length == first_piece.length)
            cr_expect(outcome->code == 0 && is_start_of_text(outcome, length == packed.length ? strlen(TEXT) : PIECE),
                      "form %d is not whole at %zu bytes", *form, length);
        else if (length > 0 || strcmp(form_suffix(*form), "z") != 0) /* OTF writes an empty stream as an empty file */
            cr_expect(outcome->code == TRACEMOUNT_DAMAGED && is_start_of_text(outcome, outcome->length),
                      "form %d, cut to %zu of %zu: code %d after %zu bytes", *form, length, packed.length,
                      outcome->code, outcome->length);
    }
    free(outcomes);
    buffer_free(&first_piece);
    buffer_free(&packed);
}

ParameterizedTestParameters(damage, a_flipped_bit_is_noticed_or_harmless_where_there_is_a_checksum)
{
    return every_form();
}

ParameterizedTest(const enum form *form, damage, a_flipped_bit_is_noticed_or_harmless_where_there_is_a_checksum)
{
    struct buffer packed = pack_start(*form, strlen(TEXT));
    size_t bits = 8 * packed.length;
    for (size_t bit = 0; bit < bits; bit++) {
        packed.data[bit / 8] ^= 1 << bit % 8;
        write_variant(*form, bit, packed.data, packed.length);
        packed.data[bit / 8] ^= 1 << bit % 8;
    }
    struct outcome *outcomes = read_variants(bits);
    bool has_checksum = *form != FORM_OTF && *form != FORM_SYNC_FLUSHED;
    for (size_t bit = 0; bit < bits && has_checksum; bit++)
        if (outcomes[bit].code == 0 && !is_start_of_text(&outcomes[bit], strlen(TEXT)))
            cr_expect_fail("form %d, bit %zu of byte %zu of %zu: %zu wrong bytes read cleanly", *form, bit % 8, bit / 8,
                           packed.length, outcomes[bit].length);
    free(outcomes);
    buffer_free(&packed);
}
