#include "fuse/operations.h"

#include "fuse/mount.h"
#include "fuse/status.h"

#include <stdio.h>
#include <unistd.h>

static const double FOREVER = 1e9;

/* Larger than any file: pages stored past the end would move it, and make the kernel ignore the true size as stale. */
static const off_t UNKNOWN_SIZE = INT64_C(1) << 60;

static struct filesystem *filesystem_of(const struct request *request)
{
    return request->context;
}

static void answer(struct request *request, fuse_req_t handle)
{
    requests_answer(((struct filesystem *)fuse_req_userdata(handle))->requests, request, handle);
}

static void describe(const struct filesystem *filesystem, uint64_t node, const struct tree_stat *status,
                     struct fuse_entry_param *entry)
{
    *entry = (struct fuse_entry_param){
        .ino = node, .attr = filesystem->owned, .attr_timeout = FOREVER, .entry_timeout = FOREVER};
    struct stat *attr = &entry->attr;
    attr->st_ino = node;
    attr->st_mode = (status->is_folder ? S_IFDIR | 0555 : S_IFREG | 0444) & ~filesystem->umask;
    /* The extra byte makes a reader go on to the damage, rather than stop at a clean end. */
    attr->st_size = (off_t)(status->size.good + status->size.damaged);
    attr->st_blocks = howmany(attr->st_size, 512);
    attr->st_atim = attr->st_mtim = attr->st_ctim = timespec_of(status->modified);
}

static int send_entry(const struct request *request, fuse_req_t handle)
{
    return fuse_reply_entry(handle, &request->entry);
}

static int send_attributes(const struct request *request, fuse_req_t handle)
{
    return fuse_reply_attr(handle, &request->entry.attr, request->entry.attr_timeout);
}

static int send_listing(const struct request *request, fuse_req_t handle)
{
    return fuse_reply_buf(handle, (const char *)request->listing.data, request->listing.length);
}

static int send_loan(const struct request *request, fuse_req_t handle)
{
    return fuse_reply_iov(handle, request->loan.pieces, (int)request->loan.count);
}

static int do_lookup(struct request *request, struct error *err)
{
    struct tree *tree = filesystem_of(request)->tree;
    uint64_t node;
    int rc = tree_lookup(tree, request->node, request->name, &node, err);
    /* Trace tools probe for many files that are not there. */
    request->entry = (struct fuse_entry_param){.entry_timeout = FOREVER};
    if (rc != 0)
        return rc == ENOENT ? 0 : rc;
    /* A slow lookup would stall its whole directory. So a size that is not known yet is given as one that has expired,
     * and since the mount has default_permissions the kernel asks again before any open or stat. */
    struct tree_stat status;
    tree_expect(tree, node);
    bool has_size = tree_stat_at_hand(tree, node, &status);
    describe(filesystem_of(request), node, &status, &request->entry);
    if (!has_size) {
        request->entry.attr.st_size = UNKNOWN_SIZE;
        request->entry.attr_timeout = 0;
    }
    return 0;
}

static void on_lookup(fuse_req_t handle, fuse_ino_t folder, const char *name)
{
    struct request request = {.work = do_lookup, .send = send_entry, .node = folder};
    if (strlen(name) > NAME_MAX) {
        fuse_reply_err(handle, ENAMETOOLONG);
        return;
    }
    memcpy(request.name, name, strlen(name));
    answer(&request, handle);
}

static int do_getattr(struct request *request, struct error *err)
{
    struct filesystem *filesystem = filesystem_of(request);
    struct tree_stat status;
    bool takes_pass = !task_current()->must_not_wait && !tree_stat_at_hand(filesystem->tree, request->node, &status);
    struct preload *preload = takes_pass ? pages_begin_preload(filesystem->pages, request->node) : nullptr;
    int rc = tree_stat(filesystem->tree, request->node, &status, err);
    pages_end_preload(preload);
    describe(filesystem, request->node, &status, &request->entry);
    if (rc == 0 || rc == EINTR || rc == EWOULDBLOCK || !tree_fails_at_open(request->node))
        return rc;
    /* The size of a damaged file, which has expired: the open tries again, and reports the failure. */
    request->entry.attr.st_size = 1;
    request->entry.attr_timeout = 0;
    return 0;
}

static void on_getattr(fuse_req_t handle, fuse_ino_t node, struct fuse_file_info *file)
{
    (void)file;
    answer(&(struct request){.work = do_getattr, .send = send_attributes, .node = node}, handle);
}

/* The page cache deals in whole pages, so only a direct handle can give a damaged file's last bytes and then fail. */
static int do_open(struct request *request, struct error *err)
{
    struct filesystem *filesystem = filesystem_of(request);
    struct tree_stat status;
    int rc = tree_stat(filesystem->tree, request->node, &status, err);
    if (rc == 0 && status.size.damaged && tree_fails_at_open(request->node))
        rc = tree_read(filesystem->tree, request->node, 0, &(char){0}, 1, &(size_t){0}, err);
    request->direct = status.size.damaged || status.size.flawed;
    return rc != 0 ? rc : pages_open(filesystem->pages, request->node, status.size, err);
}

static int send_handle(const struct request *request, fuse_req_t handle)
{
    return fuse_reply_open(handle, &(struct fuse_file_info){.direct_io = request->direct, .keep_cache = true});
}

static void on_open(fuse_req_t handle, fuse_ino_t node, struct fuse_file_info *file)
{
    (void)file;
    answer(&(struct request){.work = do_open, .send = send_handle, .node = node}, handle);
}

/* To the page cache a short reply would look like the end of the file, so there a read that meets damage fails whole.
 * The kernel then retries page by page. */
static int do_read(struct request *request, struct error *err)
{
    struct tree *tree = filesystem_of(request)->tree;
    int rc = tree_borrow(tree, request->node, request->offset, request->size, &request->loan, err);
    return rc == ERROR_DAMAGE && !request->fills_page_cache && request->loan.length > 0 ? 0 : rc;
}

static void on_read(fuse_req_t handle, fuse_ino_t node, size_t size, off_t offset, struct fuse_file_info *file)
{
    /* A private mmap, and on some kernels splice, fill the page cache even through a direct handle. Only reads that
     * pass it by have a lock owner. */
    answer(&(struct request){.work = do_read,
                             .send = send_loan,
                             .fills_page_cache = file->lock_owner == 0,
                             .node = node,
                             .offset = (uint64_t)offset,
                             .size = size},
           handle);
}

static int child_or_dot(const struct request *request, uint64_t position, struct tree_child *child, struct error *err)
{
    struct tree *tree = filesystem_of(request)->tree;
    if (position >= 2)
        return tree_child_at(tree, request->node, position - 2, child, err);
    child->node = position == 0 ? request->node : tree_parent(tree, request->node);
    child->is_folder = true;
    snprintf(child->name, sizeof child->name, position == 0 ? "." : "..");
    return 0;
}

static int do_list(struct request *request, struct error *err)
{
    bool with_attributes = request->with_attributes;
    struct filesystem *filesystem = filesystem_of(request);
    char *room = (char *)buffer_room(&request->listing, request->size);
    if (room == nullptr)
        return error_no_memory(err);
    for (uint64_t position = request->offset;; position++) {
        struct tree_child child;
        int rc = child_or_dot(request, position, &child, err);
        if (rc != 0 || child.node == 0)
            return rc;
        /* Node 0 lists a name with no attributes, which spares finding its size. */
        struct fuse_entry_param entry = {
            .attr = {.st_ino = child.node, .st_mode = child.is_folder ? S_IFDIR : S_IFREG}};
        size_t used = request->listing.length, left = request->size - used;
        if ((with_attributes ? fuse_add_direntry_plus(nullptr, nullptr, 0, child.name, nullptr, 0)
                             : fuse_add_direntry(nullptr, nullptr, 0, child.name, nullptr, 0)) > left)
            return 0;
        struct tree_stat status;
        if (with_attributes && position >= 2 && tree_stat_at_hand(filesystem->tree, child.node, &status))
            describe(filesystem, child.node, &status, &entry);
        off_t next = (off_t)position + 1;
        request->listing.length += with_attributes
                                       ? fuse_add_direntry_plus(nullptr, room + used, left, child.name, &entry, next)
                                       : fuse_add_direntry(nullptr, room + used, left, child.name, &entry.attr, next);
    }
}

static void on_readdir(fuse_req_t handle, fuse_ino_t node, size_t size, off_t offset, struct fuse_file_info *file)
{
    (void)file;
    answer(
        &(struct request){
            .work = do_list, .send = send_listing, .node = node, .offset = (uint64_t)offset, .size = size},
        handle);
}

static void on_readdirplus(fuse_req_t handle, fuse_ino_t node, size_t size, off_t offset, struct fuse_file_info *file)
{
    (void)file;
    answer(&(struct request){.work = do_list,
                             .with_attributes = true,
                             .send = send_listing,
                             .node = node,
                             .offset = (uint64_t)offset,
                             .size = size},
           handle);
}

static int do_status(struct request *request, struct error *err)
{
    return status_fill_page(filesystem_of(request)->tree, &request->offset, &request->listing, err);
}

static int send_status(const struct request *request, fuse_req_t handle)
{
    struct status_page page = {.line = request->offset};
    snprintf(page.text, sizeof page.text, "%s", (const char *)request->listing.data);
    return fuse_reply_ioctl(handle, 0, &page, sizeof page);
}

static void on_ioctl(fuse_req_t handle, fuse_ino_t node, ioctl_command command, void *argument,
                     struct fuse_file_info *file, unsigned flags, const void *in, size_t in_size, size_t out_size)
{
    (void)argument, (void)file, (void)flags;
    struct status_page page = {0};
    if (node != TREE_ROOT || (unsigned)command != STATUS_IOCTL || in_size != sizeof page || out_size != sizeof page) {
        fuse_reply_err(handle, ENOTTY);
        return;
    }
    memcpy(&page.line, in, sizeof page.line);
    answer(&(struct request){.work = do_status, .send = send_status, .offset = page.line}, handle);
}

static void on_init(void *context, struct fuse_conn_info *connection)
{
    struct filesystem *filesystem = context;
    /* Without this, learning a file's size would drop its preloaded pages. */
    connection->want |= connection->capable & FUSE_CAP_EXPLICIT_INVAL_DATA;
    pages_start(filesystem->pages, filesystem->session, (connection->want & FUSE_CAP_EXPLICIT_INVAL_DATA) != 0);
    /* In pieces that are sent at once, an O_DIRECT read would lose those before one that fails. */
    connection->want &= ~(unsigned)(FUSE_CAP_ASYNC_DIO | FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
    /* The default of 12 read-aheads in flight lets one slow file hold up those of all others. And at the limit the
     * kernel leaves holes in its read-ahead, which we then have to go back for. */
    connection->max_background = connection->congestion_threshold = 16384;
}

const struct fuse_lowlevel_ops operations = {.init = on_init,
                                             .lookup = on_lookup,
                                             .getattr = on_getattr,
                                             .open = on_open,
                                             .read = on_read,
                                             .readdir = on_readdir,
                                             .readdirplus = on_readdirplus,
                                             .ioctl = on_ioctl};
