/* Any bytes as a list of ids. A refusal must name the list, and the frames of an accepted one, written out plainly,
 * must read back as themselves. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "datasets/store/ids.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *frames[] = {"000000", "000001", "007",    "07",     "000123",
                               "Lane",   "lane",   "100001", "scan 2", "1612.25"};

static void read_back(const vn_ids *ids, const bool *listed)
{
    char text[256] = "";
    size_t size = 0;
    for (size_t i = 0; i < ids->count; i++)
        size += listed[i] ? (size_t)snprintf(text + size, sizeof text - size, "%s\n", ids->items[i]) : 0;

    bool again[VN_COUNT(frames)] = {0};
    vn_absent_ids absent;
    vn_error error;
    if (vn_ids_parse("again.txt", &(vn_bytes){text, size}, ids, again, &absent, &error) != VN_OK || absent.count > 0 ||
        memcmp(again, listed, sizeof again) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vn_error error;
    vn_bytes bytes = {vn_allocate(size + 1, 1, &error), size};
    if (!bytes.data)
        return 0;
    memcpy(bytes.data, data, size);

    const vn_ids ids = {frames, VN_COUNT(frames)};
    bool listed[VN_COUNT(frames)] = {0};
    vn_absent_ids absent;
    if (vn_ids_parse("list.txt", &bytes, &ids, listed, &absent, &error) == VN_OK)
        read_back(&ids, listed);
    else if (strncmp(error.message, "list.txt", 8) != 0)
        abort();

    free(bytes.data);
    return 0;
}
