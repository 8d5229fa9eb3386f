/* The words after -o that are not long options. */
#include "cli/cli.h"
#include "cli/spelling.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

/* fstab may pass these. They are meant for mount(8), or change nothing in a read-only tree with no links. libfuse
 * refuses them, or some of them, depending on its version. */
static const char *const WITHOUT_EFFECT[] = {
    "atime",         "noatime",   "diratime",    "nodiratime", "relatime",   "norelatime", "strictatime",
    "nostrictatime", "lazytime",  "nolazytime",  "iversion",   "noiversion", "mand",       "nomand",
    "silent",        "loud",      "defaults",    "auto",       "noauto",     "user",       "nouser",
    "users",         "nousers",   "owner",       "noowner",    "group",      "nogroup",    "nofail",
    "_netdev",       "symfollow", "nosymfollow", "comment=*",  "[xX]-*"};

/* Only to suggest: ours, and those of libfuse that people type. */
static const char *const USUAL[] = {"umask", "uid", "gid", "nonempty", "allow_other", "allow_root", "auto_unmount"};

static bool is_without_effect(const char *option)
{
    for (size_t i = 0; i < COUNT_OF(WITHOUT_EFFECT); i++)
        if (fnmatch(WITHOUT_EFFECT[i], option, 0) == 0)
            return true;
    return false;
}

static bool has_name(const char *option, const char *name)
{
    return strncmp(option, name, strlen(name)) == 0 && option[strlen(name)] == '=';
}

static bool take_number(const char *option, int base, unsigned most, const char *expected, unsigned *number)
{
    const char *value = strchr(option, '=') + 1;
    char *end;
    unsigned long long parsed = strtoull(value, &end, base);
    *number = (unsigned)parsed;
    if (isdigit((unsigned char)*value) && *end == '\0' && parsed <= most)
        return true;
    say("%.*s takes %s, not '%s'", (int)(value - 1 - option), option, expected, value);
    return false;
}

static void suggest_word(struct spelling *spelling)
{
    for (size_t i = 0; i < COUNT_OF(USUAL); i++)
        spelling_consider(spelling, USUAL[i]);
    for (size_t i = 0; i < COUNT_OF(WITHOUT_EFFECT); i++)
        if (strchr(WITHOUT_EFFECT[i], '*') == nullptr)
            spelling_consider(spelling, WITHOUT_EFFECT[i]);
    if (spelling->nearest != nullptr && spelling->distance > 0)
        say("did you mean -o %s?", spelling->nearest);
}

static bool pass_to_libfuse(const char *option, struct spelling *spelling, struct buffer *list)
{
    buffer_append_string(list, list->length > 0 && *option != '\0' ? "," : "");
    for (; *option != '\0'; option++)
        buffer_printf(list, "%s%c", *option == ',' || *option == '\\' ? "\\" : "", *option);
    if (mount_accepts(&(struct mount_options){.fuse_options = buffer_string(list)}))
        return true;
    suggest_word(spelling);
    return false;
}

bool mount_options_apply(const char *option, struct spelling *spelling, struct invocation *invocation)
{
    struct mount_options *mount = &invocation->mount;
    if (has_name(option, "umask"))
        return take_number(option, 8, 0777, "an octal mask such as 022", &mount->umask);
    if (has_name(option, "uid"))
        return mount->has_uid = take_number(option, 10, UINT32_MAX - 1, "a user's number", &mount->uid);
    if (has_name(option, "gid"))
        return mount->has_gid = take_number(option, 10, UINT32_MAX - 1, "a group's number", &mount->gid);
    if (strcmp(option, "nonempty") == 0)
        invocation->may_hide_files = true;
    else if (!is_without_effect(option))
        return pass_to_libfuse(option, spelling, &invocation->fuse_options);
    return true;
}
