/* voxelnet simulate: a labelled data set for those who have none yet. */
#include "datasets/simulator/simulator.h"
#include "tools/commands.h"

static vn_simulation simulation_of(const vn_options *options)
{
    bool varied = options->given[OPTION_VARIED];
    bool any_lidar = varied && !options->given[OPTION_BEAMS];
    return (vn_simulation){.seed = options->seed, .beams = any_lidar ? 0 : options->beams, .varied = varied};
}

static vn_status check(const vn_options *options, vn_error *error)
{
    const vn_simulation simulation = simulation_of(options);
    return vn_simulation_check(&simulation, error);
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    const vn_simulation simulation = simulation_of(options);
    VN_TRY(vn_simulation_write(&simulation, options->frames, options->output, &console->reporter, error));

    if (options->given[OPTION_JSON])
        return vn_print_json(
            console,
            json_pack("{so sI}", "output", vn_json_text(options->output), "frames", (json_int_t)options->frames),
            error);
    vn_print("Wrote %zu simulated frame%s to %s\n", options->frames, vn_plural(options->frames), options->output);
    return VN_OK;
}

const vn_command vn_simulate_command = {
    .usage.name = "simulate",
    .usage.summary = "write a labelled synthetic data set",
    .usage.help = "Writes scans of made-up streets with cars, pedestrians and cyclists, in KITTI's\n"
                  "layout. The last fifth of the frames is the val split.\n\n"
                  "--varied adds trucks, barriers and the ego vehicle, and writes points/ and\n"
                  "labels/, labelled all round. Its lidars have 16, 32, 40, 48, 64, 96, 125 or 128\n"
                  "beams, and all are used unless --beams is given.\n\n"
                  "  voxelnet simulate -o streets --frames 200\n",
    .usage.output = {"DIR", "a new or empty folder to write"},
    .usage.required = {OPTION_OUTPUT},
    .usage.optional = {OPTION_FRAMES, OPTION_BEAMS, OPTION_VARIED, OPTION_SEED, OPTION_JSON},
    .check = check,
    .run = run,
};
