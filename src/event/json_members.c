#include "event/json_members.h"

#include "base/id_map.h"

#include <xxhash.h>

struct json_member {
    struct json_text whole, key; /* the key has no quotes */
};

/* Gives the index of the quote that closes the string at `start`. */
static size_t find_closing_quote(struct json_text text, size_t start)
{
    size_t index = start + 1;
    while (index < text.length && text.text[index] != '"')
        index += text.text[index] == '\\' ? 2 : 1;
    return MIN(index, text.length - 1);
}

/* Removes the first of `members`. False if there is none. */
static bool pop_member(struct json_text *members, struct json_member *member)
{
    if (members->length < strlen(",\"\":"))
        return false;
    size_t key_end = find_closing_quote(*members, 1), end = key_end + 1;
    for (size_t depth = 0; end < members->length && (depth > 0 || members->text[end] != ','); end++) {
        char character = members->text[end];
        if (character == '"')
            end = find_closing_quote(*members, end);
        depth += character == '[' || character == '{';
        depth -= character == ']' || character == '}';
    }
    *member = (struct json_member){{members->text, end}, {members->text + 2, key_end - 2}};
    *members = (struct json_text){members->text + end, members->length - end};
    return true;
}

bool json_members_contain_key(struct json_text members, struct json_text key)
{
    for (struct json_member member; pop_member(&members, &member);)
        if (member.key.length == key.length && memcmp(member.key.text, key.text, key.length) == 0)
            return true;
    return false;
}

void json_members_merge(struct buffer *out, struct json_text members, struct json_text overrides)
{
    struct id_map key_hashes = {};
    struct json_member member;
    for (struct json_text rest = overrides; members.length > 0 && pop_member(&rest, &member);)
        out->failed |= !id_map_put(&key_hashes, XXH3_64bits(member.key.text, member.key.length), 0);
    while (pop_member(&members, &member))
        if (id_map_get(&key_hashes, XXH3_64bits(member.key.text, member.key.length)) == ID_MISSING)
            buffer_append(out, member.whole.text, member.whole.length);
    buffer_append(out, overrides.text, overrides.length);
    id_map_free(&key_hashes);
}
