#include "tools/values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "core/sensor.h"
#include "voxelnet/train/choice.h"

vn_status vn_parse_text(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    if (!*text)
        return VN_FAIL(error, VN_BAD_INPUT, "expected %s", rule->form);

    *(const char **)value = text;
    return VN_OK;
}

/* From the last dot of the path's last part, or "". */
static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : "";
}

bool vn_plot_is_folder(const char *plot)
{
    return strcasecmp(extension_of(plot), ".png") != 0;
}

/* A name such as view.jpg, or - for the standard output, is hardly meant as a new folder's. */
vn_status vn_parse_plot(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    struct stat about;
    const bool like_a_file = *extension_of(text) != '\0' || strcmp(text, "-") == 0;
    if (vn_plot_is_folder(text) && (stat(text, &about) == 0 ? !S_ISDIR(about.st_mode) : like_a_file))
        return VN_FAIL(error, VN_BAD_INPUT, "expected a name that ends in .png, or a folder's, such as plots/");
    return vn_parse_text(text, rule, value, error);
}

vn_status vn_parse_paths(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    vn_path_list *list = value;
    if (list->count == VN_COUNT(list->paths))
        return VN_FAIL(error, VN_BAD_INPUT, "can be given %zu times at most", VN_COUNT(list->paths));
    return vn_parse_text(text, rule, &list->paths[list->count++], error);
}

vn_status vn_parse_whole(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    char *end = NULL;
    errno = 0;
    const uint64_t whole = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || (double)whole < rule->low || (double)whole > rule->high)
        return VN_FAIL(error, VN_BAD_INPUT, "expected a whole number from %.15g to %.15g", rule->low, rule->high);

    *(uint64_t *)value = whole;
    return VN_OK;
}

vn_status vn_parse_count(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    uint64_t whole = 0;
    VN_TRY(vn_parse_whole(text, rule, &whole, error));
    *(size_t *)value = (size_t)whole;
    return VN_OK;
}

static const char *after_spaces(const char *text)
{
    return text + strspn(text, " ");
}

/* Moves `text` past a decimal number and the spaces around it. NAN if there is none within the rule's bounds. */
static double take_number(const char **text, const vn_value_rule *rule)
{
    char *end = NULL;
    const double number = strtod(*text, &end);
    const bool decimal = end > *text && end <= *text + strspn(*text, " +-.0123456789eE");
    *text = after_spaces(end);
    return decimal && number >= rule->low && number <= rule->high ? number : NAN;
}

vn_status vn_parse_size(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    static const char units[] = "KMGT";
    double bytes = take_number(&text, &(vn_value_rule){.high = INFINITY});
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    if (unit) {
        bytes *= pow(1024, (double)(unit - units + 1));
        text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
    }

    if ((*text && strcasecmp(text, "B") != 0) || !(bytes >= rule->low && bytes < rule->high))
        return VN_FAIL(error, VN_BAD_INPUT, "expected a size such as 512M or 1.5G");
    *(size_t *)value = (size_t)bytes;
    return VN_OK;
}

vn_status vn_parse_numbers(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    size_t count = 1;
    for (const char *letter = rule->form; *letter; letter++)
        count += *letter == ',';

    double *numbers = value;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = take_number(&text, rule);
        if (!isnan(numbers[i]) && *text++ == (i + 1 < count ? ',' : '\0'))
            continue;
        if (count == 1)
            return VN_FAIL(error, VN_BAD_INPUT, "expected a number from %g to %g", rule->low, rule->high);
        return VN_FAIL(error, VN_BAD_INPUT, "expected %s: %zu numbers from %g to %g, with commas between them",
                       rule->form, count, rule->low, rule->high);
    }
    return VN_OK;
}

vn_status vn_parse_scale(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    if (strcasecmp(text, "none") == 0)
        *(double *)value = VN_NO_INTENSITY;
    else if (vn_parse_numbers(text, rule, value, error) != VN_OK)
        return VN_FAIL(error, VN_BAD_INPUT, "expected a number from %g to %g, or none", rule->low, rule->high);
    return VN_OK;
}

vn_status vn_parse_range(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    VN_TRY(vn_parse_numbers(text, rule, value, error));

    const double *lower = value;
    const double *upper = lower + 3;
    for (size_t axis = 0; axis < 3; axis++) {
        if (lower[axis] >= upper[axis])
            return VN_FAIL(error, VN_BAD_INPUT, "%c would run from %g to %g; give the lower corner first, as in %s",
                           (int)('x' + axis), lower[axis], upper[axis], rule->form);
    }
    return VN_OK;
}

vn_status vn_parse_choice(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    const char *words = rule->words ? rule->words : rule->form;
    const char *word = words;
    for (unsigned index = 0; *word; index++) {
        const size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncasecmp(text, word, length) == 0) {
            *(unsigned *)value = index;
            return VN_OK;
        }
        word += length + (word[length] == '|');
    }
    return VN_FAIL(error, VN_BAD_INPUT, "expected one of %s", words);
}

/* Adds the first `length` characters of `text`, without the spaces around them. */
static vn_status add_class(const char *text, size_t length, vn_class_list *classes, vn_error *error)
{
    const char *start = after_spaces(text);
    const char *end = text + length;
    while (end > start && end[-1] == ' ')
        end--;
    return vn_class_list_add(classes, start, end > start ? (size_t)(end - start) : 0, error);
}

vn_status vn_parse_classes(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    (void)rule;
    do {
        const size_t length = strcspn(text, ",");
        VN_TRY(add_class(text, length, value, error));
        text += length;
    } while (*text++);
    return VN_OK;
}

vn_status vn_parse_ious(const char *text, const vn_value_rule *rule, void *value, vn_error *error)
{
    vn_iou_list *list = value;
    do {
        const char *name = NULL;
        const size_t length = strcspn(text, "=,");
        if (text[length] == '=') {
            VN_TRY(add_class(text, length, &list->classes, error));
            name = list->classes.names[list->classes.count - 1];
            text += length + 1;
        } else if (list->count > list->classes.count) {
            return VN_FAIL(error, VN_BAD_INPUT, "only one number can stand without a class, as in Car=0.7,0.5");
        }

        const double iou = take_number(&text, rule);
        if (isnan(iou) || (*text && *text != ','))
            return VN_FAIL(error, VN_BAD_INPUT, "expected a number from %g to %g, or a list such as Car=0.7,Bus=0.5",
                           rule->low, rule->high);
        list->items[list->count++] = (vn_class_iou){name, iou};
    } while (*text++);
    return VN_OK;
}
