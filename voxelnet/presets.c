#include "voxelnet/presets.h"

#include <stddef.h>

#define EMBED(symbol, file)                                                                     \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" file "\"\n.byte 0\n.popsection\n"); \
    extern const char(symbol)[] __attribute__((visibility("hidden")))

EMBED(vn_paper_json, "voxelnet/presets/paper.json");

const vn_preset vn_presets[] = {
    {"paper", vn_paper_json},
    {NULL, NULL},
};
