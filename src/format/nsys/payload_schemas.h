/* The layouts of NVTX payloads, which differ between library versions. A zeroed set is empty. */
#pragma once

#include "format/nsys/record.h"

struct payload_schemas {
    ARRAY(struct payload_layout) layouts;
    struct id_map layout_indexes;
};

/* A schema's id is valid within one domain of one process. */
uint64_t payload_schemas_get_key(uint32_t process_id, uint64_t domain, uint64_t schema_id);

/* Ignores a member whose name or type is not known. False when out of memory. */
[[nodiscard]] bool payload_schemas_add_member(struct payload_schemas *schemas, uint64_t key, struct nsys_text name,
                                              uint64_t type, uint64_t offset);

/* False if the schema has no known member. A member that lies beyond `bytes` is ABSENT. */
bool payload_schemas_decode(const struct payload_schemas *schemas, uint64_t key, struct nsys_text bytes,
                            struct nsys_payload *payload);
void payload_schemas_free(struct payload_schemas *schemas);
