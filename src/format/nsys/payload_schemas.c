#include "format/nsys/payload_schemas.h"

#include "base/bytes.h"

#include <xxhash.h>

constexpr size_t MAX_LAYOUTS = 1 << 16;

struct payload_layout {
    uint16_t offsets[NSYS_MEMBER_COUNT];
    uint8_t sizes[NSYS_MEMBER_COUNT]; /* 0 if the member is absent */
};

static const struct {
    const char *name;
    enum nsys_member member;
} MEMBER_NAMES[] = {
    {"Communicator", NSYS_MEMBER_COMMUNICATOR},
    {"Root", NSYS_MEMBER_PEER},
    {"Request", NSYS_MEMBER_REQUEST},
    {"Bytes sent", NSYS_MEMBER_BYTES},
    {"Bytes received", NSYS_MEMBER_RECEIVED_BYTES},
    {"NewComm", NSYS_MEMBER_COMMUNICATOR},
    {"ParentComm", NSYS_MEMBER_PARENT},
    {"LocalRank", NSYS_MEMBER_LOCAL_RANK},
    {"Size", NSYS_MEMBER_SIZE},
    {"GroupRootGlobalRank", NSYS_MEMBER_GROUP_ROOT},
    {"GroupRootUniqueId", NSYS_MEMBER_GROUP_ROOT_UID},
    {"Message size [bytes]", NSYS_MEMBER_BYTES},
    {"Peer rank", NSYS_MEMBER_PEER},
    {"NCCL communicator ID", NSYS_MEMBER_COMMUNICATOR},
    {"No. of ranks", NSYS_MEMBER_SIZE},
};

static uint8_t get_type_size(uint64_t type)
{
    const uint64_t TYPE_INT = 5, TYPE_INT32 = 15, TYPE_UINT64 = 18, TYPE_SIZE = 22;
    return type == TYPE_INT || type == TYPE_INT32 ? 4 : type == TYPE_UINT64 || type == TYPE_SIZE ? 8 : 0;
}

uint64_t payload_schemas_get_key(uint32_t process_id, uint64_t domain, uint64_t schema_id)
{
    const uint64_t parts[] = {process_id, domain, schema_id};
    return XXH3_64bits(parts, sizeof parts);
}

bool payload_schemas_add_member(struct payload_schemas *schemas, uint64_t key, struct nsys_text name, uint64_t type,
                                uint64_t offset)
{
    size_t name_index = 0;
    while (name_index < COUNT_OF(MEMBER_NAMES) && !nsys_text_equals(name, MEMBER_NAMES[name_index].name))
        name_index++;
    if (name_index == COUNT_OF(MEMBER_NAMES) || offset > UINT16_MAX || schemas->layouts.count == MAX_LAYOUTS)
        return true;
    uint32_t index = id_map_get(&schemas->layout_indexes, key);
    if (index == ID_MISSING) {
        index = (uint32_t)schemas->layouts.count;
        if (array_push(&schemas->layouts) == nullptr || !id_map_put(&schemas->layout_indexes, key, index))
            return false;
    }
    schemas->layouts.items[index].offsets[MEMBER_NAMES[name_index].member] = (uint16_t)offset;
    schemas->layouts.items[index].sizes[MEMBER_NAMES[name_index].member] = get_type_size(type);
    return true;
}

bool payload_schemas_decode(const struct payload_schemas *schemas, uint64_t key, struct nsys_text bytes,
                            struct nsys_payload *payload)
{
    uint32_t index = id_map_get(&schemas->layout_indexes, key);
    if (index == ID_MISSING)
        return false;
    const struct payload_layout *layout = &schemas->layouts.items[index];
    nsys_clear_payload(payload);
    for (size_t member = 0; member < NSYS_MEMBER_COUNT; member++) {
        size_t offset = layout->offsets[member], size = layout->sizes[member];
        if (size > 0 && offset + size <= bytes.length)
            payload->values[member] =
                size == 4 ? (int32_t)load_le32(bytes.start + offset) : (int64_t)load_le64(bytes.start + offset);
    }
    return true;
}

void payload_schemas_free(struct payload_schemas *schemas)
{
    free(schemas->layouts.items);
    id_map_free(&schemas->layout_indexes);
}
