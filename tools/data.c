#include "tools/data.h"

#include "tools/budget.h"

static vn_status reading_options(const vn_options *options, vn_console *console, vn_dataset_options *reading,
                                 vn_error *error)
{
    if (!options->cache)
        return VN_FAIL(error, VN_BAD_INPUT, "neither HOME nor XDG_CACHE_HOME is set; name a folder with --cache");

    *reading = (vn_dataset_options){.cache = options->cache, .reporter = &console->reporter};
    return VN_OK;
}

vn_status vn_data_open_sources(const char *const *sources, size_t source_count, const vn_options *options,
                               vn_console *console, vn_dataset **dataset, vn_error *error)
{
    vn_dataset_options reading;
    VN_TRY(reading_options(options, console, &reading, error));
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

vn_status vn_data_open_results(const vn_options *options, vn_console *console, vn_results **results, vn_error *error)
{
    vn_dataset_options reading;
    VN_TRY(reading_options(options, console, &reading, error));
    return vn_results_open(options->results, &reading, results, error);
}
