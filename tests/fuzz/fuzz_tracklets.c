/* Tracklets and, after a NUL, the list of their frames. */
#include <stdlib.h>

#include "tests/fuzz/tables.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = size ? (const char *)data : "";
    const size_t xml_size = strnlen(text, size);
    const size_t list_start = xml_size + (xml_size < size);
    const vn_file file = {.path = "table", .data = text, .size = size};

    vn_error error;
    vn_text list;
    vn_tracklets tracklets = {0};
    if (vn_tracklets_read((vn_excerpt){"table", &file, 0, .size = xml_size}, &tracklets, &error) != VN_OK ||
        vn_text_open("table", &(vn_bytes){(char *)text + list_start, size - list_start}, &list, &error) != VN_OK ||
        vn_tracklets_give_listed(&tracklets, "table", list, &(vn_frame_sink){.take = check_frame}, &error) != VN_OK)
        check_refusal(&error);
    free(tracklets.poses);
    return 0;
}
