#include "datasets/store/result_lines.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"
#include "datasets/labels/formats.h"
#include "datasets/labels/rows.h"
#include "datasets/store/layout.h"

struct vn_result_line {
    char id[VN_ID_SIZE]; /* first, so that lines compare as their ids do */
    uint64_t offset;
    size_t size, number;
};

static bool take_number(const json_t *json, double *number)
{
    *number = json_number_value(json);
    return json_is_number(json) && fabs(*number) <= VN_MAX_MAGNITUDE;
}

static vn_status add_box(const json_t *object, vn_labels *labels, vn_error *error)
{
    vn_label label;
    vn_stated_box box = {0};
    VN_TRY(vn_label_json_name(object, "label", &label, error));
    if (vn_label_json_array(json_object_get(object, "center"), "center", box.centre, error) != VN_OK ||
        vn_label_json_array(json_object_get(object, "size"), "size", box.size, error) != VN_OK ||
        !take_number(json_object_get(object, "yaw"), &box.angles[2]) ||
        !take_number(json_object_get(object, "score"), &label.score))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "needs \"center\" and \"size\", of three numbers each, and the numbers \"yaw\" and \"score\"");
    VN_TRY(vn_label_set_box(&label, &box, error));
    return vn_labels_add(labels, &label, error);
}

static vn_status read_object(const json_t *object, char id[VN_ID_SIZE], vn_labels *labels, vn_error *error)
{
    const char *scan = json_string_value(json_object_get(object, "scan"));
    const json_t *boxes = json_object_get(object, "boxes");
    if (!scan || !json_is_array(boxes))
        return VN_FAIL(error, VN_BAD_INPUT, "needs a \"scan\" and a list of \"boxes\", as `detect --json` prints them");

    const vn_field name = vn_scan_id(vn_field_of(scan));
    if (name.length >= VN_ID_SIZE)
        return VN_FAIL(error, VN_BAD_INPUT, "the scan's name is longer than the limit of %d bytes", VN_ID_SIZE - 1);
    snprintf(id, VN_ID_SIZE, "%.*s", (int)name.length, name.start);

    labels->format = VN_LABELS_OPENPCDET;
    labels->scored = true;
    for (size_t i = 0; i < json_array_size(boxes); i++) {
        const vn_status status = add_box(json_array_get(boxes, i), labels, error);
        if (status != VN_OK) {
            vn_error_prefix(error, "box %zu", i + 1);
            return status;
        }
    }
    return VN_OK;
}

vn_status vn_result_line_parse(const vn_bytes *line, char id[VN_ID_SIZE], vn_labels *labels, vn_error *error)
{
    vn_labels_clear(labels);
    if (memchr(line->data, 0, line->size))
        return VN_FAIL(error, VN_BAD_INPUT, "is UTF-16, as PowerShell writes it, or no text; save it as UTF-8");

    json_t *object;
    vn_status status = vn_json_load(line->data, line->size, JSON_DECODE_INT_AS_REAL, &object, error);
    if (status != VN_OK) {
        vn_error_prefix(error, "is not a whole JSON object, as each line of `detect --json` is");
        return status;
    }
    status = read_object(object, id, labels, error);
    json_decref(object);
    return status;
}

static vn_status parse_at(const char *path, const vn_bytes *text, struct vn_result_line *line, vn_labels *labels,
                          vn_error *error)
{
    const vn_status status =
        text->size > VN_MAX_LABEL_BYTES
            ? (vn_status)VN_FAIL(error, VN_BAD_INPUT, "is longer than the limit of %d MiB", VN_MAX_LABEL_BYTES >> 20)
            : vn_result_line_parse(text, line->id, labels, error);
    if (status != VN_OK)
        vn_error_prefix(error, "%s: line %zu", path, line->number);
    return status;
}

/* Takes a line without its end, or else a byte more than the limit. Returns the bytes that it has passed. */
static size_t next_line(FILE *stream, vn_bytes *text)
{
    int letter = EOF;
    for (text->size = 0; text->size <= VN_MAX_LABEL_BYTES && (letter = getc(stream)) != EOF && letter != '\n';)
        text->data[text->size++] = (char)letter;
    return text->size + (letter == '\n');
}

static vn_status index_lines(FILE *stream, vn_bytes *text, vn_labels *labels, vn_result_lines *results, vn_error *error)
{
    struct vn_result_line line = {.number = 1};
    for (size_t passed; (passed = next_line(stream, text)); line.offset += passed, line.number++) {
        line.size = text->size;
        if (line.size <= VN_MAX_LABEL_BYTES && !vn_field_trim((vn_field){text->data, text->size}, " \t\r").length)
            continue;
        const size_t room = vn_room_after(results->memory, results->count * sizeof line);
        VN_TRY(vn_json_check_room(results->path, text->data, text->size, room, error));
        VN_TRY(parse_at(results->path, text, &line, labels, error));

        void *lines = vn_grow(results->lines, &results->capacity, results->count + 1, sizeof line, error);
        if (!lines)
            return VN_NO_MEMORY;
        results->lines = lines;
        results->lines[results->count++] = line;
    }
    return ferror(stream) ? vn_io_error(results->path, "read", error) : VN_OK;
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(a, b);
}

static vn_status sort_lines(vn_result_lines *results, vn_error *error)
{
    if (!results->count)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is empty, where `detect --json` prints a line for each scan",
                       results->path);

    qsort(results->lines, results->count, sizeof *results->lines, compare_ids);
    for (const struct vn_result_line *line = results->lines + 1; line < results->lines + results->count; line++)
        if (compare_ids(line - 1, line) == 0)
            return VN_FAIL(error, VN_BAD_INPUT, "%s: lines %zu and %zu are both for the frame %s; keep one",
                           results->path, vn_min(line[-1].number, line->number), vn_max(line[-1].number, line->number),
                           line->id);
    return VN_OK;
}

vn_status vn_result_lines_open(const char *path, vn_result_lines *results, vn_error *error)
{
    vn_file file;
    VN_TRY(vn_file_open(path, &file, error)); /* which refuses a pipe: the lines are read twice */
    vn_file_close(&file);

    results->path = vn_allocate(strlen(path) + 1, 1, error);
    if (!results->path)
        return VN_NO_MEMORY;
    memcpy(results->path, path, strlen(path) + 1);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return vn_io_error(path, "open", error);

    vn_labels labels = {0};
    vn_bytes text = {.data = vn_allocate(VN_MAX_LABEL_BYTES + 1, 1, error)};
    const vn_status status = text.data ? index_lines(stream, &text, &labels, results, error) : VN_NO_MEMORY;
    free(text.data);
    vn_labels_free(&labels);
    fclose(stream);
    return status == VN_OK ? sort_lines(results, error) : status;
}

void vn_result_lines_close(vn_result_lines *results)
{
    free(results->path);
    free(results->lines);
}

const struct vn_result_line *vn_result_lines_find(const vn_result_lines *results, const char *id)
{
    return bsearch(id, results->lines, results->count, sizeof *results->lines, compare_ids);
}

vn_status vn_result_lines_read(const vn_result_lines *results, const struct vn_result_line *line, vn_labels *labels,
                               vn_error *error)
{
    vn_file file;
    vn_bytes text;
    VN_TRY(vn_file_open(results->path, &file, error));
    vn_status status = vn_file_load_part(&file, line->offset, line->size, &text, error);
    vn_file_close(&file);
    VN_TRY(status);

    status = parse_at(results->path, &text, &(struct vn_result_line){.number = line->number}, labels, error);
    free(text.data);
    return status;
}
