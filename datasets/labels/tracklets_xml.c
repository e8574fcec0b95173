/* tracklet_labels.xml, through Expat: boost_serialization/tracklets/item is a tracklet, and its poses/item a pose. */
#include "datasets/labels/tables.h"

#ifdef VN_XML
#include <expat.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "datasets/labels/formats.h"
#include "datasets/labels/rows.h"

/* The depth of each element on the way to a pose, and their tags. */
enum {
    ROOT = 1,
    TRACKLETS,
    TRACKLET,
    POSES,
    POSE
};
static const char *const way[] = {"boost_serialization", "tracklets", "item", "poses", "item"};

typedef enum {
    H,
    W,
    L,
    FIRST_FRAME,
    COUNT,
    VERSION,
    TX,
    TY,
    TZ,
    RX,
    RY,
    RZ,
    TRUNCATION,
    NUMBERS
} number;

static const struct {
    const char *tag;
    size_t parent;
    bool optional;
} numbers[NUMBERS] = {
    {"h", TRACKLET, false},     {"w", TRACKLET, false},        {"l", TRACKLET, false}, {"first_frame", TRACKLET, false},
    {"count", POSES, false},    {"item_version", POSES, true}, {"tx", POSE, false},    {"ty", POSE, false},
    {"tz", POSE, false},        {"rx", POSE, false},           {"ry", POSE, false},    {"rz", POSE, false},
    {"truncation", POSE, true},
};

enum {
    KITTI_POSE_VERSION = 2, /* CVAT writes 0 */
    OUT_OF_IMAGE = 2,       /* truncations */
    BEHIND_IMAGE = 3,
    MAX_MARKUP_BYTES = 1 << 20,
};

typedef struct {
    XML_Parser parser;
    vn_tracklets *tracklets;
    vn_status status;
    vn_error *error;
    size_t memory;
    size_t unparsed; /* bytes since the last tag */

    size_t depth, on_way; /* the open elements, and how many of them, from the root, are those of `way` */
    char text[4 * VN_NAME_SIZE];
    size_t length; /* of the text since the last tag, which may be more than is kept */
    bool has_list;

    /* The tracklet at hand. */
    double values[NUMBERS]; /* NaN until they are read */
    vn_label label;
    size_t first_pose;
    uint32_t index, pose_count;
} xml_reader;

static void forget(xml_reader *reader, size_t parent)
{
    for (number i = 0; i < NUMBERS; i++)
        reader->values[i] = numbers[i].parent >= parent ? NAN : reader->values[i];
}

static vn_status require(const xml_reader *reader, size_t parent, vn_error *error)
{
    for (number i = 0; i < NUMBERS; i++) {
        if (numbers[i].parent == parent && !numbers[i].optional && isnan(reader->values[i]))
            return VN_FAIL(error, VN_BAD_INPUT, "what ends here has no <%s>", numbers[i].tag);
    }
    return VN_OK;
}

static vn_status end_value(xml_reader *reader, const char *tag, vn_error *error)
{
    const vn_field text =
        vn_field_trim((vn_field){reader->text, vn_min(reader->length, sizeof reader->text)}, " \t\r\n");
    if (reader->on_way == TRACKLET && strcmp(tag, "objectType") == 0)
        return vn_label_from_name(text, &reader->label, error);

    for (number i = 0; i < NUMBERS; i++) {
        if (numbers[i].parent != reader->on_way || strcmp(tag, numbers[i].tag) != 0)
            continue;
        if (!isnan(reader->values[i]))
            return VN_FAIL(error, VN_BAD_INPUT, "<%s> is given twice; keep one", tag);
        if (reader->length > sizeof reader->text || vn_field_may_be_thousands(text) ||
            !vn_field_number(text, &reader->values[i]) || !(fabs(reader->values[i]) <= VN_MAX_MAGNITUDE))
            return VN_FAIL(error, VN_BAD_INPUT, "<%s> holds \"%.*s\", which is not a number below %g", tag,
                           VN_FIELD_QUOTE(text), VN_MAX_MAGNITUDE);
    }
    return VN_OK;
}

static vn_status end_pose(xml_reader *reader, vn_error *error)
{
    vn_tracklets *all = reader->tracklets;
    const double *v = reader->values;
    const uint32_t frame = reader->pose_count++;
    VN_TRY(require(reader, POSE, error));
    if (all->count == VN_MAX_POSES)
        return VN_FAIL(error, VN_BAD_INPUT, "there are more poses than the limit of %d", VN_MAX_POSES);
    VN_TRY(vn_check_room("the pose", 2 * all->count * sizeof *all->poses, reader->memory, error)); /* to sort them */

    vn_tracklet_pose *poses = vn_grow(all->poses, &all->capacity, all->count + 1, sizeof *poses, error);
    if (!poses)
        return VN_NO_MEMORY;
    all->poses = poses;
    poses[all->count++] =
        (vn_tracklet_pose){.frame = frame,
                           .tracklet = reader->index,
                           .out_of_image = v[TRUNCATION] == OUT_OF_IMAGE || v[TRUNCATION] == BEHIND_IMAGE,
                           .translation = {(float)v[TX], (float)v[TY], (float)v[TZ]},
                           .rotation = {(float)v[RX], (float)v[RY], (float)v[RZ]}};
    return VN_OK;
}

static vn_status find_name(vn_tracklets *all, const char name[VN_NAME_SIZE], uint32_t *index, vn_error *error)
{
    if (!name[0])
        return VN_FAIL(error, VN_BAD_INPUT, "what ends here has no <objectType>");
    for (*index = 0; *index < all->name_count; ++*index) {
        if (strcmp(all->names[*index], name) == 0)
            return VN_OK;
    }
    if (all->name_count == VN_MAX_TRACKLET_CLASSES)
        return VN_FAIL(error, VN_BAD_INPUT, "there are more classes than the limit of %d", VN_MAX_TRACKLET_CLASSES);
    memcpy(all->names[all->name_count++], name, VN_NAME_SIZE);
    return VN_OK;
}

static vn_status end_tracklet(xml_reader *reader, vn_error *error)
{
    vn_tracklets *all = reader->tracklets;
    const double *v = reader->values;
    uint32_t name;
    VN_TRY(require(reader, TRACKLET, error));
    VN_TRY(require(reader, POSES, error));
    VN_TRY(find_name(all, reader->label.name, &name, error));
    if (v[COUNT] != reader->pose_count)
        return VN_FAIL(error, VN_BAD_INPUT, "the tracklet has %zu poses, but its <count> is %g",
                       (size_t)reader->pose_count, v[COUNT]);
    if (v[FIRST_FRAME] < 0 || v[FIRST_FRAME] > INT32_MAX || v[FIRST_FRAME] != floor(v[FIRST_FRAME]))
        return VN_FAIL(error, VN_BAD_INPUT, "<first_frame> is %g, which is no frame's number", v[FIRST_FRAME]);

    for (size_t i = reader->first_pose; i < all->count; i++) {
        vn_tracklet_pose *pose = &all->poses[i];
        pose->frame += (uint32_t)v[FIRST_FRAME];
        pose->name = (uint8_t)name;
        pose->h = (float)v[H];
        pose->w = (float)v[W];
        pose->l = (float)v[L];
    }
    all->from_kitti |= v[VERSION] == KITTI_POSE_VERSION;
    reader->index++;
    reader->first_pose = all->count;
    reader->pose_count = 0;
    reader->label.name[0] = '\0';
    return VN_OK;
}

static void stop_unless_ok(xml_reader *reader, vn_status status)
{
    reader->status = status;
    if (status != VN_OK)
        XML_StopParser(reader->parser, XML_FALSE);
}

static void start_element(void *context, const char *tag, const char **attributes)
{
    (void)attributes;
    xml_reader *reader = context;
    reader->length = reader->unparsed = 0;
    if (reader->on_way == reader->depth++ && reader->on_way < POSE && strcmp(tag, way[reader->on_way]) == 0) {
        forget(reader, ++reader->on_way);
        reader->has_list |= reader->on_way == TRACKLETS;
    }
    if (reader->depth > VN_MAX_NESTING)
        stop_unless_ok(reader,
                       VN_FAIL(reader->error, VN_BAD_INPUT, "is nested deeper than the limit of %d", VN_MAX_NESTING));
}

static void end_element(void *context, const char *tag)
{
    xml_reader *reader = context;
    if (reader->status != VN_OK)
        return;

    const size_t depth = reader->depth--;
    if (depth == reader->on_way + 1)
        stop_unless_ok(reader, end_value(reader, tag, reader->error));
    else if (depth == reader->on_way && depth == POSE)
        stop_unless_ok(reader, end_pose(reader, reader->error));
    else if (depth == reader->on_way && depth == TRACKLET)
        stop_unless_ok(reader, end_tracklet(reader, reader->error));
    reader->on_way = vn_min(reader->on_way, reader->depth);
}

static void add_text(void *context, const char *text, int length)
{
    xml_reader *reader = context;
    if (reader->length < sizeof reader->text)
        memcpy(reader->text + reader->length, text, vn_min((size_t)length, sizeof reader->text - reader->length));
    reader->length += (size_t)length;
}

/* Entities could make a short file stand for a huge one. */
static void start_doctype(void *context, const char *name, const char *system, const char *public, int has_subset)
{
    (void)name, (void)system, (void)public;
    xml_reader *reader = context;
    if (has_subset)
        stop_unless_ok(reader, VN_FAIL(reader->error, VN_BAD_INPUT, "the DOCTYPE has declarations; remove them"));
}

/* Some of KITTI's files start with a declaration that is not XML. */
static void mend_declaration(char *start)
{
    static const char mended[] = "standalone=\"yes\" ";
    char *slip = strstr(start, "standalone=\"true\"");
    if (slip)
        memcpy(slip, mended, sizeof mended - 1);
}

static vn_status parse(xml_reader *reader, vn_excerpt rest, vn_error *error)
{
    for (size_t size = 1, chunks = 0; size > 0; chunks++) {
        char *chunk = XML_GetBuffer(reader->parser, VN_TABLE_CHUNK_BYTES + 1);
        if (!chunk)
            return VN_FAIL(error, VN_NO_MEMORY, "out of memory while reading XML");
        VN_TRY(vn_excerpt_take(&rest, chunk, VN_TABLE_CHUNK_BYTES, &size, error));
        chunk[size] = '\0';
        if (chunks == 0)
            mend_declaration(chunk);

        reader->unparsed += size;
        if (reader->unparsed > MAX_MARKUP_BYTES)
            return VN_FAIL(error, VN_BAD_INPUT, "a tag or a text is longer than the limit of 1 MiB");
        if (XML_ParseBuffer(reader->parser, (int)size, size == 0) == XML_STATUS_OK)
            continue;

        VN_TRY(reader->status);
        const enum XML_Error cause = XML_GetErrorCode(reader->parser);
        return VN_FAIL(error, cause == XML_ERROR_NO_MEMORY ? VN_NO_MEMORY : VN_BAD_INPUT, "%s: %s",
                       size ? "not XML" : "the XML is cut short", XML_ErrorString(cause));
    }
    return reader->has_list ? VN_OK : VN_FAIL(error, VN_BAD_INPUT, "has no <tracklets> in a <boost_serialization>");
}

static int compare_poses(const void *left, const void *right)
{
    const vn_tracklet_pose *a = left;
    const vn_tracklet_pose *b = right;
    if (a->frame != b->frame)
        return a->frame < b->frame ? -1 : 1;
    return (a->tracklet > b->tracklet) - (a->tracklet < b->tracklet);
}

vn_status vn_tracklets_read(vn_excerpt text, vn_tracklets *tracklets, vn_error *error)
{
    xml_reader reader = {
        .parser = XML_ParserCreate(NULL), .tracklets = tracklets, .error = error, .memory = text.memory};
    if (!reader.parser)
        return VN_FAIL(error, VN_NO_MEMORY, "out of memory while reading XML");
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, start_element, end_element);
    XML_SetCharacterDataHandler(reader.parser, add_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, start_doctype);

    const vn_status status = parse(&reader, text, error);
    if (status != VN_OK)
        vn_error_prefix(error, "%s: line %zu", text.name, (size_t)XML_GetCurrentLineNumber(reader.parser));
    else if (tracklets->count > 0)
        qsort(tracklets->poses, tracklets->count, sizeof *tracklets->poses, compare_poses);
    XML_ParserFree(reader.parser);
    return status;
}
#else
vn_status vn_tracklets_read(vn_excerpt text, vn_tracklets *tracklets, vn_error *error)
{
    (void)tracklets;
    return VN_FAIL(error, VN_BAD_INPUT,
                   "%s: is XML, and this build has no Expat; install pkg-config and libexpat1-dev, and then build or "
                   "`pip install --force-reinstall --no-cache-dir` voxelnet again",
                   text.name);
}
#endif
