/*
 * Lists FOLDER as "INODE NAME" lines, with the inode numbers of the listing itself.
 *
 *   listvia small FOLDER     through a buffer of 256 bytes
 *   listvia seekdir FOLDER   opening the folder anew for each name, and seeking to where the last one ended
 */
#include <dirent.h>
#include <inttypes.h>

#include "tool.h"

static void put_entry(const struct dirent64 *entry)
{
    printf("%" PRIu64 " %s\n", (uint64_t)entry->d_ino, entry->d_name);
}

static void list_through_small_buffer(const char *path)
{
    enum {
        SMALL = 256
    };
    struct dirent64 entries[1];
    int folder = open_to_read(path);
    ssize_t length = 0;
    while ((length = getdents64(folder, entries, SMALL)) > 0) {
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            put_entry(entry);
            at += entry->d_reclen;
        }
    }
    if (length < 0)
        err(1, "%s", path);
    close(folder);
}

static void list_by_seeking(const char *path)
{
    for (long place = 0; place >= 0;) {
        DIR *folder = opendir(path);
        if (folder == nullptr)
            err(1, "%s", path);
        seekdir(folder, place);
        errno = 0;
        const struct dirent64 *entry = readdir64(folder);
        if (entry != nullptr)
            put_entry(entry);
        else if (errno != 0)
            err(1, "%s", path);
        place = entry != nullptr ? telldir(folder) : -1;
        closedir(folder);
    }
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "small") == 0)
        list_through_small_buffer(argv[2]);
    else if (argc == 3 && strcmp(argv[1], "seekdir") == 0)
        list_by_seeking(argv[2]);
    else
        errx(2, "usage: listvia small|seekdir FOLDER");
    return finish_output();
}
