/*
 * Compares FILE with EXPECTED at its end, and then at COUNT seeded places of any length and alignment.
 *
 *   cmprandom FILE EXPECTED SEED COUNT
 */
#include "comparing.h"

enum {
    PAGE = 4096,
    LONGEST_READ = 200000
};

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: cmprandom FILE EXPECTED SEED COUNT");
    struct comparison file = comparison_open(argv[1], argv[2]);
    uint64_t seed = number_argument(argv[3], 0);
    size_t size = file.expected.size;

    comparison_check(&file, size > PAGE ? size - PAGE : 0, PAGE + 1);
    for (uint64_t left = number_argument(argv[4], 0); left > 0; left--) {
        size_t offset = random_below(&seed, size + 1);
        comparison_check(&file, offset, 1 + random_below(&seed, left % 2 ? PAGE : LONGEST_READ));
    }
    comparison_close(&file);
    return 0;
}
