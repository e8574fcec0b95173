/* The tables that kernels read, and among them the sites' bitmaps, which kernels/sites.cl describes. */
#include <assert.h>
#include <string.h>

#include "core/gpu/gpu.h"

static_assert(sizeof(vn_site_word) == 16, "kernels/common.cl has this layout");

static size_t bitmap_bytes(const vn_sites *sites)
{
    return VN_GPU_CHUNKS * sizeof(uint32_t) + vn_line_count(sites) * vn_words_per_line(sites) * sizeof(vn_site_word);
}

static const vn_table *table_of(const vn_device *device, const void *original)
{
    size_t i = 0;
    while (i < device->table_count && device->tables[i].original != original)
        i++;
    assert(i < device->table_count);
    return &device->tables[i];
}

uint32_t vn_gpu_table(const vn_gpu_job *job, const void *original)
{
    return (uint32_t)(table_of(job->device, original)->offset / sizeof(uint32_t));
}

vn_gpu_sites vn_gpu_sites_of(const vn_gpu_job *job, const vn_sites *sites)
{
    vn_gpu_sites result = {
        .samples = (uint32_t)sites->samples,
        .depth = (uint32_t)sites->extent[VN_Z],
        .height = (uint32_t)sites->extent[VN_Y],
        .width = (uint32_t)sites->extent[VN_X],
        .sparse = sites->words != NULL,
    };
    if (result.sparse) {
        result.places = table_of(job->device, sites)->places;
        result.words = vn_gpu_table(job, sites) + VN_GPU_CHUNKS;
    }
    return result;
}

static vn_gpu_region_axis region_axis_of(const vn_gpu_job *job, const vn_regions *regions, size_t axis)
{
    return (vn_gpu_region_axis){(uint32_t)regions->grid.extent[axis], vn_gpu_table(job, regions->region_of[axis]),
                                vn_gpu_table(job, regions->members[axis]),
                                vn_gpu_table(job, regions->first_member[axis])};
}

vn_gpu_regions vn_gpu_regions_of(const vn_gpu_job *job, const vn_regions *regions)
{
    if (!regions || !regions->grid.rows)
        return (vn_gpu_regions){0};
    return (vn_gpu_regions){region_axis_of(job, regions, VN_Z), region_axis_of(job, regions, VN_Y),
                            region_axis_of(job, regions, VN_X)};
}

vn_gpu_axis_map vn_gpu_axis_of(const vn_gpu_job *job, const vn_axis_map *axes, size_t axis)
{
    if (!axes)
        return (vn_gpu_axis_map){.taps = 1, .fan = 1};
    return (vn_gpu_axis_map){(uint32_t)axes[axis].taps, (uint32_t)axes[axis].fan,
                             vn_gpu_table(job, axes[axis].sources)};
}

/* The copies of the tables from one to the last. */
static vn_view copies_from(const vn_device *device, const vn_table *first)
{
    const vn_table *end = device->tables + device->table_count;
    const size_t words = first < end ? (end[-1].offset + end[-1].bytes - first->offset) / sizeof(uint32_t) : 0;
    return (vn_view){device->table_copies, first < end ? first->offset : 0, 1, words, words, VN_F32};
}

static const vn_table *first_bitmap(const vn_device *device)
{
    const vn_table *table = device->tables;
    while (table < device->tables + device->table_count && !table->regions)
        table++;
    return table;
}

void vn_gpu_clear_bitmaps(const vn_device *device)
{
    device->kernels->clear(device, copies_from(device, first_bitmap(device)));
}

static void copy_bitmap(const vn_sites *sites, uint32_t *totals)
{
    vn_site_word *words = (vn_site_word *)(totals + VN_GPU_CHUNKS);
    const size_t width = vn_words_per_line(sites);
    const size_t count = vn_line_count(sites) * width;
    memset(totals, 0, bitmap_bytes(sites));
    for (size_t i = 0; i < count; i++) {
        words[i].active = vn_line_is_empty(sites, i / width) ? 0 : vn_word_at(sites, i / width, i % width).active;
        totals[i / vn_divide_up(count, VN_GPU_CHUNKS)] += vn_count_bits(words[i].active);
    }
}

/* They go up all at once. */
static void send_tables(const vn_device *device, size_t first)
{
    for (const vn_table *table = device->tables + first; table < device->tables + device->table_count; table++) {
        void *copy = device->kernels->draft(copies_from(device, table));
        if (table->regions)
            copy_bitmap(table->original, copy);
        else
            memcpy(copy, table->original, table->bytes);
    }
    device->kernels->unmap(copies_from(device, device->tables + first));
}

static void place_rows(const vn_device *device)
{
    const vn_table *end = device->tables + device->table_count;
    for (const vn_table *table = first_bitmap(device); table < end;) {
        vn_gpu_job job = vn_gpu_job_on(device);
        vn_gpu_numbering call = {.with_places = true};
        size_t count = 0;
        for (; table < end && count < VN_COUNT(call.layouts); table++)
            call.layouts[count++] =
                (vn_gpu_layout){vn_gpu_sites_of(&job, table->original), vn_gpu_regions_of(&job, table->regions)};
        VN_GPU_START(&job, number_rows, call, ((vn_gpu_grid){VN_GPU_CHUNKS, count}));
    }
}

void vn_gpu_fill_tables(vn_kernels *kernels)
{
    kernels->bitmap_bytes = bitmap_bytes;
    kernels->send_tables = send_tables;
    kernels->place_rows = place_rows;
}
