#include "core/safetensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/half.h"
#include "core/json.h"
#include "core/memory.h"
#include "core/random.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are copied to and from files as they are");

static const char metadata_key[] = "__metadata__";

typedef struct {
    const char *type;
    json_t *shape;
    json_int_t begin, end; /* within the data */
} entry;

static bool unpack_entry(json_t *json, entry *e)
{
    return json_unpack(json, "{ss so s[II!]}", "dtype", &e->type, "shape", &e->shape, "data_offsets", &e->begin,
                       &e->end) == 0 &&
           json_is_array(e->shape) && e->begin >= 0 && e->begin <= e->end;
}

static vn_status check_entries(const vn_safetensors *file, vn_error *error)
{
    const char *name = NULL;
    json_t *json = NULL;
    json_object_foreach (file->header, name, json) {
        entry e;
        if (strcmp(name, metadata_key) == 0)
            continue;
        if (!unpack_entry(json, &e))
            return VN_FAIL(error, VN_BAD_INPUT, "%s: the header's entry for tensor %.200s is damaged", file->file.path,
                           name);
        if ((uint64_t)e.end > file->file.size - file->data_start)
            return VN_FAIL(error, VN_BAD_INPUT, "%s: the file is cut short: tensor %.200s lies past its end",
                           file->file.path, name);
    }
    return VN_OK;
}

static vn_status read_header(vn_safetensors *file, size_t size, vn_error *error)
{
    vn_bytes text;
    VN_TRY(vn_file_load_part(&file->file, sizeof(uint64_t), size, &text, error));

    vn_status status = vn_json_parse(text.data, size, &file->header, error);
    if (status != VN_OK)
        vn_error_prefix(error, "%s: cannot read the header", file->file.path);
    free(text.data);
    return status;
}

vn_status vn_safetensors_open(const char *path, vn_safetensors *file, vn_error *error)
{
    return vn_safetensors_open_from(vn_on_disk(path), file, error);
}

vn_status vn_safetensors_open_from(vn_origin origin, vn_safetensors *file, vn_error *error)
{
    const char *path = origin.path;
    *file = (vn_safetensors){0};
    VN_TRY(vn_file_open_from(origin, &file->file, error));

    char start[sizeof(uint64_t) + 1];
    uint64_t size = 0;
    VN_TRY(vn_file_read(&file->file, 0, start, sizeof start, error));
    memcpy(&size, start, sizeof size);
    if (start[sizeof size] != '{')
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is not a safetensors file%s", path,
                       memcmp(start, "PK", 2) == 0 || memcmp(start, "\x80\x02", 2) == 0
                           ? ", but perhaps a PyTorch checkpoint; python3 -m voxelnet.convert converts OpenPCDet's"
                           : "");
    if (size > VN_MAX_SAFETENSORS_HEADER)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is damaged: its header claims %" PRIu64 " bytes, and 4 MiB is the limit", path, size);

    file->data_start = sizeof size + size;
    VN_TRY(read_header(file, (size_t)size, error));
    return check_entries(file, error);
}

void vn_safetensors_close(vn_safetensors *file)
{
    json_decref(file->header);
    file->header = NULL;
    vn_file_close(&file->file);
}

const char *vn_safetensors_metadata(const vn_safetensors *file, const char *key)
{
    return json_string_value(json_object_get(json_object_get(file->header, metadata_key), key));
}

const char *vn_safetensors_next(const vn_safetensors *file, const char *name)
{
    json_t *header = file->header;
    name = json_object_iter_key(name ? json_object_iter_next(header, json_object_key_to_iter(name))
                                     : json_object_iter(header));
    return name && strcmp(name, metadata_key) == 0 ? vn_safetensors_next(file, name) : name;
}

bool vn_safetensors_has(const vn_safetensors *file, const vn_tensor_info *info)
{
    const json_t *shape = json_object_get(json_object_get(file->header, info->name), "shape");
    for (size_t i = 0; i < info->rank; i++)
        if (json_integer_value(json_array_get(shape, i)) != (json_int_t)info->shape[i])
            return false;
    return json_is_array(shape) && json_array_size(shape) == info->rank;
}

static vn_status refuse_shape(const vn_safetensors *file, const vn_tensor_info *info, const json_t *found,
                              vn_error *error)
{
    char has[100] = "";
    char needs[100] = "";
    json_t *needed = vn_json_counts(info->shape, info->rank);
    json_dumpb(found, has, sizeof has - 1, 0);
    json_dumpb(needed, needs, sizeof needs - 1, 0);
    json_decref(needed);
    return VN_FAIL(error, VN_BAD_INPUT, "%s: tensor %s has shape %s, where %s is needed", file->file.path, info->name,
                   has, needs);
}

static float from_f32(const unsigned char *bytes)
{
    float value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static float from_f64(const unsigned char *bytes)
{
    double value = 0;
    memcpy(&value, bytes, sizeof value);
    return (float)value;
}

static float from_bf16(const unsigned char *bytes)
{
    return vn_from_bf16((uint16_t)(bytes[1] << 8 | bytes[0]));
}

static float from_f16(const unsigned char *bytes)
{
    return vn_from_half((uint16_t)(bytes[1] << 8 | bytes[0]));
}

typedef struct {
    const char *name;
    size_t size;
    float (*convert)(const unsigned char *bytes);
} element_type;

static const element_type element_types[] = {
    {"F32", 4, from_f32}, {"F64", 8, from_f64}, {"F16", 2, from_f16}, {"BF16", 2, from_bf16}};

static vn_status read_values(const vn_safetensors *file, const vn_tensor_info *info, uint64_t offset,
                             const element_type *type, float *values, vn_error *error)
{
    enum {
        CHUNK = 4096
    };
    unsigned char bytes[CHUNK * sizeof(double)];
    size_t elements = vn_tensor_elements(info);

    for (size_t done = 0; done < elements; done += CHUNK) {
        size_t count = vn_min(CHUNK, elements - done);
        VN_TRY(vn_file_read(&file->file, offset + done * type->size, bytes, count * type->size, error));
        for (size_t i = 0; i < count; i++) {
            values[done + i] = type->convert(bytes + i * type->size);
            if (!isfinite(values[done + i]))
                return VN_FAIL(error, VN_BAD_INPUT, "%s: tensor %s holds values that are not finite", file->file.path,
                               info->name);
        }
    }
    return VN_OK;
}

vn_status vn_safetensors_read(const vn_safetensors *file, const vn_tensor_info *info, float *values, vn_error *error)
{
    entry e;
    if (!unpack_entry(json_object_get(file->header, info->name), &e))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: tensor %s is missing", file->file.path, info->name);
    if (!vn_safetensors_has(file, info))
        return refuse_shape(file, info, e.shape, error);

    for (const element_type *type = element_types; type < element_types + VN_COUNT(element_types); type++) {
        if (strcmp(e.type, type->name) != 0)
            continue;
        if ((uint64_t)(e.end - e.begin) != vn_tensor_elements(info) * type->size)
            return VN_FAIL(error, VN_BAD_INPUT, "%s: tensor %s is damaged: its size does not match its shape",
                           file->file.path, info->name);
        return read_values(file, info, file->data_start + (uint64_t)e.begin, type, values, error);
    }
    return VN_FAIL(error, VN_BAD_INPUT, "%s: tensor %s has type %.20s, where F32, F64, F16 or BF16 is needed",
                   file->file.path, info->name, e.type);
}

/* A checksum is the sum of a hash for each key, each shape and each piece of a tensor, so their order plays no part. */
enum {
    PIECE_BYTES = 32 << 10
};

static uint64_t hash_of_piece(const char *name, size_t offset, const void *data, size_t size)
{
    return vn_hash(vn_hash(offset, name, strlen(name)), data, size);
}

static uint64_t hash_of_text(const char *key, const json_t *text)
{
    return hash_of_piece(key, 0, json_string_value(text), json_string_length(text));
}

static uint64_t sum_of_header(json_t *header)
{
    uint64_t sum = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(header, metadata_key), key, value) {
        sum += strcmp(key, VN_CHECKSUM_KEY) == 0 ? 0 : hash_of_text(key, value);
    }
    json_object_foreach (header, key, value) {
        const json_t *shape = json_object_get(value, "shape");
        uint64_t hash = hash_of_text(key, json_object_get(value, "dtype"));
        for (size_t i = 0; i < json_array_size(shape); i++)
            hash = vn_mix(hash + (uint64_t)json_integer_value(json_array_get(shape, i)));
        sum += hash;
    }
    return sum;
}

vn_status vn_safetensors_verify(const vn_safetensors *file, vn_error *error)
{
    const char *stated = vn_safetensors_metadata(file, VN_CHECKSUM_KEY);
    if (!stated)
        return VN_OK;

    uint64_t sum = sum_of_header(file->header);
    for (const char *name = NULL; (name = vn_safetensors_next(file, name));) {
        entry e = {0};
        unpack_entry(json_object_get(file->header, name), &e);
        for (size_t done = 0, size = (size_t)(e.end - e.begin); done < size; done += PIECE_BYTES) {
            char piece[PIECE_BYTES];
            const size_t count = vn_min(size - done, PIECE_BYTES);
            VN_TRY(vn_file_read(&file->file, file->data_start + (uint64_t)e.begin + done, piece, count, error));
            sum += hash_of_piece(name, done, piece, count);
        }
    }
    if (sum != strtoull(stated, NULL, 16))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is damaged: it does not match its checksum", file->file.path);
    return VN_OK;
}

static vn_status add_checksum(json_t *header, const vn_tensor_source *tensors, size_t count, float *values,
                              vn_error *error)
{
    uint64_t sum = sum_of_header(header);
    for (const vn_tensor_source *tensor = tensors; tensor < tensors + count; tensor++) {
        VN_TRY(tensor->fill(tensor, values, error));
        const size_t size = vn_tensor_elements(&tensor->info) * sizeof *values;
        for (size_t done = 0; done < size; done += PIECE_BYTES)
            sum += hash_of_piece(tensor->info.name, done, (char *)values + done, vn_min(size - done, PIECE_BYTES));
    }
    if (json_object_set_new(json_object_get(header, metadata_key), VN_CHECKSUM_KEY, json_sprintf("%016" PRIx64, sum)) !=
        0)
        return VN_FAIL(error, VN_NO_MEMORY, "out of memory while writing JSON");
    return VN_OK;
}

static json_t *header_of(const vn_tensor_source *tensors, size_t count, const char *const *metadata)
{
    json_t *strings = json_object();
    for (; *metadata; metadata += 2)
        strings = vn_json_set(strings, metadata[0], json_string(metadata[1]));
    json_t *header = vn_json_set(json_object(), metadata_key, strings);

    json_int_t end = 0;
    for (const vn_tensor_source *tensor = tensors; tensor < tensors + count; tensor++) {
        json_int_t begin = end;
        end += (json_int_t)(vn_tensor_elements(&tensor->info) * sizeof(float));
        json_t *shape = vn_json_counts(tensor->info.shape, tensor->info.rank);
        header = vn_json_set(header, tensor->info.name,
                             json_pack("{ss so s[II]}", "dtype", "F32", "shape", shape, "data_offsets", begin, end));
    }
    return header;
}

/* Spaces after the header let readers map the values aligned. */
static vn_status write_contents(vn_writer *writer, const char *header, const vn_tensor_source *tensors, size_t count,
                                float *values, vn_error *error)
{
    uint64_t size = vn_round_up(strlen(header), 8);
    VN_TRY(vn_writer_put(writer, &size, sizeof size, error));
    VN_TRY(vn_writer_put(writer, header, strlen(header), error));
    VN_TRY(vn_writer_put(writer, "       ", (size_t)size - strlen(header), error));

    for (const vn_tensor_source *tensor = tensors; tensor < tensors + count; tensor++) {
        VN_TRY(tensor->fill(tensor, values, error));
        VN_TRY(vn_writer_put(writer, values, vn_tensor_elements(&tensor->info) * sizeof *values, error));
    }
    return VN_OK;
}

/* It takes the header's reference. */
static vn_status save(const char *path, json_t *header, const vn_tensor_source *tensors, size_t count, float *values,
                      vn_error *error)
{
    char *text = vn_json_print(header, JSON_COMPACT, error);
    vn_writer writer;
    vn_status status = text ? vn_writer_open(path, &writer, error) : VN_NO_MEMORY;
    if (status == VN_OK)
        status = vn_writer_close(&writer, write_contents(&writer, text, tensors, count, values, error), error);
    free(text);
    return status;
}

vn_status vn_safetensors_save(const char *path, const vn_tensor_source *tensors, size_t count,
                              const char *const *metadata, vn_error *error)
{
    size_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = vn_max(largest, vn_tensor_elements(&tensors[i].info));

    float *values = vn_allocate(largest, sizeof *values, error);
    if (!values)
        return VN_NO_MEMORY;

    json_t *header = header_of(tensors, count, metadata);
    const bool wants_checksum = json_object_get(json_object_get(header, metadata_key), VN_CHECKSUM_KEY);
    vn_status status = wants_checksum ? add_checksum(header, tensors, count, values, error) : VN_OK;
    if (status == VN_OK)
        status = save(path, json_incref(header), tensors, count, values, error);
    json_decref(header);
    free(values);
    return status;
}
