/* Messages pair off in order. After one that cannot be assigned to a channel, that order is lost in every channel that
 * it may have used. */
#pragma once

#include "table/table.h"

/* Of one communicator in one process. A zeroed one has none. */
struct unknown_messages {
    bool has_sends, has_receives;
    int32_t peer, tag; /* that all of those receives share, or ABSENT */
};

/* `peer` and `tag` are ABSENT for a wildcard. */
static inline void unknown_messages_add_receive(struct unknown_messages *unknown, int32_t peer, int32_t tag)
{
    unknown->peer = !unknown->has_receives || unknown->peer == peer ? peer : (int32_t)ABSENT;
    unknown->tag = !unknown->has_receives || unknown->tag == tag ? tag : (int32_t)ABSENT;
    unknown->has_receives = true;
}

/* The rows of MPI_Sendrecv do not say which is the send. */
static inline void unknown_messages_add_exchange(struct unknown_messages *unknown)
{
    unknown->has_sends = true;
    unknown_messages_add_receive(unknown, ABSENT, ABSENT);
}

static inline bool unknown_messages_may_use_channel(const struct unknown_messages *unknown, bool is_send, int32_t peer,
                                                    int32_t tag)
{
    return is_send ? unknown->has_sends
                   : unknown->has_receives && (unknown->peer == ABSENT || unknown->peer == peer) &&
                         (unknown->tag == ABSENT || unknown->tag == tag);
}
