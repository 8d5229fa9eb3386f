/* The members of an archive as source files. Each stands for a part of the archive as that was pinned. */
#pragma once

#include "source/archive/table.h"
#include "source/catalog.h"

struct zipped_file;

/* What the members of one archive share. */
struct members {
    struct catalog *catalog; /* holds them */
    struct source_identity archive;
    struct blob *bytes;    /* of the archive, decompressed */
    struct stream *stream; /* the same, if that is one; otherwise nullptr */
    uint64_t size, sound;  /* as in the table */
    struct recipe unzipping;
    ARRAY(struct zipped_file *) zipped;
    bool has_private_file; /* see struct framing */
};

/* For struct member_maker, with a struct members that is filled in up to its recipe. */
struct source_file *members_make_file(void *context, const struct member *member, const char *path);
