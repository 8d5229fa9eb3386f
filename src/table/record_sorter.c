/* A record is cut into fragments of one size, whose sequence numbers keep them together. */
#include "table/record_sorter.h"

constexpr size_t FRAGMENT_CAPACITY = 78;

struct fragment {
    uint64_t key, sequence;
    uint8_t length;
    bool is_last;
    uint8_t bytes[FRAGMENT_CAPACITY];
};

struct record_sorter record_sorter_make(struct block_store *store)
{
    return (struct record_sorter){.fragments = EXTERNAL_SORTER(store, struct fragment, 2)};
}

int record_sorter_add(struct record_sorter *sorter, uint64_t key, const struct buffer *record, struct error *err)
{
    int rc = record->failed ? error_no_memory(err) : 0;
    for (size_t offset = 0; rc == 0 && offset < MAX(record->length, 1U); offset += FRAGMENT_CAPACITY) {
        size_t length = MIN(record->length - offset, FRAGMENT_CAPACITY);
        struct fragment fragment = {key, sorter->fragment_count++, (uint8_t)length,
                                    .is_last = offset + length == record->length};
        if (length > 0)
            memcpy(fragment.bytes, record->data + offset, length);
        rc = external_sorter_add(&sorter->fragments, &fragment, err);
    }
    return rc;
}

int record_sorter_finish(struct record_sorter *sorter, struct error *err)
{
    return external_sorter_finish(&sorter->fragments, err);
}

bool record_sorter_peek_key(const struct record_sorter *sorter, uint64_t *key)
{
    const struct fragment *fragment = external_sorter_peek(&sorter->fragments);
    if (fragment != nullptr)
        *key = fragment->key;
    return fragment != nullptr;
}

int record_sorter_pop(struct record_sorter *sorter, struct buffer *record, struct error *err)
{
    int rc = 0;
    record->length = 0;
    for (bool is_last = false; rc == 0 && !is_last; rc = external_sorter_pop(&sorter->fragments, err)) {
        const struct fragment *fragment = external_sorter_peek(&sorter->fragments);
        buffer_append(record, fragment->bytes, fragment->length);
        is_last = fragment->is_last;
    }
    return rc == 0 && record->failed ? error_no_memory(err) : rc;
}

void record_sorter_free(struct record_sorter *sorter)
{
    external_sorter_free(&sorter->fragments);
}
