#include "core/error.h"

#include <string.h>

#include "core/wording.h"

void vn_error_set(vn_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vn_format_list(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void vn_error_prefix(vn_error *error, const char *format, ...)
{
    const vn_error cause = *error;
    vn_error context;

    va_list arguments;
    va_start(arguments, format);
    vn_format_list(context.message, sizeof context.message, format, arguments);
    va_end(arguments);

    vn_error_set(error, "%s: %s", context.message, cause.message);
}

vn_status vn_require(const void *const *pointers, const char *names, vn_error *error)
{
    for (; *names; pointers++) {
        const int length = (int)strcspn(names, ",");
        if (!*pointers)
            return VN_FAIL(error, VN_BAD_INPUT, "the argument `%.*s` is NULL", length, names);
        for (names += length; *names == ',' || *names == ' ';)
            names++;
    }
    return VN_OK;
}

vn_status vn_check_reserved(const uint64_t *words, size_t count, const char *name, vn_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (words[i])
            return VN_FAIL(error, VN_BAD_INPUT,
                           "%s: the reserved words are not 0. Start the struct from zeros; or, if the program uses "
                           "members that voxelnet " VN_VERSION " lacks, upgrade the library",
                           name);
    return VN_OK;
}

void vn_notice(const vn_reporter *reporter, const char *format, ...)
{
    if (!reporter || !reporter->notice)
        return;

    vn_error notice;
    va_list arguments;
    va_start(arguments, format);
    vn_format_list(notice.message, sizeof notice.message, format, arguments);
    va_end(arguments);

    reporter->notice(reporter->context, notice.message);
}

void vn_progress(const vn_reporter *reporter, const char *task, uint64_t done, uint64_t total)
{
    if (reporter && reporter->progress)
        reporter->progress(reporter->context, task, done, total);
}
