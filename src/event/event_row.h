/* An event as a parser hands it to the importer, and as it is sorted and stored. */
#pragma once

#include "event/name_class.h"

enum row_kind : uint8_t {
    ROW_SLICE,        /* first: correlation. second: bytes, or an operator's inputs */
    ROW_STEP,         /* a slice. first: its number */
    ROW_PAIRED_SLICE, /* made by the importer from a B and its E. first: the order of the E */
    ROW_IO,           /* a slice. first: descriptor. second: bytes. text: file */
    ROW_MATCHING,     /* follows a slice, with the same times, and is no event. first: members. second: sequence */
    ROW_COLLECTIVE,   /* follows that, likewise. first: bytes received. second: bytes. text: group */
    ROW_BLOCKING,     /* a ROW_COLLECTIVE of MPI. Its ROW_MATCHING has first: duration. second: overlap. communicator */
    ROW_SEND,         /* within a slice. first: channel. second: bytes. tag, peer */
    ROW_RECEIVE,      /* likewise */
    ROW_MARK,
    ROW_COUNTER,    /* first: value. text: series */
    ROW_OTHER,      /* first: id. second: in a b or an e, a hash that is the same in those that may pair */
    ROW_VIEWER_ONLY /* a flow or metadata that only a reader with arguments gives */
};

constexpr uint32_t WORLD_COMMUNICATOR = 0;

/* The duration of what never ends. */
constexpr int64_t ENDLESS = INT64_MAX;

struct event_row {
    int64_t time;          /* in nanoseconds */
    int64_t duration;      /* at least 0 */
    uint64_t order;        /* set by the importer: the file's index above ORDER_BITS, and the position in the source */
    int64_t first, second; /* by kind; each may be ABSENT */
    uint32_t symbol_id;
    union {
        uint32_t text_id, communicator;
        int32_t tag; /* may be ABSENT */
    };
    uint32_t track : 24, kind : 6;
    uint32_t is_on_gpu : 1;
    uint32_t may_be_untimed : 1; /* it is dropped unless its file starts near time 0 */
    union {
        struct {
            char phase; /* as in Chrome's format; 0 in the further rows of one event */
            enum device_work work;
            enum field_type value_type;
            bool is_operator; /* a parser may set it on any ROW_SLICE of the host, such as an NVTX range */
        };
        uint32_t group_size; /* of a collective, or 0 */
        int32_t peer;        /* in a ROW_MATCHING or a message; may be ABSENT */
    };
};

constexpr int ORDER_BITS = 40;

static inline bool row_is_collective(const struct event_row *row)
{
    return row->kind == ROW_COLLECTIVE || row->kind == ROW_BLOCKING;
}

/* Such a row describes the communication of a slice, and has no phase. */
static inline bool row_is_communication(const struct event_row *row)
{
    return row->kind >= ROW_MATCHING && row->kind <= ROW_RECEIVE;
}

static inline bool phase_is_flow(char phase)
{
    return phase == 's' || phase == 't' || phase == 'f';
}

/* The importer pairs B with E on one track, and b with e. */
static inline bool phase_is_paired(char phase)
{
    return (phase | ' ') == 'b' || (phase | ' ') == 'e';
}

/* Fills a row with all that its name and its phase imply: 'X' for a slice, 'B' and 'E' for its two ends, 'i' for a
 * mark. */
static inline void event_row_init(struct event_row *row, const struct name_class *name, char phase, int64_t time,
                                  int64_t duration)
{
    *row = (struct event_row){
        time,           duration,          .first = ABSENT, .second = ABSENT, .symbol_id = name->symbol_id,
        .phase = phase, .work = name->work};
    row->is_operator = (name->traits & TRAIT_OPERATOR) != 0;
    row->is_on_gpu = (name->traits & TRAIT_ON_GPU) != 0;
    if (phase == 'X' && !(name->traits & TRAIT_CAPTURE)) {
        row->kind = name->traits & TRAIT_IO ? ROW_IO : name->step != ABSENT ? ROW_STEP : ROW_SLICE;
        row->first = name->step;
    } else if (phase == 'M' || (phase_is_flow(phase) && (name->traits & TRAIT_LAUNCH_FLOW))) {
        row->kind = ROW_VIEWER_ONLY;
    } else {
        row->kind = phase == 'X' || phase == 'C' || phase == 'i' || phase == 'I' || phase == 'n' ? ROW_MARK : ROW_OTHER;
    }
    row->may_be_untimed = time == 0 && phase != 'M' && !phase_is_paired(phase) &&
                          ((name->traits & TRAIT_KINETO) || row->kind == ROW_VIEWER_ONLY);
}
