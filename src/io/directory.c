#include "io/directory.h"

#include "io/handles.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

int directory_each(int base, const char *path, int (*visit)(void *, const char *, unsigned char, struct error *),
                   void *context, struct error *err)
{
    int fd;
    for (unsigned attempts = 0; (fd = openat(base, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0;)
        if (!handles_should_retry(&attempts))
            return error_system(err, "%s: cannot list", path);
    DIR *directory = fdopendir(fd);
    if (directory == nullptr) {
        close(fd);
        return error_no_memory(err);
    }
    int rc = 0;
    while (rc == 0) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (entry == nullptr) {
            rc = errno != 0 ? error_system(err, "%s: cannot list", path) : 0;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            rc = visit(context, entry->d_name, entry->d_type, err);
    }
    closedir(directory);
    return rc;
}

int directory_create_unique(int directory, const char *prefix, const char *suffix, mode_t mode,
                            char name[UNIQUE_NAME_SIZE])
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        return -1;
    snprintf(name, UNIQUE_NAME_SIZE, "%s.%016" PRIx64 "%s", prefix, unique, suffix);
    return openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

bool directory_make_all(const char *path, mode_t mode)
{
    char *copy = strdup(path);
    if (copy == nullptr)
        return false;
    for (char *slash = copy + (*copy == '/'); (slash = strchr(slash, '/')) != nullptr; *slash++ = '/') {
        *slash = '\0';
        mkdir(copy, mode);
    }
    free(copy);
    return mkdir(path, mode) == 0 || errno == EEXIST;
}

bool path_is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (length == 1 || path[length] == '\0' || path[length] == '/');
}

char *path_resolve(const char *path)
{
    char *start = strdup(path), *real = nullptr, *whole = nullptr;
    if (start == nullptr)
        return nullptr;
    size_t length = strlen(path);
    while ((real = realpath(length > 0 ? start : ".", nullptr)) == nullptr && errno == ENOENT && length > 0) {
        do
            start[--length] = '\0';
        while (length > 0 && start[length - 1] != '/');
    }
    free(start);
    if (real == nullptr || path[length] == '\0')
        return real;
    if (asprintf(&whole, "%s/%s", strcmp(real, "/") != 0 ? real : "", path + length) < 0)
        whole = nullptr;
    free(real);
    return whole;
}
