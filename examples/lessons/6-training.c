/* Lesson 6, training a detector: docs/course/6-training.md */
#include <voxelnet/training.h>

#include "core/file.h"
#include "examples/lessons/pictures.h"
#include "examples/lessons/streets.h"

enum {
    TRAINING_STREETS = 48,
    UNSEEN_STREETS = 24,
    SEED = 0, /* of the untrained weights, the order of the streets and their augmentation */
};

static const bool augment = true;

/* What is not said here is as in the preset `lite`. */
static const char config[] =
    "{\"range\": [0, -19.2, -3, 38.4, 19.2, 1],"
    " \"voxels\": {\"size\": [0.4, 0.4, 0.4]},"
    " \"classes\": [{\"name\": \"Car\", \"size\": [3.9, 1.6, 1.56], \"z\": -0.9, \"paste_up_to\": 15}],"
    " \"middle\": [{\"kind\": \"submanifold\", \"channels\": 16},"
    "              {\"kind\": \"regular\", \"channels\": 32, \"stride_zyx\": [2, 2, 2]},"
    "              {\"kind\": \"submanifold\", \"channels\": 32}],"
    " \"stages\": [{\"channels\": 32, \"layers\": 3, \"stride\": 1,"
    "               \"up\": {\"channels\": 32, \"kernel\": 1, \"stride\": 1}}],"
    " \"norm\": {\"momentum\": 0.1}, \"optimiser\": {\"rate\": 0.02}, \"suppression\": {\"min_score\": 0.3}}";

static const double range[6] = {0, -19.2, -3, 38.4, 19.2, 1}; /* where cars are asked for: that of `config` */

/* Runs the folder's model on the streets, and leaves the last street's boxes in `found`. */
static tally examine(const char *title, const char *folder, const vn_scene *streets, size_t count, vn_detections *found)
{
    vn_path file;
    vn_model *model = NULL;
    vn_detector *detector = NULL;
    must(vn_path_format(&file, &failure, "%s/model.safetensors", folder));
    must(vn_model_load(file.text, NULL, &model, &failure));
    must(vn_detector_create(model, &(vn_detector_options){.max_points = 200000}, &detector, &failure));

    tally sum = {0};
    for (const vn_scene *street = streets; street < streets + count; street++) {
        must(vn_detector_run(detector, &(vn_points){.data = street->points, .count = street->point_count}, found,
                             &failure));
        score(street, range, found, &sum);
    }
    printf("%-26s finds %3zu of %3zu cars; %3zu of its %3zu boxes are right\n", title, sum.found_cars, sum.cars,
           sum.right_boxes, sum.boxes);

    vn_detector_free(detector);
    vn_model_free(model);
    return sum;
}

int main(int count, char **arguments)
{
    int steps = 300;
    const char *picture = start_lesson(count, arguments, &steps);

    static vn_scene streets[UNSEEN_STREETS + TRAINING_STREETS];
    for (size_t i = 0; i < VN_COUNT(streets); i++)
        must(vn_scene_simulate(&(vn_simulation){.seed = 1, .beams = 32}, i, &streets[i], &failure));
    const vn_scene *unseen = streets;
    const vn_scene *seen = streets + UNSEEN_STREETS;
    vn_labelled_scan scans[TRAINING_STREETS];
    for (size_t i = 0; i < TRAINING_STREETS; i++)
        scans[i] = labelled(&seen[i]);

    const vn_training_options options = {
        .scans = scans,
        .scan_count = TRAINING_STREETS,
        .config = config,
        .folder = scratch_folder(),
        .no_augment = !augment,
        .seed = SEED,
        .batch = 2,
        .steps = (size_t)steps,
        .threads = 2,
    };
    vn_training *training = NULL;
    must(vn_training_start(&options, &training, &failure));

    vn_detection boxes[100];
    vn_detections found = {.boxes = boxes, .capacity = VN_COUNT(boxes)};
    must(vn_training_save(training, &failure));
    const tally before = examine("untrained, unseen streets:", options.folder, unseen, UNSEEN_STREETS, &found);

    double *losses = take(options.steps, sizeof *losses);
    for (size_t step = 0; step < options.steps; step++) {
        vn_training_report report;
        must(vn_training_step(training, &report, &failure));
        losses[step] = report.loss;
        if (report.step == 1 || report.step % 100 == 0)
            printf("step %4zu: loss %.2f\n", report.step, report.loss);
    }
    vn_training_free(training);

    examine("trained, its own streets:", options.folder, seen, TRAINING_STREETS, &found);
    const tally after = examine("trained, unseen streets:", options.folder, unseen, UNSEEN_STREETS, &found);
    printf("\n");
    claim(before.found_cars < before.cars / 10, "untrained, it finds next to nothing");
    claim(after.found_cars > after.cars * 2 / 3, "trained, it finds over two thirds of the cars in unseen streets");
    claim(after.right_boxes > after.boxes * 2 / 3, "over two thirds of its boxes there are right");

    if (picture)
        draw_training(picture, losses, options.steps, range, &unseen[UNSEEN_STREETS - 1], &found);
    for (size_t i = 0; i < VN_COUNT(streets); i++)
        vn_scene_free(&streets[i]);
    return end_lesson();
}
