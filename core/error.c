#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

void vn_error_set(vn_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void vn_error_prefix(vn_error *error, const char *format, ...)
{
    const vn_error cause = *error;
    vn_error context;

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.message, sizeof context.message, format, arguments);
    va_end(arguments);

    vn_error_set(error, "%s: %s", context.message, cause.message);
}

void vn_notice(const vn_reporter *reporter, const char *format, ...)
{
    if (!reporter || !reporter->notice)
        return;

    vn_error notice;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice.message, sizeof notice.message, format, arguments);
    va_end(arguments);

    reporter->notice(reporter->context, notice.message);
}

void vn_progress(const vn_reporter *reporter, const char *task, uint64_t done, uint64_t total)
{
    if (reporter && reporter->progress)
        reporter->progress(reporter->context, task, done, total);
}
