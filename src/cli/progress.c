#include "cli/cli.h"

#include <stdio.h>
#include <unistd.h>

static constexpr int BAR_WIDTH = 20;
static const int64_t REDRAW_INTERVAL = 200 * MILLISECOND;
static const char ERASE_LINE[] = "\r\033[K";

static struct {
    atomic_bool shown;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    struct progress_count (*count)(void *);
    void *context;
    int64_t start;
} bar = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};

static void draw(struct progress_count count)
{
    double seconds = (double)(monotonic_now() - bar.start) / SECOND, done = (double)count.done,
           total = (double)count.total;
    double rate = done / seconds, fraction = total > 0 ? MIN(done / total, 1) : 0;
    char left[48] = "";
    if (rate > 0 && total >= done) {
        uint64_t remaining = (uint64_t)((total - done) / rate + 0.5);
        snprintf(left, sizeof left, ", %" PRIu64 ":%02" PRIu64 " left", remaining / 60, remaining % 60);
    }
    if (count.total == 0 && count.done > 0) {
        fprintf(stderr, "%s%.1f MB, %.0f MB/s", ERASE_LINE, done / 1e6, rate / 1e6);
        return;
    }
    fprintf(stderr, "%s[%-*.*s] %3.0f%%  %.1f of %.1f MB, %.0f MB/s%s", ERASE_LINE, BAR_WIDTH,
            (int)(fraction * BAR_WIDTH), "####################", fraction * 100, done / 1e6, total / 1e6, rate / 1e6,
            left);
}

static void *keep_drawing(void *unused)
{
    pthread_mutex_lock(&bar.lock);
    while (bar.shown) {
        condition_wait_for(&bar.stopped, &bar.lock, REDRAW_INTERVAL);
        draw(bar.count(bar.context));
    }
    pthread_mutex_unlock(&bar.lock);
    return unused;
}

bool progress_start(const struct invocation *invocation, struct progress_count (*count)(void *), void *context)
{
    if (invocation->quiet || !isatty(STDERR_FILENO))
        return false;
    bar.count = count;
    bar.context = context;
    bar.start = monotonic_now();
    bar.shown = true;
    if (pthread_create(&bar.thread, nullptr, keep_drawing, nullptr) != 0)
        bar.shown = false;
    return bar.shown;
}

/* False if no bar was shown. */
static bool stop_drawing(void)
{
    pthread_mutex_lock(&bar.lock);
    bool was_shown = atomic_exchange(&bar.shown, false);
    pthread_cond_signal(&bar.stopped);
    pthread_mutex_unlock(&bar.lock);
    if (was_shown)
        pthread_join(bar.thread, nullptr);
    return was_shown;
}

void progress_stop(void)
{
    if (!stop_drawing())
        return;
    draw(bar.count(bar.context));
    fputc('\n', stderr);
}

void progress_erase(void)
{
    if (stop_drawing())
        fputs(ERASE_LINE, stderr);
}

static struct {
    struct stream_pool *pool;
    uint64_t size;
} listing;

static struct progress_count count_listing(void *unused)
{
    (void)unused;
    return (struct progress_count){stream_pool_counters(listing.pool).input_passed, listing.size};
}

static void begin_listing(void *invocation, struct stream_pool *pool, uint64_t size)
{
    listing.pool = pool;
    listing.size = size;
    progress_start(invocation, count_listing, nullptr);
}

struct listing_watcher progress_of_listing(struct invocation *invocation)
{
    return (struct listing_watcher){.begin = begin_listing, .end = progress_erase, .context = invocation};
}

const char *progress_eraser(void)
{
    return bar.shown ? ERASE_LINE : "";
}
