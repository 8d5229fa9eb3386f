/* tracemount --report FILE SOURCE */
#include "cli/cli.h"
#include "view/report/html_report.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char REPORT_PATH[] = "summary/report.html";

/* FILE comes first, so `--report *.json` would otherwise destroy a trace. */
static int check_replaceable(const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? 0 : error_system(err, "cannot create %s", path);
    if (S_ISDIR(status.st_mode))
        return error_set(err, EISDIR, "%s: is a directory; --report takes FILE and then SOURCE", path);
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return 0;
    FILE *file = fopen(path, "re");
    if (file == nullptr)
        return error_system(err, "%s: already exists, and cannot be read", path);
    char prefix[sizeof HTML_REPORT_PREFIX] = "";
    bool is_report = fread(prefix, sizeof prefix - 1, 1, file) == 1 && strcmp(prefix, HTML_REPORT_PREFIX) == 0;
    fclose(file);
    return is_report ? 0 : error_set(err, EEXIST, "%s: already exists, and only a report is overwritten", path);
}

static int write_to_path(struct tree *tree, uint64_t node, const char *path, struct error *err)
{
    _Atomic uint64_t copied = 0;
    if (strcmp(path, "-") == 0)
        return copy_file(tree, node, STDOUT_FILENO, "standard output", &copied, err);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_system(err, "cannot create %s", path);
    int rc = copy_file(tree, node, fd, path, &copied, err);
    /* A partial page would pass for a report with fewer sections. */
    if (rc != 0 && ftruncate(fd, 0) != 0 && errno != EINVAL)
        say("%s: is incomplete, and cannot be emptied: %m", path);
    return close(fd) != 0 && rc == 0 ? error_system(err, "cannot write to %s", path) : rc;
}

static int write_report(struct invocation *invocation, struct tree *tree, struct error *err)
{
    const char *path = invocation->operands[1];
    if (!views_have_events(tree_views(tree)))
        return error_set(err, ENOTSUP, "%s: has no views, and so no report; 'tracemount SOURCE' says why",
                         invocation->operands[0]);
    uint64_t node;
    int rc = strcmp(path, "-") != 0 ? check_outside_source(tree, path, err) : 0;
    if (rc == 0 && (rc = prepare_summary(invocation, tree, REPORT_PATH, &node, err)) == 0)
        rc = write_to_path(tree, node, path, err);
    return rc;
}

int mode_report(struct invocation *invocation)
{
    struct error err;
    char *path = invocation->operands[0];
    if (strcmp(path, "-") != 0 && check_replaceable(path, &err) != 0)
        return fail(&err);
    /* run_batch() opens the first operand. */
    invocation->operands[0] = invocation->operands[1];
    invocation->operands[1] = path;
    return run_batch(invocation, (struct trace_purpose){0}, write_report);
}
