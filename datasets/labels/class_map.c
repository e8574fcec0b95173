#include "datasets/labels/class_map.h"

#include <string.h>

/* Without the spaces about it. False if nothing is left, or too much. */
static bool take_name(const char *start, const char *end, char name[VN_NAME_SIZE])
{
    start += strspn(start, " ");
    while (end > start && end[-1] == ' ')
        end--;
    if (end <= start || end - start >= VN_NAME_SIZE)
        return false;

    memcpy(name, start, (size_t)(end - start));
    return !strchr(name, '=');
}

vn_status vn_class_map_parse(const char *text, vn_class_map *map, vn_error *error)
{
    *map = (vn_class_map){0};
    for (const char *rule = text; rule && *rule; map->count++) {
        if (map->count == VN_MAX_CLASS_RULES)
            return VN_FAIL(error, VN_BAD_INPUT, "the class map has more rules than the limit of %d",
                           VN_MAX_CLASS_RULES);

        const size_t length = strcspn(rule, ",");
        const char *equals = memchr(rule, '=', length);
        if (!equals || !take_name(rule, equals, map->rules[map->count].from) ||
            !take_name(equals + 1, rule + length, map->rules[map->count].to))
            return VN_FAIL(error, VN_BAD_INPUT, "the class map's \"%.*s\" is not FROM=TO, with names of 1 to %d bytes",
                           (int)(length < 200 ? length : 200), rule, VN_NAME_SIZE - 1);
        rule += length + (rule[length] == ',');
    }
    return VN_OK;
}

static bool fits(const char *pattern, const char *name)
{
    const size_t length = strlen(pattern);
    if (pattern[length - 1] != '*')
        return vn_same_class(pattern, name);

    char start[VN_NAME_SIZE] = "";
    memcpy(start, name, strnlen(name, length - 1));
    start[length - 1] = '*';
    return vn_same_class(pattern, start);
}

size_t vn_class_map_apply(const vn_class_map *map, vn_label *label)
{
    for (size_t i = 0; i < map->count && !label->dont_care; i++) {
        if (fits(map->rules[i].from, label->name)) {
            memcpy(label->name, map->rules[i].to, VN_NAME_SIZE);
            return i;
        }
    }
    return map->count;
}
