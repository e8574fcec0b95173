/* A four-level U-Net that learns to segment volumes or images of any size, within a memory budget.
 *
 *     volume_unet --shape 128x128x128 --batch 8 --steps 1 --memory 2G
 *     volume_unet --shape 256x256 --vary --steps 1000
 *     volume_unet --images scans/ --labels masks/ --classes 4 --save unet.safetensors
 *
 * It uses the public headers alone. docs/c-api.md describes them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "unet.h"

#define MIB (1024.0 * 1024.0)

static void *allocate(size_t count, size_t size)
{
    void *memory = malloc(count * size);
    if (!memory)
        STOP(NO_MEMORY, "out of memory");
    return memset(memory, 1, count * size); /* resident from the start */
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static vn_net_sample fetch(const data_set *data, size_t index, slot into)
{
    return data->files.gl_pathc ? read_sample(data, index, into) : generate_sample(data, index, into);
}

/* Beside the net: the program, a batch, one sample's logits, and a pair of files as it is read. */
static size_t own_bytes(const data_set *data)
{
    const settings *asked = data->asked;
    size_t program = (size_t)(6.5 * MIB);
    size_t batch = (size_t)asked->batch * (data->input.channels * sizeof(float) + sizeof(uint8_t));
    size_t logits = asked->tests ? (size_t)asked->classes * sizeof(float) : 0;
    size_t files = asked->images ? (data->input.channels + 1) * (sizeof(double) + sizeof(float)) : 0;
    return program + sites_of(data->input.max_size) * (batch + logits + files);
}

static void plan(vn_net *net, const data_set *data)
{
    const settings *asked = data->asked;
    const size_t ours = own_bytes(data);
    vn_net_options options = {
        .batch = (size_t)asked->batch,
        .threads = (size_t)asked->threads,
        .seed = (uint64_t)asked->seed,
        .entropy_weight = 1,
        .dice_weight = 1,
    };
    if (asked->memory)
        options.memory = asked->memory > ours ? asked->memory - ours : 1;

    vn_error error;
    vn_net_memory_plan plan;
    vn_status status = vn_net_plan(net, &options, &plan, &error);
    if (status == VN_NO_MEMORY && plan.minimum_bytes)
        STOP(NO_MEMORY, "it does not fit: the minimum is --memory %.0fM",
             ceil((double)(ours + plan.minimum_bytes) / MIB));
    require(status, &error);

    printf("peak memory %.0f MiB: %.0f for the program and its data, %.0f for weights and Adam, and at their fullest\n",
           ceil((double)(ours + plan.peak_bytes) / MIB), (double)ours / MIB, (double)plan.weight_bytes / MIB);
    for (const vn_net_block_plan *block = plan.blocks; block < plan.blocks + plan.block_count; block++)
        printf("  %-8s %8.1f MiB%s\n", block->name, (double)block->bytes / MIB,
               block->recomputed ? ", recomputed" : "");
    printf("%zu sample at a time; up to %.3g GFLOP a step, %.0f%% of it recomputing\n", plan.samples_at_once,
           plan.flops / 1e9, 100 * plan.recomputed_flops / plan.flops);
    fflush(stdout);
}

static void train(vn_net *net, const data_set *data, const slot *slots)
{
    const settings *asked = data->asked;
    size_t batch = (size_t)asked->batch;
    size_t next = (size_t)asked->tests;
    vn_net_sample *samples = allocate(batch, sizeof *samples);

    for (int step = 0; step < asked->steps; step++) {
        double start = seconds_now();
        for (size_t i = 0; i < batch; i++)
            samples[i] = fetch(data, next++, slots[i]);

        vn_error error;
        double loss = 0;
        double rate = asked->rate * (1 + cos(M_PI * step / asked->steps)) / 2;
        require(vn_net_step(net, samples, batch, rate, &loss, &error), &error);
        printf("step %d: loss %.6f, %.2f s\n", step + 1, loss, seconds_now() - start);
        fflush(stdout);
    }
    free(samples);
}

/* Dice over all the classes but 0, the background. */
static void test(vn_net *net, const data_set *data, slot into)
{
    size_t classes = (size_t)data->asked->classes;
    float *logits = allocate(sites_of(data->input.max_size), classes * sizeof *logits);
    size_t overlap = 0;
    size_t sizes = 0;

    for (size_t index = 0; index < (size_t)data->asked->tests; index++) {
        vn_error error;
        vn_net_sample sample = fetch(data, index, into);
        require(vn_net_predict(net, &sample, logits, &error), &error);
        if (data->asked->predictions)
            write_logits(data, index, &sample, logits);

        for (size_t site = 0; site < sites_of(sample.size); site++) {
            size_t best = 0;
            for (size_t class_index = 1; class_index < classes; class_index++)
                best = logits[site * classes + class_index] > logits[site * classes + best] ? class_index : best;
            overlap += best && best == sample.labels[site];
            sizes += (size_t)(best > 0) + (sample.labels[site] > 0);
        }
    }
    printf("Dice %.3f on %d unseen samples\n", sizes ? 2 * (double)overlap / (double)sizes : 1, data->asked->tests);
    free(logits);
}

int main(int count, const char **arguments)
{
    static settings asked;
    parse_settings(count, arguments, &asked);
    setenv("OPENBLAS_NUM_THREADS", "1", 1); /* the net has its own threads */

    data_set data = {.asked = &asked, .input = asked.shape};
    if (asked.images)
        survey_files(&data);
    check_outputs(&data);

    vn_error error;
    vn_net *net = NULL;
    require(vn_net_create(&data.input, &net, &error), &error);
    build_unet(net, (size_t)asked.classes);
    plan(net, &data);
    require(vn_net_start(net, &error), &error);
    if (asked.load)
        require(vn_net_load(net, asked.load, &error), &error);

    size_t sites = sites_of(data.input.max_size);
    size_t batch = (size_t)asked.batch;
    float *values = allocate(batch * sites, data.input.channels * sizeof *values);
    uint8_t *labels = allocate(batch, sites);
    slot *slots = allocate(batch, sizeof *slots);
    for (size_t i = 0; i < batch; i++)
        slots[i] = (slot){values + i * sites * data.input.channels, labels + i * sites};

    train(net, &data, slots);
    if (asked.save)
        require(vn_net_save(net, asked.save, asked.gradients, &error), &error);
    if (asked.tests)
        test(net, &data, slots[0]);

    free(slots);
    free(labels);
    free(values);
    vn_net_free(net);
    globfree(&data.files);
    return 0;
}
