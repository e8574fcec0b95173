#include "tools/data.h"

#include "tools/budget.h"

vn_status vn_data_open_sources(const char *const *sources, size_t source_count, const vn_options *options,
                               vn_console *console, vn_dataset **dataset, vn_error *error)
{
    const vn_dataset_options reading = {options->cache, &console->reporter, .class_map = options->class_map,
                                        .sweeps = options->sweeps, .memory = vn_reading_room(options)};
    return vn_dataset_open(sources, source_count, &reading, dataset, error);
}

vn_status vn_data_open(const vn_options *options, vn_console *console, vn_dataset **dataset, vn_error *error)
{
    return vn_data_open_sources(options->operands, options->operand_count, options, console, dataset, error);
}

vn_status vn_data_select(const vn_options *options, vn_split_request request, vn_console *console, vn_split **split,
                         vn_error *error)
{
    vn_dataset *dataset = NULL;
    VN_TRY(vn_data_open(options, console, &dataset, error));

    request.name = options->split;
    request.memory = vn_reading_room(options);
    vn_status status = vn_dataset_select(dataset, &request, split, error);
    vn_dataset_close(dataset);
    return status;
}
