/* A frame's sweeps, moved into its own frame. An archive gives them in any order, so each is stored as it comes, and a
 * frame lists its own. */
#include <math.h>
#include <stdlib.h>

#include "core/random.h"
#include "datasets/labels/affine.h"
#include "datasets/labels/nuscenes.h"
#include "datasets/points/points.h"
#include "datasets/store/pack.h"

#define OWN_VEHICLE 1.0f /* metres from the lidar along x and y, within which the returns are dropped */

typedef struct {
    uint64_t file;
    uint32_t frame;
    uint16_t age; /* 0 for the key frame */
    bool is_read;
    vn_packed_sweep packed;
} awaited_sweep;

typedef struct {
    const vn_choice *choice;
    const vn_catalog *catalog;
    vn_cache_writer *writer;
    vn_packed_frame *records;
    awaited_sweep *awaited;
    size_t count, read;
} sweep_packer;

/* Of a frame that has a sample. */
static vn_status load_sweeps(const sweep_packer *packer, size_t frame, vn_sweep *sweeps, size_t *count, vn_error *error)
{
    vn_bytes record;
    VN_TRY(vn_catalog_load(packer->catalog, packer->choice->shelf->frames[frame].of[VN_ROLE_SAMPLE], &record, error));
    const vn_nuscenes_sample *sample = (const void *)record.data;
    *count = vn_min(sample->sweep_count, vn_choice_sweeps(packer->choice));
    memcpy(sweeps, record.data + record.size - sample->sweep_count * sizeof *sweeps, *count * sizeof *sweeps);
    free(record.data);
    return VN_OK;
}

static vn_status await_frame(sweep_packer *packer, size_t frame, vn_error *error)
{
    const vn_frame_files *files = &packer->choice->shelf->frames[frame];
    if (!files->of[VN_ROLE_SAMPLE])
        return VN_FAIL(error, VN_BAD_INPUT, "%.800s: --sweeps needs its pose, and it is in none of nuScenes' tables",
                       vn_catalog_name(packer->catalog, files->of[VN_ROLE_SCAN]).text);

    vn_sweep sweeps[VN_MAX_SWEEPS];
    size_t count;
    VN_TRY(load_sweeps(packer, frame, sweeps, &count, error));
    for (size_t age = 0; age < count; age++)
        packer->awaited[packer->count++] =
            (awaited_sweep){sweeps[age].file, (uint32_t)frame, (uint16_t)age, .packed.lag = (float)sweeps[age].lag};
    return VN_OK;
}

static size_t move_points(const vn_scan *scan, const vn_sweep *from, const vn_sweep *to, vn_point *moved)
{
    size_t count = 0;
    for (const vn_point *point = scan->points; point < scan->points + scan->count; point++) {
        if (fabsf(point->x) < OWN_VEHICLE && fabsf(point->y) < OWN_VEHICLE)
            continue;
        vn_vector place = {point->x, point->y, point->z};
        if (from != to)
            place = vn_affine_move_back(to->pose, vn_affine_move(from->pose, place));
        moved[count++] = (vn_point){(float)place.x, (float)place.y, (float)place.z, point->intensity};
    }
    return count;
}

static vn_status pack_sweep(sweep_packer *packer, awaited_sweep *sweep, const vn_scan *scan, vn_error *error)
{
    vn_sweep sweeps[VN_MAX_SWEEPS] = {0};
    VN_TRY(load_sweeps(packer, sweep->frame, sweeps, &(size_t){0}, error));
    vn_packed_frame *record = &packer->records[sweep->frame];
    if (record->point_count + scan->count > VN_MAX_POINTS)
        return VN_FAIL(error, VN_BAD_INPUT, "frame %s: its sweeps have more points than the limit of %d; take fewer",
                       packer->choice->shelf->ids.items[sweep->frame], VN_MAX_POINTS);

    vn_point *moved = vn_allocate(scan->count, sizeof *moved, error);
    if (!moved)
        return VN_NO_MEMORY;
    const size_t count = move_points(scan, &sweeps[sweep->age], &sweeps[0], moved);
    sweep->packed.point_count = (uint32_t)count;
    record->point_count += (uint32_t)count;
    record->has_intensity |= scan->has_intensity;
    record->hash += vn_hash(sweep->age, moved, count * sizeof *moved); /* a sum, as they come in any order */

    const vn_status status =
        vn_cache_put_data(packer->writer, moved, count * sizeof *moved, &sweep->packed.points, error);
    free(moved);
    return status;
}

static int compare_files(const void *left, const void *right)
{
    const awaited_sweep *a = left;
    const awaited_sweep *b = right;
    return (a->file > b->file) - (a->file < b->file);
}

static int compare_ages(const void *left, const void *right)
{
    const awaited_sweep *a = left;
    const awaited_sweep *b = right;
    return a->frame != b->frame ? (a->frame < b->frame ? -1 : 1) : a->age - b->age;
}

/* One file may be a sweep of several frames. */
static vn_status visit_member(void *context, const vn_member *member, vn_error *error)
{
    sweep_packer *packer = context;
    const awaited_sweep key = {.file = vn_sweep_key(member->name)};
    awaited_sweep *sweep = bsearch(&key, packer->awaited, packer->count, sizeof key, compare_files);
    if (!sweep || sweep->is_read)
        return VN_OK;
    while (sweep > packer->awaited && sweep[-1].file == key.file)
        sweep--;

    vn_scan scan = {0};
    vn_error problem;
    vn_error warning = {""};
    const vn_scan_options options = {.memory = packer->choice->request->memory};
    const vn_status reading = vn_member_read_scan(member, options, &warning, &scan, &problem);
    if (reading == VN_NO_MEMORY || (reading != VN_OK && !packer->choice->request->skip_unreadable))
        return VN_FAIL(error, reading, "%s", problem.message);

    vn_status status = VN_OK;
    for (; status == VN_OK && sweep < packer->awaited + packer->count && sweep->file == key.file; sweep++) {
        sweep->is_read = true;
        vn_packed_frame *record = &packer->records[sweep->frame];
        const char *note = reading == VN_OK ? warning.message : problem.message;
        if (note[0])
            status = vn_cache_put_string(packer->writer, note, strlen(note),
                                         reading == VN_OK ? &record->warning : &record->problem, error);
        if (status == VN_OK && reading == VN_OK)
            status = pack_sweep(packer, sweep, &scan, error);
        vn_progress(&packer->catalog->reporter, "reading sweeps", ++packer->read, packer->count);
    }
    vn_scan_free(&scan);
    return status;
}

static vn_status list_sweeps(sweep_packer *packer, vn_error *error)
{
    qsort(packer->awaited, packer->count, sizeof *packer->awaited, compare_ages);
    for (const awaited_sweep *sweep = packer->awaited; sweep < packer->awaited + packer->count; sweep++) {
        if (!sweep->is_read)
            return VN_FAIL(error, VN_BAD_INPUT,
                           "frame %s: its sweep from %.2f s before is missing, as are %zu of %zu in all; give "
                           "sweeps/LIDAR_TOP too, which the download of key frames lacks, or give --sweeps 1",
                           packer->choice->shelf->ids.items[sweep->frame], (double)sweep->packed.lag,
                           packer->count - packer->read, packer->count);

        vn_packed_frame *record = &packer->records[sweep->frame];
        VN_TRY(vn_cache_put_data(packer->writer, &sweep->packed, sizeof sweep->packed,
                                 record->sweep_count++ == 0 ? &record->points : &(uint64_t){0}, error));
    }
    return VN_OK;
}

static vn_status pack_all(sweep_packer *packer, vn_error *error)
{
    const vn_choice *choice = packer->choice;
    for (size_t frame = 0; frame < choice->shelf->ids.count; frame++) {
        if (choice->chosen[frame] && !packer->records[frame].problem)
            VN_TRY(await_frame(packer, frame, error));
    }

    const vn_visitor visitor = {.visit = visit_member, .context = packer};
    qsort(packer->awaited, packer->count, sizeof *packer->awaited, compare_files);
    for (size_t source = 0; source < packer->catalog->source_count && packer->read < packer->count; source++)
        VN_TRY(vn_source_visit(packer->catalog->sources[source], &visitor, error));
    return list_sweeps(packer, error);
}

vn_status vn_pack_sweeps(const vn_choice *choice, vn_cache_writer *writer, vn_packed_frame *records, vn_error *error)
{
    sweep_packer packer = {choice, &choice->dataset->catalog, writer, .records = records};
    packer.awaited = vn_allocate(choice->summary.frame_count * vn_choice_sweeps(choice), sizeof *packer.awaited, error);
    const vn_status status = packer.awaited ? pack_all(&packer, error) : VN_NO_MEMORY;
    free(packer.awaited);
    return status;
}
