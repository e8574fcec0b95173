/* The size of an image, from its first bytes. They tell its type too: converters do not always rename what they copy.
 */
#include <string.h>

#include "datasets/labels/camera.h"

typedef struct {
    uint32_t width, height;
} image_size;

static uint32_t big_endian(const unsigned char *bytes, size_t count)
{
    uint32_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

static bool read_png(const unsigned char *data, size_t size, image_size *sides)
{
    static const char opening[] = "\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    if (size < VN_PNG_HEADER_BYTES || memcmp(data, opening, sizeof opening - 1) != 0)
        return false;
    *sides = (image_size){big_endian(data + 16, 4), big_endian(data + 20, 4)};
    return true;
}

/* A segment is 0xFF, a marker and a length. The size is in the "start of frame", after any metadata and thumbnail. */
static bool read_jpeg(const unsigned char *data, size_t size, image_size *sides)
{
    if (size < 2 || big_endian(data, 2) != 0xFFD8)
        return false;

    for (size_t at = 2; at + 9 <= size && data[at] == 0xFF;) {
        const unsigned marker = data[at + 1];
        if (marker >> 4 == 0xC && marker != 0xC4 && marker != 0xC8 && marker != 0xCC) {
            *sides = (image_size){big_endian(data + at + 7, 2), big_endian(data + at + 5, 2)};
            return true;
        }
        at += marker == 0xFF ? 1 : 2 + big_endian(data + at + 2, 2);
    }
    return false;
}

vn_status vn_camera_fit_image(const char *name, const vn_bytes *image, vn_camera *camera, vn_error *error)
{
    image_size sides;
    const unsigned char *data = (const unsigned char *)image->data;
    if (!read_png(data, image->size, &sides) && !read_jpeg(data, image->size, &sides))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is not a PNG or JPEG image, or is cut short; replace or remove it",
                       name);
    if (sides.width < 1 || sides.height < 1 || sides.width > VN_MAX_IMAGE_SIDE || sides.height > VN_MAX_IMAGE_SIDE)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: the image's sides must be 1 to %d pixels; replace or remove it", name,
                       VN_MAX_IMAGE_SIDE);

    camera->width = sides.width;
    camera->height = sides.height;
    return VN_OK;
}
