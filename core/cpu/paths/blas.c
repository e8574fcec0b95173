/* The product through OpenBLAS, which has kernels for processors that we have none for. */
#include "core/cpu/path.h"
#include "core/cpu/rows.h"

#ifndef VN_MINIMAL
#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>

#include <cblas.h>

static __typeof__(cblas_sgemm) *sgemm;

/* Of the OpenMP runtime, if OpenBLAS is built on one. They concern the calling thread alone. */
static int (*team_size)(void);
static void (*set_team_size)(int threads);

static bool is_unlimited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

/* OpenBLAS maps 128 MiB for each processor as it is loaded and more as it goes, and spins for ever if that fails. So it
 * is not linked, but loaded when no other path will do, and never under `ulimit -v` or `-d`. */
static void load(void)
{
    void *library = is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_DATA) ? dlopen("libopenblas.so.0", RTLD_NOW) : NULL;
    if (!library)
        return;
    *(void **)&sgemm = dlsym(library, "cblas_sgemm");
    *(void **)&team_size = dlsym(library, "omp_get_max_threads");
    *(void **)&set_team_size = dlsym(library, "omp_set_num_threads");
}

bool vn_blas_is_there(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return sgemm != NULL;
}

static bool are_evenly_spaced(vn_listed_rows list, vn_span span)
{
    for (size_t i = span.begin + 1; list.rows && i < span.end; i++)
        if (list.rows[i] != list.rows[i - 1] + 1)
            return false;
    return true;
}

static void multiply_rows(const vn_product *product, vn_span span)
{
    size_t count = span.end - span.begin;
    vn_listed_rows a = {vn_listed_row(product->a, span.begin), .stride = product->a.stride};
    vn_listed_rows c = {vn_listed_row(product->c, span.begin), .stride = product->c.stride};

    if (!are_evenly_spaced(product->a, span)) {
        a = (vn_listed_rows){product->spare, .stride = product->depth};
        for (size_t i = 0; i < count; i++)
            memcpy(vn_listed_row(a, i), vn_listed_row(product->a, span.begin + i), product->depth * sizeof(float));
    }
    bool in_place = are_evenly_spaced(product->c, span);
    if (!in_place)
        c = (vn_listed_rows){product->spare + count * product->depth, .stride = product->width};

    bool transposed = product->a_step != 1;
    sgemm(CblasRowMajor, transposed ? CblasTrans : CblasNoTrans, CblasNoTrans, (int)count, (int)product->width,
          (int)product->depth, 1, a.data, (int)(transposed ? product->a_step : a.stride), product->b.data,
          (int)product->b.row_step, in_place && product->accumulate ? 1 : 0, c.data, (int)c.stride);

    assert(in_place || product->accumulate);
    for (size_t i = 0; !in_place && i < count; i++)
        vn_cpu_add(vn_listed_row(product->c, span.begin + i), vn_listed_row(c, i), product->width);
}

void vn_blas_multiply(const vn_product *product)
{
    /* OpenBLAS would start a team under each of our threads. */
    const int hosts_own = team_size ? team_size() : 0;
    if (hosts_own)
        set_team_size(1);

    size_t panels = vn_divide_up(product->count, VN_BLAS_FLOATS / (product->depth + product->width));
    for (size_t panel = 0; panel < panels; panel++)
        multiply_rows(product, vn_part_of(product->count, panel, panels));
    if (hosts_own)
        set_team_size(hosts_own);
}

#endif
