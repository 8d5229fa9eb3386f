#include "io/fully.h"

#include "io/handles.h"

#include <unistd.h>

bool read_fully(int fd, uint64_t offset, void *bytes, size_t length)
{
    unsigned attempts = 0;
    for (size_t done = 0; done < length;) {
        ssize_t count = pread(fd, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (count == 0)
            errno = EIO;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR || !handles_should_retry(&attempts))
            return false;
    }
    return true;
}

bool write_fully(int fd, uint64_t offset, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = pwrite(fd, (const char *)bytes + done, length - done, (off_t)(offset + done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return false;
    }
    return true;
}
