#include "tools/training/launch.h"

#include <stdlib.h>

#include "core/file.h"
#include "core/random.h"
#include "tools/training/mpi.h"

/* The variable by which Open MPI, MPICH or Slurm says that it started several processes; or NULL. */
static const char *sign_of_several(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < VN_COUNT(names); i++) {
        const char *count = getenv(names[i]);
        if (count)
            return strtol(count, NULL, 10) > 1 ? names[i] : NULL;
    }
    return NULL;
}

static vn_status hash_program(uint64_t *hash, vn_error *error)
{
    vn_file file;
    VN_TRY(vn_file_open("/proc/self/exe", &file, error));

    vn_status status = VN_OK;
    char piece[16 << 10];
    for (uint64_t offset = 0; offset < file.size && status == VN_OK; offset += sizeof piece) {
        size_t size = vn_min((size_t)(file.size - offset), sizeof piece);
        status = vn_file_read(&file, offset, piece, size, error);
        *hash = vn_hash(*hash, piece, size);
    }
    vn_file_close(&file);
    return status;
}

vn_status vn_launch_join(vn_launch *launch, vn_options *options, vn_error *error)
{
    *launch = (vn_launch){0};
    const char *sign = sign_of_several();
    vn_neighbours neighbours = {1, 1};
    if (vn_mpi_open && (sign || getenv("PMIX_RANK") || getenv("PMI_RANK")))
        vn_mpi_open(&launch->table, &neighbours);

    if (launch->table.count < 2 && sign)
        return VN_FAIL(
            error, VN_BAD_INPUT, "this is one of several processes, %s. If each is to train a run of its own, unset %s",
            vn_mpi_open ? "but MPI finds no others; start them with the launcher of the MPI that it was built with"
                        : "and was built without MPI; for one run on them all, build with `make MPI=1`",
            sign);
    if (launch->table.count < 2)
        return VN_OK;

    launch->ranks = &launch->table;
    options->neighbours = neighbours.on_machine - 1;
    if (!options->given[OPTION_THREADS] && !getenv("OMP_NUM_THREADS"))
        options->threads = vn_max(options->threads / vn_max(neighbours.on_processors, 1), 1);

    /* First of all, since ranks go on to pass structs to each other. */
    uint64_t program = 0;
    VN_TRY(vn_ranks_agree(launch->ranks, hash_program(&program, error), error));
    return vn_ranks_require_same(launch->ranks, program, "its program; copy one build to every machine", error);
}

void vn_launch_leave(const vn_launch *launch)
{
    if (launch->table.count)
        vn_mpi_close();
}
