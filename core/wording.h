/* Text, sizes, times and lists, as messages give them. */
#ifndef VN_CORE_WORDING_H
#define VN_CORE_WORDING_H

#include <stdarg.h>

#include "core/error.h"

/* As snprintf and vsnprintf, but numbers have a decimal point whatever the host's locale, and a control character that
 * a terminal would obey becomes a question mark. Tabs and line feeds stay. They return the length that was written. */
size_t vn_format(char *text, size_t size, const char *format, ...) VN_PRINTF(3);
size_t vn_format_list(char *text, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* For use in place: printf("%s", vn_size_text(bytes).text). */
typedef struct {
    char text[32];
} vn_short_text;

vn_short_text vn_size_text(size_t bytes);       /* "512 B", "420 MiB", "1.50 GiB" */
vn_short_text vn_duration_text(double seconds); /* "0.36 s", "42 s", "3 min 20 s", "2 h 5 min" */

typedef struct {
    char text[128];
} vn_long_text;

vn_long_text vn_range_text(const double range[6]); /* "x 0 to 70.4, y -40 to 40, z -3 to 1" */

/* "Car, Van, Truck". Start from {0}. What does not fit is left out. */
typedef struct {
    char text[512];
} vn_listing;

void vn_listing_add(vn_listing *list, const char *format, ...) VN_PRINTF(2);

#endif
