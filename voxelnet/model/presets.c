#include "voxelnet/model/presets.h"

#include <stddef.h>

#define EMBED(symbol, file)                                                                     \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" file "\"\n.byte 0\n.popsection\n"); \
    extern const char(symbol)[] __attribute__((visibility("hidden")))

EMBED(vn_lite_json, "voxelnet/model/presets/lite.json");
EMBED(vn_lite_360_json, "voxelnet/model/presets/lite-360.json");
EMBED(vn_paper_json, "voxelnet/model/presets/paper.json");
EMBED(vn_pedestrian_json, "voxelnet/model/presets/paper-pedestrian.json");
EMBED(vn_cyclist_json, "voxelnet/model/presets/paper-cyclist.json");
EMBED(vn_second_json, "voxelnet/model/presets/second.json");
EMBED(vn_pointpillars_json, "voxelnet/model/presets/pointpillars.json");
EMBED(vn_centerpoint_json, "voxelnet/model/presets/centerpoint.json");

const vn_preset vn_presets[] = {
    {"lite", vn_lite_json},
    {"lite-360", vn_lite_360_json},
    {"paper", vn_paper_json},
    {"paper-pedestrian", vn_pedestrian_json},
    {"paper-cyclist", vn_cyclist_json},
    {"second", vn_second_json},
    {"pointpillars", vn_pointpillars_json},
    {"centerpoint", vn_centerpoint_json},
    {NULL, NULL},
};
