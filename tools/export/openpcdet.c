/* OpenPCDet's custom data set. It splits a label's line at single spaces, and takes the last word for the class. */
#include "datasets/labels/rows.h"
#include "tools/export/export.h"
#include "tools/outputs.h"

static vn_status put_box(vn_writer *writer, const vn_box *box, const char *class_name, vn_error *error)
{
    char word[VN_NAME_SIZE] = "";
    for (size_t i = 0; class_name[i]; i++)
        word[i] = vn_row_letter(class_name[i]);

    char line[256];
    snprintf(line, sizeof line, "%.9g %.9g %.9g %.9g %.9g %.9g %.9g %s\n", box->x, box->y, box->z, box->length,
             box->width, box->height, box->yaw, word);
    return vn_export_put_text(writer, line, error);
}

static vn_status save_labels(const vn_export *export, const vn_export_frame *frame, vn_error *error)
{
    vn_path path;
    vn_writer writer;
    VN_TRY(vn_export_path(export, "labels", frame->scan->name, ".txt", &path, error));
    VN_TRY(vn_writer_open(path.text, &writer, error));

    vn_status status = VN_OK;
    for (const vn_detection *found = frame->boxes; found < frame->boxes + frame->count && status == VN_OK; found++)
        status = put_box(&writer, &found->box, export->classes->names[found->class_index], error);
    return vn_writer_close(&writer, status, error);
}

/* OpenPCDet needs both lists. */
static vn_status begin(vn_export *export, vn_error *error)
{
    vn_path path;
    vn_writer val;
    VN_TRY(vn_export_path(export, "ImageSets", "val", ".txt", &path, error));
    VN_TRY(vn_writer_open(path.text, &val, error));
    VN_TRY(vn_writer_close(&val, VN_OK, error));
    return vn_export_open_index(export, "ImageSets", "train", ".txt", error);
}

static vn_status add(vn_export *export, const vn_export_frame *frame, vn_error *error)
{
    VN_TRY(vn_export_npy(export, "points", frame->scan, error));
    VN_TRY(save_labels(export, frame, error));
    if (!export->has_index)
        VN_TRY(begin(export, error));
    return vn_export_put_text(&export->index, vn_output_name(frame->scan->name, "\n").text, error);
}

const vn_export_format vn_openpcdet_export = {
    "model-labelled frame", vn_export_open_empty, add, .index_end = "",
    .advice = "every frame is in ImageSets/train.txt; move those to score on to the val.txt beside it"};
