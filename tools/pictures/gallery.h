/* Where --plot puts frames. A name that ends in .png is one picture, of a few frames side by side if there are several.
 * Any other is a folder, with a picture for each. */
#ifndef VN_TOOLS_PICTURES_GALLERY_H
#define VN_TOOLS_PICTURES_GALLERY_H

#include "datasets/dataset.h"
#include "tools/console.h"
#include "tools/pictures/birds_eye.h"

enum {
    VN_SHEET_FRAMES = 6 /* in one picture, at most */
};

/* One of all zeros wants no frame. */
typedef struct {
    const char *plot;
    vn_setting setting;
    size_t total; /* the frames that there are */
    size_t room;  /* for so many of them */
    size_t drawn;
    vn_canvas sheet;
    const vn_trail *trails; /* of the next sight's boxes, if they are tracked */
} vn_gallery;

/* Writes nothing, but fails at once if the one picture would replace another's file. `plot` may be NULL. */
vn_status vn_gallery_open(vn_gallery *gallery, const char *plot, const vn_setting *setting, size_t total,
                          vn_error *error);
void vn_gallery_close(vn_gallery *gallery);

/* The resident memory that it will take. */
size_t vn_gallery_bytes(const vn_gallery *gallery);

/* Whether this frame is among those, evenly spread, that there is room for. */
bool vn_gallery_wants(const vn_gallery *gallery, size_t frame);

/* Call it `room` times. The sight's name, a frame's id or a scan's path, names its file in a folder. */
vn_status vn_gallery_add(vn_gallery *gallery, const vn_sight *sight, vn_error *error);

/* The same for a frame of a split that has scans and labels. `remark` and `found` may be NULL. */
vn_status vn_gallery_add_frame(vn_gallery *gallery, const vn_split *split, size_t frame, const char *remark,
                               const vn_labels *found, vn_error *error);

/* Says what was drawn. */
void vn_gallery_report(const vn_gallery *gallery, vn_console *console);

#endif
