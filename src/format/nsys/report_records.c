#include "format/nsys/report_records.h"

enum body_field : uint8_t {
    BODY_NVTX = 102,
    BODY_GPU_ACTIVITY = 107,
    BODY_HOST_CALL = 108
};

enum activity_field : uint8_t {
    ACTIVITY_KERNEL = 101,
    ACTIVITY_COPY = 102,
    ACTIVITY_FILL = 103,
    ACTIVITY_WAIT = 105,
    ACTIVITY_CUDA_EVENT = 106
};

/* GPU activities and host calls start with the same three fields. */
static inline void set_common_field(struct nsys_record *record, const struct wire_field *field)
{
    const uint64_t START = 1, END = 2, CORRELATION = 3;
    if (field->number == START)
        record->start = (int64_t)field->value;
    else if (field->number == END)
        record->end = (int64_t)field->value;
    else if (field->number == CORRELATION)
        record->correlation = (int64_t)field->value;
}

static inline bool decode_kernel(struct wire body, bool needs_dimensions, struct nsys_record *record)
{
    const uint64_t DEMANGLED_NAME = 1, FIRST_DIMENSION = 10;
    record->kind = NSYS_KERNEL;
    for (struct wire_field field;
         (needs_dimensions || record->name_id == ID_MISSING) && wire_read_field(&body, &field);) {
        if (field.number == DEMANGLED_NAME)
            record->name_id = (uint32_t)field.value;
        else if (field.number - FIRST_DIMENSION < NSYS_DIMENSION_COUNT)
            record->dimensions[field.number - FIRST_DIMENSION] = (uint32_t)field.value;
    }
    return !body.failed;
}

static inline bool decode_transfer(struct wire body, enum nsys_kind kind, struct nsys_record *record)
{
    const uint64_t BYTES = 1, COPY_KIND = 2;
    record->kind = kind;
    for (struct wire_field field; wire_read_field(&body, &field);) {
        if (field.number == BYTES)
            record->bytes = (int64_t)field.value;
        else if (field.number == COPY_KIND && kind == NSYS_COPY)
            record->subtype = (uint32_t)field.value;
    }
    return !body.failed;
}

static inline bool decode_gpu_activity(struct wire body, bool needs_dimensions, struct nsys_record *record)
{
    enum : uint8_t {
        DEVICE = 4,
        STREAM = 6,
        GLOBAL_ID = 8
    };
    record->kind = NSYS_UNKNOWN_WORK;
    for (struct wire_field field; wire_read_field(&body, &field);) {
        switch (field.number) {
        case DEVICE:
            record->device = (uint32_t)field.value;
            break;
        case STREAM:
            record->stream = (uint32_t)field.value;
            break;
        case GLOBAL_ID:
            record->global_id = field.value;
            break;
        case ACTIVITY_KERNEL:
            body.failed |= !decode_kernel(field.bytes, needs_dimensions, record);
            break;
        case ACTIVITY_COPY:
        case ACTIVITY_FILL:
            body.failed |= !decode_transfer(field.bytes, field.number == ACTIVITY_COPY ? NSYS_COPY : NSYS_FILL, record);
            break;
        case ACTIVITY_WAIT:
            record->kind = NSYS_GPU_WAIT;
            break;
        case ACTIVITY_CUDA_EVENT:
            record->kind = NSYS_IGNORED;
            break;
        default:
            set_common_field(record, &field);
        }
    }
    return !body.failed;
}

static inline bool decode_host_call(struct wire body, struct nsys_record *record)
{
    const uint64_t EVENT_CLASS = 6, NAME = 7, GLOBAL_ID = 13;
    record->kind = NSYS_CUDA_CALL;
    for (struct wire_field field; wire_read_field(&body, &field);) {
        if (field.number == EVENT_CLASS)
            record->kind = nsys_classify_host_call(field.value);
        else if (field.number == NAME)
            record->name_id = (uint32_t)field.value;
        else if (field.number == GLOBAL_ID)
            record->global_id = field.value;
        else
            set_common_field(record, &field);
    }
    return !body.failed;
}

static inline bool decode_nvtx(struct wire body, struct report_record *decoded)
{
    enum : uint8_t {
        TYPE = 1,
        START = 2,
        TEXT = 7,
        PAYLOADS = 8,
        GLOBAL_ID = 9,
        END = 10,
        NAME = 12,
        DOMAIN = 13
    };
    struct nsys_record *record = &decoded->record;
    record->kind = NSYS_NVTX;
    for (struct wire_field field; wire_read_field(&body, &field);) {
        switch (field.number) {
        case TYPE:
            record->subtype = (uint32_t)field.value;
            break;
        case START:
            record->start = (int64_t)field.value;
            break;
        case TEXT:
            record->text = wire_get_text(field.bytes);
            break;
        case PAYLOADS:
            decoded->payloads = field.bytes;
            break;
        case GLOBAL_ID:
            record->global_id = field.value;
            break;
        case END:
            record->end = (int64_t)field.value;
            break;
        case NAME:
            record->name_id = (uint32_t)field.value;
            break;
        case DOMAIN:
            record->domain = field.value;
            break;
        default:
            break;
        }
    }
    return !body.failed;
}

bool report_decode_record(struct wire message, bool needs_dimensions, struct report_record *decoded)
{
    decoded->record = nsys_make_record(NSYS_IGNORED);
    decoded->payloads = (struct wire){};
    for (struct wire_field field; wire_read_field(&message, &field);) {
        if (field.number == BODY_GPU_ACTIVITY)
            return decode_gpu_activity(field.bytes, needs_dimensions, &decoded->record);
        if (field.number == BODY_HOST_CALL)
            return decode_host_call(field.bytes, &decoded->record);
        if (field.number == BODY_NVTX)
            return decode_nvtx(field.bytes, decoded);
    }
    return !message.failed;
}
