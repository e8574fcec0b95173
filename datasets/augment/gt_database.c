/* A loader for a data set: chooses the frames that give objects to paste. */
#include <stdlib.h>

#include "core/memory.h"
#include "datasets/loader.h"

/* A frame whose id is in the val list of either data set gives none. */
static vn_status choose(const vn_loader_options *options, vn_donors *donors, vn_error *error)
{
    const vn_split_request request = {.usual = VN_SPLIT_TRAIN, .scans = true, .labels = true, .skip_unreadable = true};
    if (options->paste_data)
        VN_TRY(vn_dataset_select(options->paste_data, &request, &donors->split, error));

    const vn_split *split = donors->split ? donors->split : options->split;
    donors->withheld = vn_allocate(vn_split_about(split)->frame_count, sizeof(bool), error);
    if (!donors->withheld)
        return VN_NO_MEMORY;

    const vn_dataset *guards[] = {options->data, options->paste_data};
    for (size_t i = 0; i < VN_COUNT(guards); i++)
        if (guards[i])
            VN_TRY(vn_dataset_mark_listed(guards[i], "val", split, donors->withheld, error));
    return VN_OK;
}

vn_status vn_loader_create(const vn_loader_options *options, const vn_reporter *reporter, vn_loader **loader,
                           vn_error *error)
{
    *loader = NULL;
    vn_donors donors = {0};
    vn_status status = vn_loader_pastes(options) ? choose(options, &donors, error) : VN_OK;
    if (status == VN_OK)
        status = vn_loader_start(options, &donors, reporter, loader, error);
    if (status != VN_OK)
        vn_split_close(donors.split);
    free(donors.withheld);
    return status;
}
