/* One file of the source: its stored bytes, and a stamp that stands for them. Where they are kept is known only within
 * this folder. A file is pinned as it is when first used: it may grow, but once its bytes have changed every read fails
 * with EIO. Thread-safe. */
#pragma once

#include "io/blob.h"

struct source_identity {
    uint64_t size; /* what it takes up in the source */
    int64_t modified;
    uint64_t stamp; /* the same on every node and in every mount, until the file changes; never 0 */
};

struct source_file;

struct source_file_type {
    struct blob *(*blob)(struct source_file *file);
    int (*pin)(struct source_file *file, struct error *err);
    bool (*identity_at_hand)(const struct source_file *file, struct source_identity *identity);
    int (*get_size)(struct source_file *file, uint64_t *size, struct error *err); /* nullptr if pinning is free */
    bool is_zipped; /* its blob is a stream, which a pass checks and gives checkpoints */
    bool is_flawed; /* it ends in damage, because its archive does */
};

struct source_file {
    const struct source_file_type *type;
};

/* The bytes as they are stored, or as unpacking would store them, compressed or not. */
static inline struct blob *source_file_blob(struct source_file *file)
{
    return file->type->blob(file);
}

/* False if the file is not yet pinned. Never waits. */
static inline bool source_file_identity_at_hand(const struct source_file *file, struct source_identity *identity)
{
    return file->type->identity_at_hand(file, identity);
}

/* Pins the file. *identity is untouched after a failure. */
[[nodiscard]] static inline int source_file_identify(struct source_file *file, struct source_identity *identity,
                                                     struct error *err)
{
    int rc = file->type->pin != nullptr ? file->type->pin(file, err) : 0;
    if (rc == 0)
        source_file_identity_at_hand(file, identity);
    return rc;
}

/* The present size of its identity, without pinning the file, which would open and read it. */
[[nodiscard]] static inline int source_file_get_size(struct source_file *file, uint64_t *size, struct error *err)
{
    if (file->type->get_size != nullptr)
        return file->type->get_size(file, size, err);
    struct source_identity identity = {};
    int rc = source_file_identify(file, &identity, err);
    *size = identity.size;
    return rc;
}
