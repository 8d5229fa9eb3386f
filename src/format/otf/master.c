/* The master file: one line STREAM:PROCESS[,PROCESS...] for each stream. */
#include "base/text.h"
#include "format/otf/otf.h"
#include "format/otf/syntax.h"

/* Takes either letter case, as there are no keywords here. */
static bool read_id(const char **at, uint32_t *id)
{
    const char *start = otf_skip_blanks(*at);
    size_t length = strspn(start, "0123456789abcdefABCDEF");
    *at = otf_skip_blanks(start + length);
    return text_parse_u32(start, length, 16, id);
}

static int read_line(struct otf *otf, const struct input *input, struct line line, struct error *err)
{
    uint64_t offset = input_offset(input) - (uint64_t)((const char *)input->next - line.start);
    const char *at = otf_skip_blanks(line.start + strspn(line.start, BYTE_ORDER_MARK));
    uint32_t stream, process;
    if (memchr(line.start, '\0', (size_t)(line.end - line.start)) != nullptr)
        return otf->members.count > 0 ? error_damage(err, input->name, offset, "a NUL byte in the master")
                                      : error_set(err, FORMAT_DECLINED, "not text");
    bool is_iofsl = *at == 'i';
    at += is_iofsl;
    if (!read_id(&at, &stream) || *at != ':')
        return 0;
    if (is_iofsl)
        return error_set(err, ENOTSUP,
                         "%s: OTF's IOFSL variant, with streams packed into shared files, is not supported",
                         input->name);
    do {
        at = otf_skip_blanks(at + 1);
        if (at == line.end)
            break;
        if (!read_id(&at, &process) || (at != line.end && *at != ','))
            return error_damage(err, input->name, offset, "expected STREAM:PROCESS[,PROCESS...] in hex");
        if (otf->members.count >= COUNT_LIMIT)
            return error_set(err, EFBIG, "%s: more than the limit of %" PRIu32 " processes", input->name, COUNT_LIMIT);
        struct otf_member *member = array_push(&otf->members);
        if (member == nullptr)
            return error_no_memory(err);
        *member = (struct otf_member){.process = process, .stream = stream, .entry = NO_ENTRY};
    } while (at != line.end);
    return 0;
}

int otf_read_master(struct otf *otf, const struct entry *master, struct error *err)
{
    struct input input;
    input_init(&input, master->blob, master->path, 0, 256 * KIB);
    struct line line;
    int rc;
    while ((rc = input_line(&input, &line, err)) == 0 && line.start != nullptr &&
           (rc = read_line(otf, &input, line, err)) == 0)
        continue;
    input_free(&input);
    if (rc == FORMAT_DECLINED || (rc == 0 && otf->members.count == 0))
        return error_set(err, FORMAT_DECLINED, "%s: not an OTF master file: it lists no streams", master->path);
    return rc;
}
