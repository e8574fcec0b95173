#include "core/wording.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* In UTF-8, the controls above ASCII are C2 80 to C2 9F. */
static size_t replace_controls(unsigned char *text)
{
    size_t i = 0;
    for (; text[i]; i++) {
        if (text[i] == 0xC2 && text[i + 1] >> 5 == 0x80 >> 5)
            text[i] = text[i + 1] = '?';
        else if ((text[i] < ' ' && text[i] != '\t' && text[i] != '\n') || text[i] == 0x7F)
            text[i] = '?';
    }
    return i;
}

/* The C locale is built in, so asking for it allocates nothing. It is set for this thread alone. */
size_t vn_format_list(char *text, size_t size, const char *format, va_list arguments)
{
    const locale_t hosts = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    vsnprintf(text, size, format, arguments);
    freelocale(uselocale(hosts));
    return replace_controls((unsigned char *)text);
}

size_t vn_format(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t length = vn_format_list(text, size, format, arguments);
    va_end(arguments);
    return length;
}

/* Those that make three significant digits. */
static int decimals_for(double value)
{
    return (value < 99.95) + (value < 9.995);
}

vn_short_text vn_size_text(size_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1023.5; unit++)
        value /= 1024;

    vn_short_text size;
    vn_format(size.text, sizeof size.text, "%.*f %s", unit ? decimals_for(value) : 0, value, units[unit]);
    return size;
}

vn_short_text vn_duration_text(double seconds)
{
    const double whole = round(seconds);
    const double minutes = round(seconds / 60);
    const double hours = round(seconds / 3600);

    vn_short_text duration;
    if (whole < 60)
        vn_format(duration.text, sizeof duration.text, "%.*f s", decimals_for(10 * seconds), seconds);
    else if (whole < 3600)
        vn_format(duration.text, sizeof duration.text, "%.0f min %.0f s", floor(whole / 60), fmod(whole, 60));
    else if (hours < 48)
        vn_format(duration.text, sizeof duration.text, "%.0f h %.0f min", floor(minutes / 60), fmod(minutes, 60));
    else
        vn_format(duration.text, sizeof duration.text, "%.0f days %.0f h", floor(hours / 24), fmod(hours, 24));
    return duration;
}

vn_long_text vn_range_text(const double range[6])
{
    vn_long_text words;
    vn_format(words.text, sizeof words.text, "x %g to %g, y %g to %g, z %g to %g", range[0], range[3], range[1],
              range[4], range[2], range[5]);
    return words;
}

void vn_listing_add(vn_listing *list, const char *format, ...)
{
    size_t length = strlen(list->text);
    if (length > 0 && length + 2 < sizeof list->text)
        length += (size_t)sprintf(list->text + length, ", ");

    va_list arguments;
    va_start(arguments, format);
    vn_format_list(list->text + length, sizeof list->text - length, format, arguments);
    va_end(arguments);
}
