#include "cli/spelling.h"

#include "base/basics.h"

#include <string.h>

enum {
    LONGEST_WORD = 64
};

/* How many letters must be added, dropped or replaced. */
static size_t edit_distance(const char *word, size_t length, const char *name)
{
    size_t row[LONGEST_WORD + 1]; /* from each start of the word to the name so far */
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name != '\0'; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (word[i - 1] != *name), added_or_dropped = MIN(row[i], row[i - 1]) + 1;
            diagonal = row[i];
            row[i] = MIN(replaced, added_or_dropped);
        }
    }
    return row[length];
}

void spelling_consider(struct spelling *spelling, const char *name)
{
    if (spelling->length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(spelling->word, spelling->length, name);
    if (2 * distance <= MAX(spelling->length, strlen(name)) &&
        (spelling->nearest == nullptr || distance < spelling->distance)) {
        spelling->nearest = name;
        spelling->distance = distance;
    }
}
