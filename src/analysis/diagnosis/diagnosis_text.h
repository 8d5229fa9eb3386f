/* A diagnosis in sentences: who, in what, when, through whom, and at what cost. */
#pragma once

#include "analysis/diagnosis/blame.h"

/* Lists the suspects as for --ranks. */
void append_suspect_list(struct buffer *list, const struct evidence *evidence, const struct diagnosis *diagnosis);

/* The text is not escaped. */
void append_diagnosis_text(struct buffer *text, const struct evidence *evidence, const struct diagnosis *diagnosis,
                           const struct blame *blame);

/* Appends at most about `max_length` bytes of a string, and "..." if it is longer. */
void append_prefix(struct buffer *text, const char *string, size_t max_length);
