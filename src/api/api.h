/* Shared by the files of the public library. */
#pragma once

#include "tree/tree.h"

/* The public handle is the tree itself, under a name that promises nothing about it. */
static inline struct tree *tree_of(struct tracemount *trace)
{
    return (struct tree *)trace;
}

/* Hands a failure over to the caller, and gives `rc`. */
int api_finish(int rc, const struct error *err, struct tracemount_error *error);
