#include "tools/spelling.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/memory.h"

enum {
    LONGEST = 32
};

/* Levenshtein's distance, in any letter case. `b` has at most LONGEST letters. */
static size_t edits_between(const char *a, const char *b)
{
    const size_t length = strlen(b);
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;

    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = vn_min(replaced, vn_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void vn_guess_consider(vn_guess *guess, const char *word)
{
    const size_t shorter = vn_min(strlen(guess->typed), strlen(word));
    if (shorter < 3 || strlen(word) > LONGEST)
        return;

    /* A word cut short, or drawn out as "evaluate" is, counts as one slip. */
    const size_t slips = strncasecmp(guess->typed, word, shorter) == 0 ? 1 : edits_between(guess->typed, word);
    if (slips <= 2 && (!guess->best || slips < guess->slips)) {
        guess->best = word;
        guess->slips = slips;
    }
}
