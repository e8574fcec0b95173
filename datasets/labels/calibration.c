/* KITTI's calibration files. The dialects differ in what they call the same few matrices. */
#include "datasets/labels/camera.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"
#include "datasets/labels/affine.h"
#include "datasets/labels/rows.h"

#define RAW_LIDAR_FILE "calib_velo_to_cam.txt"
#define RAW_CAMERA_FILE "calib_cam_to_cam.txt"

typedef enum {
    PROJECTION,
    RECTIFICATION,
    TO_CAMERA,
    TO_RECTIFIED, /* odometry: the two before in one */
    ROTATION,     /* raw: TO_CAMERA in two */
    TRANSLATION,
    IMAGE_SIZE,
    TO_FIRST_CAMERA, /* Waymo: its labels are in that camera's frame */
    ENTRIES,
} entry;

static const struct {
    size_t rows, columns;
    const char *keys;
} entries[ENTRIES] = {
    [PROJECTION] = {3, 4, "P2 P_rect_02"},
    [RECTIFICATION] = {3, 3, "R0_rect R_rect R_rect_00"},
    [TO_CAMERA] = {3, 4, "Tr_velo_to_cam Tr_velo_cam"},
    [TO_RECTIFIED] = {3, 4, "Tr"},
    [ROTATION] = {3, 3, "R"},
    [TRANSLATION] = {1, 3, "T"},
    [IMAGE_SIZE] = {1, 2, "S_rect_02"},
    [TO_FIRST_CAMERA] = {3, 4, "Tr_velo_to_cam_0"},
};

typedef struct {
    bool given[ENTRIES];
    double values[ENTRIES][3][4]; /* zeros beyond an entry's rows and columns */
} calibration;

/* The first three columns are of unit length and at right angles, give or take numbers typed with two digits. */
static bool is_rotation(const double m[3][4])
{
    for (size_t i = 0; i < 3; i++) {
        for (size_t j = 0; j <= i; j++) {
            if (fabs(m[0][i] * m[0][j] + m[1][i] * m[1][j] + m[2][i] * m[2][j] - (i == j)) > 0.05)
                return false;
        }
    }
    return true;
}

static bool is_image_side(double pixels)
{
    return pixels >= 1 && pixels <= VN_MAX_IMAGE_SIDE;
}

/* What people write where a tool demands a matrix that they do not have: zeros, or an identity. */
static bool is_placeholder(const double m[3][4])
{
    const double diagonal = m[0][0] != 0;
    for (size_t i = 0; i < 9; i++) {
        if (m[i / 3][i % 3] != (i / 3 == i % 3 ? diagonal : 0))
            return false;
    }
    return true;
}

/* What is wrong with an entry, or NULL. */
static const char *fault_of(const calibration *read, entry which)
{
    const double(*m)[4] = read->values[which];
    if (which != IMAGE_SIZE && is_placeholder(m))
        return NULL;

    switch (which) {
    case PROJECTION:
        return fabs(vn_determinant(vn_affine_column(m, 0), vn_affine_column(m, 1), vn_affine_column(m, 2))) > 1e-6
                   ? NULL
                   : "is singular; write the camera's projection row by row";
    case IMAGE_SIZE:
        return is_image_side(m[0][0]) && is_image_side(m[0][1]) ? NULL : "is not an image's width and height";
    case TRANSLATION:
        return NULL;
    default:
        return is_rotation(m) ? NULL : "is singular, or holds no rotation; write the matrix row by row";
    }
}

/* A line's key, which ends at a colon or with its field. The line keeps what follows. */
static vn_field take_key(vn_text *text)
{
    const char *end = text->line.start + text->line.length;
    vn_field key = {text->line.start, 0};
    vn_text_next_field(text, &key);

    /* The first number may share the key's field: "P2:1 0", or "P2: 1, 0". */
    const char *colon = memchr(key.start, ':', key.length);
    if (colon && colon + 1 < key.start + key.length)
        text->line = (vn_field){colon + 1, (size_t)(end - colon - 1)};
    if (colon)
        key.length = (size_t)(colon - key.start);

    vn_text ahead = *text;
    vn_field next;
    if (vn_text_next_field(&ahead, &next) && vn_field_is_any(next, ": ="))
        *text = ahead;
    return key;
}

static vn_status read_line(vn_text *text, calibration *read, vn_error *error)
{
    vn_field key = take_key(text);
    entry which = 0;
    while (which < ENTRIES && !vn_field_is_any(key, entries[which].keys))
        which++;
    if (which == ENTRIES) /* a key that we have no use for */
        return VN_OK;
    if (read->given[which])
        return VN_TEXT_FAIL(text, error, "%.*s is given twice; keep one", VN_FIELD_QUOTE(key));

    vn_field fields[12];
    size_t columns = entries[which].columns;
    size_t count = vn_text_fields(text, fields, VN_COUNT(fields));
    if (count != entries[which].rows * columns)
        return VN_TEXT_FAIL(text, error, "%.*s has %zu numbers, but needs %zu on its line", VN_FIELD_QUOTE(key), count,
                            entries[which].rows * columns);

    for (size_t row = 0; row < entries[which].rows; row++)
        VN_TRY(vn_row_numbers(text, fields + row * columns, columns, read->values[which][row], error));
    read->given[which] = true;

    const char *fault = fault_of(read, which);
    return fault ? VN_TEXT_FAIL(text, error, "%.*s %s", VN_FIELD_QUOTE(key), fault) : VN_OK;
}

static vn_status read_text(const char *name, const vn_bytes *bytes, calibration *read, vn_error *error)
{
    if (bytes->size > VN_MAX_CALIBRATION_BYTES)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is larger than the limit of %zu MiB for a calibration file", name,
                       VN_MAX_CALIBRATION_BYTES / VN_MIB);

    vn_text text;
    VN_TRY(vn_text_open(name, bytes, &text, error));
    while (vn_text_next_line(&text))
        VN_TRY(read_line(&text, read, error));
    return VN_OK;
}

/* What keeps the entries from making one transform, or NULL. */
static const char *gap_in(const bool given[ENTRIES])
{
    bool raw = given[ROTATION] && given[TRANSLATION];
    int transforms = (given[TO_CAMERA] || given[TO_FIRST_CAMERA]) + given[TO_RECTIFIED] + raw;
    if (transforms == 0)
        return "has no Tr_velo_to_cam, Tr_velo_cam, Tr, or R and T; add the transform from the lidar to the camera";
    if (transforms > 1)
        return "has more than one of Tr_velo_to_cam, Tr, and R with T; keep one";
    if (!given[TO_RECTIFIED] && !given[RECTIFICATION])
        return "has no R0_rect, R_rect or R_rect_00; if nothing is to be rectified, add \"R0_rect: 1 0 0 0 1 0 0 0 1\"";
    return NULL;
}

/* KITTI's files leave the size out. It holds only for a camera whose axis meets the image about where KITTI's does. */
static void size_image(const calibration *read, vn_camera *camera)
{
    const vn_camera kittis = vn_camera_ideal();
    if (read->given[IMAGE_SIZE]) {
        camera->width = (uint32_t)read->values[IMAGE_SIZE][0][0];
        camera->height = (uint32_t)read->values[IMAGE_SIZE][0][1];
    } else if (fabs(camera->projection[0][2] / kittis.projection[0][2] - 1) < 0.05 &&
               fabs(camera->projection[1][2] / kittis.projection[1][2] - 1) < 0.15) {
        camera->width = kittis.width;
        camera->height = kittis.height;
    }
}

static vn_status assemble(const char *name, const calibration *read, vn_calibration *made, vn_error *error)
{
    const char *gap = gap_in(read->given);
    if (gap)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: %s", name, gap);

    const entry transform = read->given[TO_CAMERA]         ? TO_CAMERA
                            : read->given[TO_RECTIFIED]    ? TO_RECTIFIED
                            : read->given[TO_FIRST_CAMERA] ? TO_FIRST_CAMERA
                                                           : ROTATION;
    *made = (vn_calibration){.per_camera = transform == TO_FIRST_CAMERA};
    made->projects = !made->per_camera && !is_placeholder(read->values[PROJECTION]);

    vn_camera *camera = &made->camera;
    memcpy(camera->projection, read->values[PROJECTION], sizeof camera->projection);
    if (made->projects)
        size_image(read, camera);

    const double *shift = read->values[TRANSLATION][0];
    for (int i = 0; i < 4; i++) {
        vn_vector column = vn_affine_column(read->values[transform], i);
        if (transform == ROTATION && i == 3)
            column = (vn_vector){shift[0], shift[1], shift[2]};
        if (read->given[RECTIFICATION])
            column = vn_affine_turn(read->values[RECTIFICATION], column);
        camera->from_lidar[0][i] = column.x;
        camera->from_lidar[1][i] = column.y;
        camera->from_lidar[2][i] = column.z;
    }
    made->is_dummy = is_placeholder(read->values[transform]) ||
                     (read->given[RECTIFICATION] && !is_rotation(read->values[RECTIFICATION]));
    return VN_OK;
}

static vn_status assemble_camera(const char *name, const calibration *read, vn_camera *camera, vn_error *error)
{
    if (!read->given[PROJECTION])
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "%s: has no P2 or P_rect_02, the left colour camera's projection; give a KITTI calibration file, "
            "or a folder with " RAW_LIDAR_FILE " and " RAW_CAMERA_FILE,
            name);

    vn_calibration made;
    VN_TRY(assemble(name, read, &made, error));
    if (made.is_dummy || is_placeholder(read->values[PROJECTION]))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is a dummy calibration: %s is an identity or singular zeros; leave it out, or give the "
                       "camera's own",
                       name, made.is_dummy ? "the transform" : "P2");
    *camera = made.camera;
    return VN_OK;
}

vn_status vn_calibration_parse(const char *name, const vn_bytes *bytes, vn_calibration *made, vn_error *error)
{
    calibration read = {0};
    VN_TRY(read_text(name, bytes, &read, error));
    return assemble(name, &read, made, error);
}

vn_status vn_camera_parse(const char *name, const vn_bytes *bytes, vn_camera *camera, vn_error *error)
{
    calibration read = {0};
    VN_TRY(read_text(name, bytes, &read, error));
    return assemble_camera(name, &read, camera, error);
}

static vn_status read_file(const char *path, calibration *read, vn_error *error)
{
    vn_bytes bytes;
    VN_TRY(vn_file_load(path, VN_MAX_CALIBRATION_BYTES, &bytes, error));
    vn_status status = read_text(path, &bytes, read, error);
    free(bytes.data);
    return status;
}

/* The folder is the first `length` bytes of `path`. */
static vn_status read_raw(const char *path, size_t length, calibration *read, vn_error *error)
{
    static const char *const names[] = {RAW_LIDAR_FILE, RAW_CAMERA_FILE};
    const char *slash = length && path[length - 1] != '/' ? "/" : "";
    for (size_t i = 0; i < VN_COUNT(names); i++) {
        vn_path file;
        VN_TRY(vn_path_format(&file, error, "%.*s%s%s", (int)length, path, slash, names[i]));
        if (access(file.text, F_OK) != 0)
            return VN_FAIL(error, VN_BAD_INPUT,
                           "%s: is missing; name one whole calibration file, or keep " RAW_LIDAR_FILE
                           " and " RAW_CAMERA_FILE " in one folder",
                           file.text);
        VN_TRY(read_file(file.text, read, error));
    }
    return VN_OK;
}

vn_status vn_camera_load(const char *path, vn_camera *camera, vn_error *error)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    calibration read = {0};
    struct stat about;

    /* The raw files are known by name: calib_imu_to_velo.txt, beside them, has an R and a T too. */
    if (stat(path, &about) == 0 && S_ISDIR(about.st_mode))
        VN_TRY(read_raw(path, strlen(path), &read, error));
    else if (strcmp(name, RAW_LIDAR_FILE) == 0 || strcmp(name, RAW_CAMERA_FILE) == 0)
        VN_TRY(read_raw(path, (size_t)(name - path), &read, error));
    else
        VN_TRY(read_file(path, &read, error));
    return assemble_camera(path, &read, camera, error);
}

vn_status vn_camera_save(const char *path, const vn_camera *camera, vn_error *error)
{
    static const double no_turn[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    static const double no_move[] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
    double projection[12];
    double from_lidar[12];
    memcpy(projection, camera->projection, sizeof projection);
    memcpy(from_lidar, camera->from_lidar, sizeof from_lidar);

    /* All seven, in this order: many readers go by line number. */
    const struct {
        const char *key;
        const double *numbers;
        size_t count;
    } lines[] = {
        {"P0:", projection, 12},          {"P1:", projection, 12},  {"P2:", projection, 12},
        {"P3:", projection, 12},          {"R0_rect:", no_turn, 9}, {"Tr_velo_to_cam:", from_lidar, 12},
        {"Tr_imu_to_velo:", no_move, 12},
    };

    vn_writer writer;
    VN_TRY(vn_writer_open(path, &writer, error));
    vn_status status = VN_OK;
    for (size_t i = 0; i < VN_COUNT(lines) && status == VN_OK; i++)
        status = vn_row_put(&writer, lines[i].key, lines[i].numbers, lines[i].count, 17, error);
    return vn_writer_close(&writer, status, error);
}
