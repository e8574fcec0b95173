#include "tools/checking/checking.h"

#include <string.h>

#include "tools/models.h"
#include "tools/pictures/gallery.h"
#include "voxelnet/train/check/fit.h"

/* The gravest finding that has the frame among its examples, or NULL. */
static const vn_finding *finding_about(const vn_findings *findings, const char *id)
{
    const vn_finding *gravest = NULL;
    for (const vn_finding *finding = findings->items; finding < findings->items + findings->count; finding++)
        for (size_t i = 0; finding->frames[i]; i++)
            if (strcmp(finding->frames[i], id) == 0 && (!gravest || finding->severity > gravest->severity))
                gravest = finding;
    return gravest;
}

/* Lower is sooner: 0 to 2 for frames that findings name, then the gallery's even choice, then the rest. */
static size_t rank_of(const vn_gallery *gallery, const vn_finding *finding, size_t frame)
{
    if (finding)
        return VN_FATAL - finding->severity;
    return vn_gallery_wants(gallery, frame) ? VN_FATAL + 1 : VN_FATAL + 2;
}

static vn_status draw_frames(vn_gallery *gallery, const vn_sample_set *set, const vn_findings *findings,
                             vn_console *console, vn_error *error)
{
    for (size_t rank = 0; rank <= VN_FATAL + 1; rank++) {
        for (size_t frame = 0; frame < gallery->total && gallery->drawn < gallery->room; frame++) {
            const vn_finding *finding = finding_about(findings, vn_split_frame(set->split, frame).id);
            if (rank_of(gallery, finding, frame) != rank)
                continue;
            VN_TRY(vn_set_sensor_at(set, frame, &gallery->setting.sensor, error));
            VN_TRY(vn_gallery_add_frame(gallery, set->split, frame, finding ? finding->kind : NULL, NULL, error));
            vn_progress(&console->reporter, "drawing", gallery->drawn, gallery->room);
        }
    }
    vn_gallery_report(gallery, console);
    return VN_OK;
}

vn_status vn_check_plots_draw(const vn_examination *examination, const char *plot, vn_console *console, vn_error *error)
{
    vn_gallery gallery;
    const vn_setting setting = vn_setting_of(&examination->config);
    VN_TRY(vn_gallery_open(&gallery, plot, &setting, vn_split_about(examination->split)->frame_count, error));

    const vn_sample_set set = vn_set_for(examination->split, &examination->config);
    const vn_status status = draw_frames(&gallery, &set, &examination->findings, console, error);
    vn_gallery_close(&gallery);
    return status;
}
