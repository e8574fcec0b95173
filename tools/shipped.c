#include "tools/shipped.h"

#include <string.h>
#include <sys/mman.h>

/* The Makefile names the file. It has whole pages to itself, of any size that Linux uses. */
#ifdef VN_SHIPPED_MODEL
#define QUOTED(path) #path
#define BYTES_OF(path) ".incbin \"" QUOTED(path) "\"\n"
#else
#define BYTES_OF(path) ""
#endif

/* clang-format off */
__asm__(".pushsection .rodata\n"
        ".balign 65536\n"
        "vn_shipped_start:\n" BYTES_OF(VN_SHIPPED_MODEL)
        "vn_shipped_end:\n"
        ".balign 65536\n"
        ".popsection\n");
/* clang-format on */

extern const char vn_shipped_start[] __attribute__((visibility("hidden")));
extern const char vn_shipped_end[] __attribute__((visibility("hidden")));

static size_t shipped_size(void)
{
    return (uintptr_t)vn_shipped_end - (uintptr_t)vn_shipped_start;
}

bool vn_is_shipped(const char *model)
{
    return strcmp(model, VN_SHIPPED) == 0;
}

vn_status vn_model_origin(const char *model, vn_origin *origin, vn_error *error)
{
    *origin = vn_is_shipped(model) ? (vn_origin){VN_SHIPPED, vn_shipped_start, shipped_size()} : vn_on_disk(model);
    if (origin->data && origin->size == 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "this program was built without the shipped model (NO_MODEL=1); name a model with --model, "
                       "such as the source tree's models/lite.safetensors");
    return VN_OK;
}

void vn_shipped_release(void)
{
    madvise((void *)vn_shipped_start, shipped_size(), MADV_DONTNEED);
}
