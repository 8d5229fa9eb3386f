/* A record's 32 bytes of payload, as its definition's format shows them. */
#include "base/text.h"
#include "format/clog2/clog2.h"

/* Gives how many bytes the value took, or 0 if it is no value that fits. */
static size_t append_value(struct buffer *out, char code, const uint8_t *at, size_t left)
{
    static const char codes[] = "hdlxXeEs", widths[] = {2, 4, 8, 4, 8, 4, 8, 2};
    const char *known = memchr(codes, code, sizeof widths);
    size_t width = known != nullptr ? (size_t)widths[known - codes] : 0;
    if (width == 0 || width > left)
        return 0;
    uint64_t bits = width == 2 ? load_be16(at) : width == 4 ? load_be32(at) : load_be64(at);
    if (code == 's') {
        size_t length = MIN(bits, left - width);
        buffer_append(out, at + width, strnlen((const char *)at + width, length));
        return width + length;
    }
    float single;
    memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
    if (code == 'e' || code == 'E')
        text_append_real(out, code == 'e' ? single : load_double(at), code == 'e');
    else if (code == 'x' || code == 'X')
        buffer_printf(out, "%" PRIx64, bits);
    else
        buffer_printf(out, "%" PRId64, code == 'h' ? (int16_t)bits : code == 'd' ? (int32_t)bits : (int64_t)bits);
    return width;
}

void clog2_append_payload(struct buffer *out, const char *format, const uint8_t *payload)
{
    if (format[0] == '\0')
        buffer_append(out, payload, strnlen((const char *)payload, PAYLOAD_SIZE));
    for (size_t used = 0; *format != '\0'; format++) {
        size_t taken = *format == '%' ? append_value(out, format[1], payload + used, PAYLOAD_SIZE - used) : 0;
        if (taken == 0)
            buffer_append(out, format, 1);
        format += taken > 0;
        used += taken;
    }
}
