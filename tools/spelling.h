/* Which word a mistyped one was meant to be. */
#ifndef VN_TOOLS_SPELLING_H
#define VN_TOOLS_SPELLING_H

#include <stddef.h>

/* Start from {.typed = word}, and consider each word that it could be. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while none is near enough */
    size_t slips;
} vn_guess;

void vn_guess_consider(vn_guess *guess, const char *word);

#endif
