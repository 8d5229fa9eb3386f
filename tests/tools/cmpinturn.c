/*
 * Holds every FILE open and reads a block from each in turn, as a merging tool does.
 * Each is compared with the file of the same name in EXPECTED_DIR.
 *
 *   cmpinturn BLOCK EXPECTED_DIR FILE...
 */
#include <limits.h>

#include "comparing.h"

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: cmpinturn BLOCK EXPECTED_DIR FILE...");
    size_t block = number_argument(argv[1], 1);
    size_t count = (size_t)argc - 3;
    struct comparison *files = resize(nullptr, count * sizeof *files);

    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        const char *path = argv[3 + i];
        const char *slash = strrchr(path, '/');
        char expected_path[PATH_MAX];
        if (snprintf(expected_path, sizeof expected_path, "%s/%s", argv[2], slash ? slash + 1 : path) >= PATH_MAX)
            errx(2, "path too long: %s", path);
        files[i] = comparison_open(path, expected_path);
        if (files[i].expected.size > longest)
            longest = files[i].expected.size;
    }
    for (size_t offset = 0; offset <= longest; offset += block)
        for (size_t i = 0; i < count; i++)
            comparison_check(&files[i], offset, block);
    for (size_t i = 0; i < count; i++)
        comparison_close(&files[i]);
    free(files);
    return 0;
}
