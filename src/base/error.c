#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_format(struct error *err, int code, int cause, const char *format, ...)
{
    char text[sizeof err->text]; /* an argument may be err->text itself */
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (cause != 0 && length >= 0 && (size_t)length < sizeof text) {
        char reason[128];
        snprintf(text + length, sizeof text - (size_t)length, ": %s", strerror_r(cause, reason, sizeof reason));
    }
    memcpy(err->text, text, strlen(text) + 1);
    /* A filesystem's own EBADMSG says nothing about the trace. */
    err->code = cause == ERROR_DAMAGE ? EIO : error_nonzero(code);
    return err->code;
}

int error_format_damage(struct error *err, const char *name, uint64_t offset, const char *cause, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, cause);
    vsnprintf(text, sizeof text, cause, arguments);
    va_end(arguments);
    return error_format(err, ERROR_DAMAGE, 0, "%s" DAMAGE_PHRASE "%" PRIu64 ": %s", name, offset, text);
}
