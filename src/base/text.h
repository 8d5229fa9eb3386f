/* Names and escaping: text from a trace stays text wherever it is written. */
#pragma once

#include "base/buffer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Appends `text` with backslashes, control characters, Unicode's line separators and bidirectional controls, and bytes
 * that are not UTF-8 escaped as in C. The result is valid UTF-8 with no tab or newline, so it is safe in a table, in a
 * log and on a terminal. */
void text_escape(struct buffer *out, const void *text, size_t length);
void text_escape_string(struct buffer *out, const char *text);

/* For the start of a table's field: also escapes a first =, +, - or @, which a spreadsheet takes for a formula, and a
 * first ", which a CSV reader takes for quoting. */
void text_escape_field(struct buffer *out, const char *text);

/* The inside of a JSON string, where a byte that is not UTF-8 is taken as Latin-1. */
void text_escape_json(struct buffer *out, const void *text, size_t length);

/* Appends `text` as it is, but for bytes that are not UTF-8, C1 controls, U+FFFE and U+FFFF, which become \xHH. */
void text_repair_utf8(struct buffer *out, const void *text, size_t length);

/* The number of bytes before the first that text_repair_utf8() would replace. */
size_t text_count_utf8_prefix(const void *text, size_t length);

/* As text_escape(), and then safe in XML. */
void text_escape_xml(struct buffer *out, const void *text, size_t length);

/* With no more digits than it takes to read the same value back. */
void text_append_real(struct buffer *out, double value, bool is_single);

/* Whether all bytes are printable ASCII or white space, after any byte order mark. */
bool text_is_plain(const void *text, size_t length);

static inline bool text_is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Ignores letter case. */
bool text_ends_with(const char *text, const char *suffix);

/* Orders runs of digits by their value, so "rank7" comes before "rank10" and equals "rank007". */
int text_compare_natural(const char *a, const char *b);

/* Parses exactly `length` digits of base 10 or 16. False if there are none, or others, or too many. */
bool text_parse_u32(const char *digits, size_t length, unsigned base, uint32_t *value);

/* A hash of a file name, or of a part of one, that ignores letter case. */
uint64_t text_hash_folded(const char *name, size_t length);

/* A name up to any "(", in lower case and with no gaps: "MPI_Allreduce" and "gloo:all_reduce" both hold "allreduce". */
void text_squeeze(const char *name, char *letters, size_t size);
