/* The one error type: an errno value for the kernel and a message for the person. */
#pragma once

#include <errno.h>
#include <inttypes.h>

/* The data itself is bad, so a retry fails again. Every other code is a passing failure. */
constexpr int ERROR_DAMAGE = EBADMSG;

struct error {
    int code;
    char text[2048];
};

[[gnu::format(printf, 4, 5)]] int error_format(struct error *err, int code, int cause, const char *format, ...);

/* Lets static analysis see that a failure is never 0. */
static inline int error_nonzero(int code)
{
    return code != 0 ? code : EIO;
}

/* Whether a file that is not damaged would fail this way again: it is forbidden, gone, unsupported or past a limit. */
static inline bool error_is_permanent(int code)
{
    return code == EACCES || code == ENOENT || code == ENOTSUP || code == EFBIG;
}

/* Each fills err and gives its code. error_system() takes the code from errno and appends its text. */
#define error_set(err, code, ...) error_nonzero(error_format(err, code, 0, __VA_ARGS__))
#define error_system(err, ...) error_nonzero(error_format(err, errno, errno, __VA_ARGS__))
#define error_no_memory(err) error_set(err, ENOMEM, "out of memory")

/* Damage always names the file, the offset in it, and the cause. */
#define DAMAGE_PHRASE ": damaged at byte "
#define CUT_PHRASE "the file ends inside " /* begins the cause where nothing is wrong but the end is missing */
#define error_damage(err, name, offset, ...) error_nonzero(error_format_damage(err, name, offset, __VA_ARGS__))
[[gnu::format(printf, 4, 5)]] int error_format_damage(struct error *err, const char *name, uint64_t offset,
                                                      const char *cause, ...);
