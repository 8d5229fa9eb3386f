/* The mounts that this process can see. Reading the table asks no daemon, so a dead or busy one does no harm. */
#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

/* The table writes a space, tab, newline or backslash as a backslash and three octal digits. */
static bool is_same_path(const char *listed, const char *path)
{
    for (; *listed != '\0' && *path != '\0'; path++) {
        char escaped[sizeof "\\000"];
        snprintf(escaped, sizeof escaped, "\\%03o", (unsigned char)*path);
        if (*listed == '\\' ? strncmp(listed, escaped, strlen(escaped)) != 0 : *listed != *path)
            return false;
        listed += *listed == '\\' ? strlen(escaped) : 1;
    }
    return *listed == *path;
}

/* A line is "ID PARENT MAJOR:MINOR ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS". */
static bool parse_line(char *line, const char **point, dev_t *trace)
{
    bool is_trace = strstr(line, " - " MOUNT_TYPE " ") != nullptr;
    char *fields[5], *colon;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if ((fields[i] = strsep(&line, " ")) == nullptr)
            return false;
    unsigned major = (unsigned)strtoul(fields[2], &colon, 10), minor = (unsigned)strtoul(colon + 1, nullptr, 10);
    *point = fields[4];
    *trace = is_trace ? makedev(major, minor) : 0;
    return true;
}

/* The device of the last mount at `point`, or with no point the last that has `device`. 0 unless that is a trace. */
static dev_t find_trace(const char *point, dev_t device)
{
    FILE *table = fopen("/proc/self/mountinfo", "re");
    if (table == nullptr)
        return 0;
    char *line = nullptr;
    const char *listed;
    dev_t found = 0, trace;
    for (size_t capacity = 0; getline(&line, &capacity, table) > 0;)
        if (parse_line(line, &listed, &trace) && (point != nullptr ? is_same_path(listed, point) : trace == device))
            found = trace;
    free(line);
    fclose(table);
    return found;
}

dev_t mount_table_trace_at(const char *real_path)
{
    return find_trace(real_path, 0);
}

bool mount_table_has(dev_t trace)
{
    return find_trace(nullptr, trace) != 0;
}
