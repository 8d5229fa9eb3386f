/* An intrusive circular list. A link that is in no list points at itself. */
#pragma once

#include "base/basics.h"

struct list {
    struct list *previous, *next;
};

#define LIST_EACH(link, head) for (struct list * (link) = (head)->next; (link) != (head); (link) = (link)->next)

static inline void list_init(struct list *link)
{
    link->previous = link->next = link;
}

static inline bool list_empty(const struct list *head)
{
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *link)
{
    *link = (struct list){.previous = head->previous, .next = head};
    head->previous->next = link;
    head->previous = link;
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* What to evict from a non-empty list that is in order of use. Merging tools visit files in a cycle, where evicting
 * the oldest misses every time. So the newest goes, and now and then the oldest, so that stale entries still leave. */
static inline struct list *list_victim(struct list *head, unsigned *evictions)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): what was freed has left the list */
    return ++*evictions % 8 == 0 ? head->next : head->previous;
}
