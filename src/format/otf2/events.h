/* What an OTF2 event means, as a record. */
#pragma once

#include "format/otf2/chunks.h"
#include "format/otf2/local.h"
#include "format/otf2/types.h"

/* What one location's events are read with. */
struct otf2_interpreter {
    const struct otf2 *otf2;
    struct symbols *symbols;
    struct otf2_local local;
    struct otf2_viewpoint viewpoint;
    struct buffer text;    /* of the last record */
    unsigned values_given; /* of a metric that has more, and so must be interpreted again */
};

/* Stored ticks as nanoseconds. */
static inline uint64_t otf2_time(const struct otf2_interpreter *self, uint64_t ticks)
{
    if (self->local.offsets.count > 1)
        ticks = otf2_global_time(&self->local, ticks);
    const struct clock *clock = &self->otf2->clock;
    return (int64_t)ticks >= 0 ? clock_nanoseconds(clock, ticks) : -clock_nanoseconds(clock, -ticks);
}

/* That of a definition, or else one such as "region 7". nullptr when out of memory. */
static inline const struct symbol *otf2_symbol(const struct otf2_interpreter *self, enum otf2_kind kind,
                                               const char *word, uint32_t id)
{
    const struct otf2_definition *found = otf2_find(&self->otf2->definitions, kind, id);
    return found != nullptr && found->symbol != nullptr ? found->symbol : symbols_for_id(self->symbols, word, id);
}

static inline bool otf2_is_sample(const struct otf2 *otf2, uint8_t type)
{
    return type >= OTF2_CONTEXT_ENTER && type <= OTF2_CONTEXT_SAMPLE && otf2->anchor.major_version >= 2;
}

/* Fills a record that has been started with the event's time, but for a sample's duration. False when out of memory. */
bool otf2_interpret_rare(struct otf2_interpreter *self, struct otf2_record *raw, struct event *event);

static inline bool otf2_interpret(struct otf2_interpreter *self, struct otf2_record *raw, struct event *event)
{
    if (raw->type != OTF2_ENTER && raw->type != OTF2_LEAVE)
        return otf2_interpret_rare(self, raw, event);
    uint32_t region = otf2_global_id(&self->local, OTF2_MAP_REGION, otf2_u32(&raw->body));
    event->kind = raw->type == OTF2_ENTER ? TRACEMOUNT_ENTER : TRACEMOUNT_LEAVE;
    return (event->symbol = otf2_symbol(self, OTF2_REGION, "region", region)) != nullptr;
}
