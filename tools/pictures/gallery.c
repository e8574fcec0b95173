#include "tools/pictures/gallery.h"

#include "core/memory.h"
#include "tools/outputs.h"
#include "tools/values.h"

enum {
    PAGE_WIDTH = 1440,
    PAGE_HEIGHT = 900,
    TILE_WIDTH = 960,
    TILE_HEIGHT = 640,
    TILE_COLUMNS = 2,
};

static bool has_tiles(const vn_gallery *gallery)
{
    return gallery->room > 1 && !vn_plot_is_folder(gallery->plot);
}

static size_t width_of(const vn_gallery *gallery)
{
    return has_tiles(gallery) ? TILE_COLUMNS * TILE_WIDTH : PAGE_WIDTH;
}

static size_t height_of(const vn_gallery *gallery)
{
    return has_tiles(gallery) ? vn_divide_up(gallery->room, TILE_COLUMNS) * TILE_HEIGHT : PAGE_HEIGHT;
}

vn_status vn_gallery_open(vn_gallery *gallery, const char *plot, const vn_setting *setting, size_t total,
                          vn_error *error)
{
    *gallery = (vn_gallery){0};
    if (!plot)
        return VN_OK;

    const bool folder = vn_plot_is_folder(plot);
    *gallery = (vn_gallery){plot, *setting, total, .room = folder ? total : vn_min(total, VN_SHEET_FRAMES)};
    return folder ? VN_OK : vn_picture_check_replaceable(plot, error);
}

void vn_gallery_close(vn_gallery *gallery)
{
    vn_canvas_close(&gallery->sheet);
}

size_t vn_gallery_bytes(const vn_gallery *gallery)
{
    return gallery->room ? vn_canvas_bytes(width_of(gallery), height_of(gallery), VN_SYSTEM_FONT) : 0;
}

bool vn_gallery_wants(const vn_gallery *gallery, size_t frame)
{
    return gallery->drawn < gallery->room && (uint64_t)frame * gallery->room % gallery->total < gallery->room;
}

static vn_status save(const vn_gallery *gallery, const char *name, vn_error *error)
{
    if (!vn_plot_is_folder(gallery->plot))
        return vn_canvas_save(&gallery->sheet, gallery->plot, error);

    vn_path path;
    VN_TRY(vn_output_path(&path, gallery->plot, name, ".png", error));
    return vn_canvas_save(&gallery->sheet, path.text, error);
}

vn_status vn_gallery_add(vn_gallery *gallery, const vn_sight *sight, vn_error *error)
{
    if (!gallery->sheet.pen)
        gallery->sheet = vn_canvas_open(width_of(gallery), height_of(gallery), VN_SYSTEM_FONT);

    const size_t row = gallery->drawn / TILE_COLUMNS;
    const size_t column = gallery->drawn % TILE_COLUMNS;
    const vn_area tile = {(double)column * TILE_WIDTH, (double)row * TILE_HEIGHT, TILE_WIDTH, TILE_HEIGHT};
    vn_birds_eye_draw_tracks(&gallery->sheet, has_tiles(gallery) ? tile : gallery->sheet.area, &gallery->setting, sight,
                             gallery->trails);
    gallery->drawn++;
    if (has_tiles(gallery) && gallery->drawn < gallery->room)
        return VN_OK;

    const vn_status status = save(gallery, sight->name, error);
    vn_canvas_close(&gallery->sheet);
    return status;
}

vn_status vn_gallery_add_frame(vn_gallery *gallery, const vn_split *split, size_t frame, const char *remark,
                               const vn_labels *found, vn_error *error)
{
    const vn_frame_summary about = vn_split_frame(split, frame);
    vn_pool pool = {0};
    vn_point *points = vn_pool_take(&pool, about.point_count, sizeof *points);
    vn_labels labels = {vn_pool_take(&pool, about.label_count, sizeof(vn_label)), .count = about.label_count};

    vn_status status = vn_pool_status(&pool, error);
    if (status == VN_OK)
        status = vn_split_read_points(split, frame, points, error);
    if (status == VN_OK)
        status = vn_split_read_labels(split, frame, labels.items, error);
    if (status == VN_OK)
        status = vn_gallery_add(
            gallery, &(vn_sight){about.id, remark, {points, .count = about.point_count}, &labels, found}, error);
    vn_pool_free(&pool);
    return status;
}

void vn_gallery_report(const vn_gallery *gallery, vn_console *console)
{
    if (gallery->drawn < gallery->total)
        vn_console_note(console, "%s: a picture of %zu of the %zu frames; give --plot a folder to draw each",
                        gallery->plot, gallery->drawn, gallery->total);
    else if (gallery->drawn > 0)
        vn_console_note(console, "%s: %s of %zu frame%s", gallery->plot,
                        gallery->drawn > 1 && !has_tiles(gallery) ? "pictures" : "a picture", gallery->drawn,
                        vn_plural(gallery->drawn));
}
