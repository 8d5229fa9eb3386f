/* In the index, note 0 is about the whole archive, and the members follow in as many more as they need. */
#include "source/archive/table.h"

#include "source/listing.h"
#include "table/result_cache.h"

#include <stdlib.h>

static const size_t NOTE_SIZE = MIB;

static const char *copy_text(struct member_table *table, const char *text)
{
    return text == nullptr || *text == '\0' ? "" : arena_copy(&table->text, text, strlen(text));
}

int member_table_add(struct member_table *table, struct member member, struct error *err)
{
    if (table->members.count >= FILE_LIMIT)
        return listing_refuse_more_files(err);
    member.path = copy_text(table, member.path);
    member.text = copy_text(table, member.text);
    struct member *place = member.path != nullptr && member.text != nullptr ? array_push(&table->members) : nullptr;
    if (place == nullptr)
        return error_no_memory(err);
    *place = member;
    return 0;
}

int member_table_note_damage(struct member_table *table, const char *message, struct error *err)
{
    return table->damage != nullptr || (table->damage = copy_text(table, message)) != nullptr ? 0
                                                                                              : error_no_memory(err);
}

void member_table_free(struct member_table *table)
{
    free(table->members.items);
    arena_free(&table->text);
    *table = (struct member_table){0};
}

/* The table is smaller than the headers that it stands for, so it is always allowed. */
static struct index_key key_of(uint64_t stamp, uint64_t number)
{
    return (struct index_key){
        .name = index_name(INDEX_DERIVED, "members", number), .stamp = stamp, .allowance = MAX_FACT_SIZE};
}

static void pack_text(struct buffer *note, const char *text)
{
    buffer_append(note, text, strlen(text) + 1);
}

/* Places and times are differences from the member before, which repeat. */
static void pack_member(struct buffer *note, const struct member *member, const struct member *before)
{
    uint64_t numbers[] = {member->kind, member->start - before->start - before->length, member->length,
                          member->size - member->length, (uint64_t)member->modified ^ (uint64_t)before->modified};
    buffer_pack_numbers(note, numbers, COUNT_OF(numbers));
    pack_text(note, member->path);
    pack_text(note, member->text);
}

static void unpack_member(struct unpacker *from, struct member *member)
{
    member->kind = (enum member_kind)unpack_number(from);
    member->start += member->length + unpack_number(from);
    member->length = unpack_number(from);
    member->size = member->length + unpack_number(from);
    member->modified ^= (int64_t)unpack_number(from);
    member->path = unpack_string(from);
    member->text = unpack_string(from);
}

void member_table_keep(const struct member_table *table, struct result_cache *results, uint64_t stamp)
{
    struct buffer note = {0};
    uint64_t numbers[] = {table->members.count, table->is_compressed, table->size, table->sound};
    buffer_pack_numbers(&note, numbers, COUNT_OF(numbers));
    pack_text(&note, table->damage != nullptr ? table->damage : "");
    struct member before = {0};
    for (size_t number = 0, next = 0; results != nullptr && note.length > 0; number++) {
        struct index_key key = key_of(stamp, number);
        result_cache_add_bytes(results, &key, &note);
        for (note.length = 0; next < table->members.count && note.length < NOTE_SIZE; next++) {
            pack_member(&note, &table->members.items[next], &before);
            before = table->members.items[next];
        }
    }
    buffer_free(&note);
}

static bool recall_members(struct member_table *table, struct result_cache *results, struct index_key key,
                           struct member *last)
{
    struct buffer note = {0};
    struct error ignored;
    bool sound = result_cache_find_bytes(results, &key, &note);
    for (struct unpacker from = unpacker_of(&note); sound && from.left > 0;) {
        unpack_member(&from, last);
        sound = !from.failed && member_table_add(table, *last, &ignored) == 0;
    }
    buffer_free(&note);
    return sound;
}

bool member_table_recall(struct member_table *table, struct result_cache *results, uint64_t stamp)
{
    struct buffer note = {0};
    struct error ignored;
    struct index_key key = key_of(stamp, 0);
    if (results == nullptr || !result_cache_find_bytes(results, &key, &note))
        return false;
    struct unpacker from = unpacker_of(&note);
    uint64_t count = unpack_number(&from);
    table->is_compressed = unpack_number(&from) != 0;
    table->size = unpack_number(&from);
    table->sound = unpack_number(&from);
    const char *damage = unpack_string(&from);
    bool sound = !from.failed && (*damage == '\0' || member_table_note_damage(table, damage, &ignored) == 0);
    buffer_free(&note);
    struct member last = {0};
    for (uint64_t number = 1; sound && table->members.count < count; number++)
        sound = recall_members(table, results, key_of(stamp, number), &last);
    if (!sound)
        member_table_free(table);
    return sound;
}
