/*
 * Reads OTF events files end to end on standard input, and prints each process's record count and checksum. The time
 * of a record counts as part of it; the way in which time and process lines state it does not.
 */
#include "sums.h"

int main(void)
{
    uint64_t process = UINT64_MAX;
    unsigned char record[4096] = {0};
    char *line = (char *)record + 8;
    while (fgets(line, sizeof record - 8, stdin) != nullptr) {
        if (line[0] == '*')
            process = strtoull(line + 1, nullptr, 16);
        else if ((line[0] >= '0' && line[0] <= '9') || (line[0] >= 'a' && line[0] <= 'f'))
            store(record, strtoull(line, nullptr, 16), 8, BIG);
        else if (line[0] != '\n')
            add_to_sum(process, record, 8 + strlen(line));
    }
    if (ferror(stdin))
        err(1, "read");
    print_sums();
    return finish_output();
}
