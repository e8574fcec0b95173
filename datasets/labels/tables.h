/* Label files that hold many frames. They are read piece by piece, and never lie in memory whole. */
#ifndef VN_DATASETS_LABEL_TABLES_H
#define VN_DATASETS_LABEL_TABLES_H

#include <jansson.h>

#include "datasets/labels/labels.h"
#include "datasets/text.h"

#define VN_MAX_TABLE_BYTES ((uint64_t)4 << 30)

enum {
    VN_MAX_NESTING = 32,
    VN_MAX_POSES = 1 << 24,
    VN_MAX_TRACKLET_CLASSES = 256,
    VN_TABLE_CHUNK_BYTES = 64 << 10,
};

/* A stretch of an open file, which messages call `name`. */
typedef struct {
    const char *name;
    const vn_file *file;
    uint64_t offset, size;
    size_t memory; /* the most that reading it may take. 0: no limit */
} vn_excerpt;

/* Takes up to `capacity` bytes off the front. `size` is 0 at the end. */
static inline vn_status vn_excerpt_take(vn_excerpt *rest, char *data, size_t capacity, size_t *size, vn_error *error)
{
    *size = rest->size < capacity ? (size_t)rest->size : capacity;
    rest->offset += *size;
    rest->size -= *size;
    return vn_file_read(rest->file, rest->offset - *size, data, *size, error);
}

typedef vn_status vn_json_visit(void *context, const json_t *element, vn_error *error);

/* Visits each element of the array that the text is or, with a `key`, that its object has there. A value that is no
 * array is visited whole. An element may have VN_MAX_LABEL_BYTES, and its numbers are all reals. */
vn_status vn_json_walk(vn_excerpt text, const char *key, vn_json_visit *visit, void *context, vn_error *error);

/* The same for an object that is under `key`: each member is visited as [name, value]. Python's NaN is a null. */
vn_status vn_json_walk_members(vn_excerpt text, const char *key, vn_json_visit *visit, void *context, vn_error *error);

/* Hears of each frame in a table: its scan's path, and its labels or else why they cannot be read. */
typedef struct {
    vn_status (*take)(void *context, vn_field path, const vn_labels *labels, const vn_error *problem, vn_error *error);
    void *context;
} vn_frame_sink;

/* Datumaro's annotations/SUBSET.json. Other JSON has no frames. */
vn_status vn_datumaro_read(vn_excerpt text, const vn_frame_sink *sink, vn_error *error);

/* Where one object is in one frame. */
typedef struct {
    uint32_t frame, tracklet;
    uint8_t name;
    bool out_of_image;
    float h, w, l, translation[3], rotation[3];
} vn_tracklet_pose;

/* A tracklet_labels.xml. */
typedef struct {
    vn_tracklet_pose *poses; /* in the order of their frames */
    size_t count, capacity;
    char names[VN_MAX_TRACKLET_CLASSES][VN_NAME_SIZE];
    size_t name_count;
    bool from_kitti; /* rather than from CVAT, which gives the same tags other meanings */
} vn_tracklets;

/* Start from {0}, and free `poses` even if this fails. It sets from_kitti if the file shows that. */
vn_status vn_tracklets_read(vn_excerpt text, vn_tracklets *tracklets, vn_error *error);

/* Hands the sink a frame, under the path of its scan. `name` is the file's. */
vn_status vn_tracklets_give(const vn_tracklets *tracklets, const char *name, size_t frame, vn_field path,
                            const vn_frame_sink *sink, vn_error *error);

/* Hands it the frames of CVAT's frame_list.txt, which must name all that have a pose. */
vn_status vn_tracklets_give_listed(const vn_tracklets *tracklets, const char *name, vn_text list,
                                   const vn_frame_sink *sink, vn_error *error);

#endif
